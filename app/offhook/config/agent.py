"""This module defines the top level of an agent's YAML."""

import re
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo

from offhook.config.deliver import Destination
from offhook.config.outcomes import Outcomes
from offhook.config.skill_sets import OnDemand, SkillSetEntry
from offhook.protocol.contexts import Context
from offhook.protocol.model import Model, OneOrMore, Timezone
from offhook.protocol.params import Params
from offhook.protocol.prompt import Fillers, Prompt
from offhook.protocol.script import EarlyVerb, Verb
from offhook.protocol.swml import (
    Answer,
    BuiltInFunction,
    Hint,
    Include,
    Language,
    Multilingual,
    NativeFunction,
    PlatformMcpServer,
    Pronunciation,
    Recording,
)
from offhook.skill.options import Filled, Options
from offhook.skill.texts import UNNAMED

AGENT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
LONGEST_CALL = 14_400
DEFAULT_POST_PROMPT = "Summarize the call in a few sentences: who called, why, and what was done."

_E164 = re.compile(r"\+[2-9][0-9]{7,14}|\+1[0-9]{10}")
_SWITCH: dict[str, object] = {
    "true": {},
    "yes": {},
    "on": {},
    "false": None,
    "no": None,
    "off": None,
}


@cache
def _countries() -> dict[str, str]:
    rows = files("tzdata.zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8").splitlines()
    return {row.split("\t")[2]: row[:2] for row in rows if not row.startswith("#")}


def _region(code: str) -> str:
    if code.upper() not in _countries().values():
        raise ValueError(f'unknown country code "{code}"; use one like US or GB')
    return code.upper()


def _country(region: str | None, timezone: str) -> str:
    return region or _countries().get(timezone, "US")


def _id(value: Any) -> Any:
    """Check an agent's id.

    The commands read an id from the file alone, so it cannot come from a variable.
    """
    if isinstance(value, Filled) or (isinstance(value, str) and not AGENT_ID.fullmatch(value)):
        raise ValueError("should be letters, digits, - and _, written out in this file")
    return value


def _own_number(text: str, info: ValidationInfo) -> str:
    """Return a number or a SIP address as the platform sends it."""
    if _E164.fullmatch(text) or (text.lower().startswith(("sip:", "sips:")) and "@" in text):
        return text.lower()
    from offhook.skill.fields import read_phone

    return read_phone(text, _country(info.data.get("region"), info.data.get("timezone", "")))


def _switch_or_options(value: Any) -> Any:
    return _SWITCH.get(str(value).lower(), value) if isinstance(value, bool | str) else value


class Hooks(Model):
    """These tools run by themselves."""

    start: str | None = Field(None, description="Runs before the greeting.")
    end: str | None = Field(None, description="Runs when the call ends.")
    summary: str | None = Field(None, description="Runs at the end; the model fills it in.")


class ChatModel(Options):
    """This is the model that plays the agent in `offhook chat` and the console."""

    name: str = Field(
        description="PROVIDER:NAME, where the provider is google, anthropic or openai."
    )
    base_url: str | None = None
    api_key: SecretStr | None = None

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class AgentConfig(Options):
    """This is a phone agent."""

    extends: str | None = Field(
        None, description="A YAML file whose settings this one starts from."
    )
    id: Annotated[str | None, BeforeValidator(_id)] = Field(
        None, description="Records and data belong to this name; by default the file's."
    )
    vars: dict[str, Any] = Field({}, description="Values to use anywhere, as {{ vars.NAME }}.")
    name: str = Field(UNNAMED, description="Shown in the console, deliveries and texts.")
    timezone: Timezone = Field("UTC", description="An IANA name.")
    region: Annotated[str, AfterValidator(_region)] | None = Field(
        None, description="The country that local numbers belong to; by default the timezone's."
    )
    numbers: OneOrMore[Annotated[str, AfterValidator(_own_number)]] = Field(
        [], description="A folder's own address sends these numbers' calls and texts here."
    )
    greeting: str | None = Field(
        None, description="The opening line, spoken word for word. It is a template."
    )
    prompt: Prompt = Field(description="Who the agent is and what it does.")
    post_prompt: Prompt = Field(
        default_factory=lambda: Prompt(text=DEFAULT_POST_PROMPT),
        description="What the model writes when the call ends.",
    )
    outcomes: Outcomes = Field(
        {}, description="Typed facts, by name, that the model fills in when the call ends."
    )
    contexts: dict[str, Context] = Field({}, description="Named flows of steps.")
    languages: OneOrMore[Language] = []
    multilingual: Multilingual | None = Field(
        None, description="Follow the caller into their language, in place of `languages`."
    )
    hints: OneOrMore[Hint] = Field([], description="Words that speech recognition should expect.")
    pronounce: OneOrMore[Pronunciation] = []
    params: Params | None = Field(None, description="The platform's `ai.params`.")
    extra_params: dict[str, Any] = Field({}, description="`ai.params` that Offhook does not know.")
    global_data: dict[str, Any] = Field({}, description="Values that prompts and tools can read.")
    answer: Answer | None = None
    record: Annotated[Recording | None, BeforeValidator(_switch_or_options)] = Field(
        None, description="Record the call's audio: true, or options."
    )
    fillers: dict[BuiltInFunction, Fillers] = Field(
        {}, description="Phrases for the platform's own functions."
    )
    wait_file: str | None = Field(None, description="The URL of audio to play while a tool runs.")
    wait_file_loops: int | None = Field(None, description="How many times to play it.")
    native_functions: OneOrMore[NativeFunction] = []
    includes: OneOrMore[Include] = Field([], description="Functions that other servers provide.")
    mcp_servers: OneOrMore[PlatformMcpServer] = Field(
        [], description="MCP servers that the platform itself calls."
    )
    before_answer: OneOrMore[EarlyVerb] = Field(
        [], description="SWML verbs to run while the phone is still ringing."
    )
    before_ai: OneOrMore[Verb] = Field([], description="SWML verbs to run before the AI.")
    after_ai: OneOrMore[Verb] = Field([], description="SWML verbs to run after the AI.")
    hooks: Hooks | None = None
    deliver: OneOrMore[Destination] = Field([], description="Where each finished call goes.")
    retention_days: float | None = Field(
        None, ge=1, description="Delete records older than this. By default they are kept."
    )
    model: ChatModel | None = None
    skills: Any = Field(None, description="Skills by id, with their options, or a list of names.")
    skill_sets: OneOrMore[SkillSetEntry] = Field(
        [], description="Instructions that the model loads when it needs them."
    )
    on_demand: OnDemand | None = Field(None, description="How it finds and loads them.")

    @property
    def country(self) -> str:
        return _country(self.region, self.timezone)

    @property
    def language(self) -> str:
        """This is the code of the language that a call starts in."""
        if self.multilingual:
            return self.multilingual.start_language or "en"
        return self.languages[0].code if self.languages else "en-US"

    @property
    def destinations(self) -> dict[str, Destination]:
        """This has everyone that a call is delivered to, by key."""
        return {one.key: one for entry in self.deliver for one in entry.each()}

    @property
    def longest_call(self) -> int:
        return (self.answer and self.answer.max_duration) or LONGEST_CALL

    @property
    def ai_params(self) -> dict[str, Any]:
        params: Model | None = self.params
        greeting = {"static_greeting": self.greeting} if self.greeting else {}
        chosen = params.wire() if params else {}
        return {"local_tz": self.timezone, **greeting, **self.extra_params, **chosen}
