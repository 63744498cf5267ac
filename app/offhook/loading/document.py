"""This module renders an agent's SWML once, with gaps for what differs from call to call."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from offhook.config.agent import AgentConfig
from offhook.config.outcomes import outcome_sections
from offhook.loading.contributions import Contributions
from offhook.protocol import script, swml
from offhook.protocol.contexts import Context
from offhook.protocol.expansion import defuse
from offhook.protocol.prompt import PromptSection, as_markdown
from offhook.skill.parameters import NO_PARAMETERS
from offhook.skill.tool import Tool
from offhook.telemetry.redaction import encodable, map_strings, redact

# Functions can toggle each other only if they share this. It is a label, not a secret.
META_DATA_TOKEN = "offhook"

BRIEFING_TITLE = "This call"

_GAP = "\0webhooks\0"
_PROMPT_GAP = "\0prompt\0"
_PARAMS_GAP = "\0params\0"
# The address is part of a text, and the other two gaps stand for whole values.
_ENCODED_ADDRESS_GAP = rb"\u0000webhooks\u0000"
_ENCODED_VALUE_GAP = re.compile(rb'"\\u0000(prompt|params)\\u0000"')
_GREETING = "static_greeting"
_WORDING = ("text", "pom")
# The platform needs some prompt, even if every part of a template came out empty.
_LEAST_PROMPT = "Help the caller."

_encode = msgspec.json.Encoder(enc_hook=str).encode


class OperatorWords(NamedTuple):
    """These are the operator's greeting and prompt as one call gets them, with secrets masked."""

    greeting: str
    text: str
    pom: Sequence[PromptSection]

    @classmethod
    def of(cls, config: AgentConfig) -> "OperatorWords":
        """Return the words of a config that has no template."""
        pom = [_masked(section) for section in config.prompt.pom or ()]
        return cls(redact(config.greeting or ""), redact(config.prompt.text or ""), pom)


class Document:
    """This is the SWML of one version of an agent."""

    def __init__(
        self,
        config: AgentConfig,
        added: Contributions,
        hooks: Mapping[str, Tool],
        words: OperatorWords,
    ) -> None:
        self.words = words
        """These are the words for a call of which nothing is known."""
        self.masked: list[str] = []
        """These are the parts in which a secret had to be masked."""
        self._wait_file = config.model_dump(
            include={"wait_file", "wait_file_loops"}, exclude_none=True
        )
        self._functions = {name: self._function(tool) for name, tool in added.tools.items()}
        hook_functions = [self._hook(name, tool) for name, tool in hooks.items()]
        ai = self._ai(config, added, [*self._functions.values(), *hook_functions])
        verbs = [
            *config.before_answer,
            {"answer": config.answer.wire() if config.answer else {}},
            *([{"record_call": config.record.wire()}] if config.record else []),
            *config.before_ai,
            {"ai": ai | {"prompt": _PROMPT_GAP, "params": _PARAMS_GAP}},
            *config.after_ai,
        ]
        own_verbs = _encode([*config.before_answer, *config.before_ai, *config.after_ai])
        self.own_verbs: list[Any] = msgspec.json.decode(own_verbs)
        """These are the verbs that the YAML puts before and after the agent."""
        self.sends_texts = b'"send_sms":' in own_verbs
        parts = _encode(script.document(verbs)).split(_ENCODED_ADDRESS_GAP)
        self._parts = [_ENCODED_VALUE_GAP.split(part) for part in parts]
        """These lie between the addresses. Every second piece of each names a gap."""
        self._is_pom = bool(config.prompt.pom)
        self._prompt_settings = {
            name: _encoded(value) for name, value in ai["prompt"].items() if name not in _WORDING
        }
        sections = [_masked(section) for section in added.sections]
        self._skills_markdown = as_markdown(sections)
        self._skills_pom = [_encoded(one.wire()) for one in sections] if self._is_pom else []
        self._params: dict[str, Any] = ai["params"]
        # `static_greeting` under `params` takes the greeting's place.
        self._greets = config.ai_params.get(_GREETING) == config.greeting
        self._latest = words, "", self._filled_parts(words, "")

    def render(
        self, webhooks: bytes, briefing: str = "", words: OperatorWords | None = None
    ) -> bytes:
        """Return the SWML for a base URL that holds nothing which JSON would escape."""
        words = words or self.words
        latest_words, latest_briefing, parts = self._latest
        # Most prompts change only with the minute.
        if briefing != latest_briefing or not (words is latest_words or words == latest_words):
            parts = self._filled_parts(words, briefing)
            self._latest = words, briefing, parts
        return webhooks.join(parts)

    def greeting(self, words: OperatorWords) -> str:
        return words.greeting if self._greets else str(self._params.get(_GREETING) or "")

    def markdown(self, words: OperatorWords, briefing: str = "") -> str:
        """Return the whole prompt: the operator's words, the skills' sections and the briefing."""
        own = as_markdown(words.pom) if self._is_pom else words.text.strip()
        this_call = briefing and f"## {BRIEFING_TITLE}\n\n{_as_outside_text(briefing)}"
        return "\n\n".join(filter(None, [own, self._skills_markdown, this_call]))

    def _filled_parts(self, words: OperatorWords, briefing: str) -> list[bytes]:
        """Return the document, cut at each place where the webhooks' address goes."""
        fillings = self._fillings(words, briefing)
        return [
            b"".join([fillings[piece] if n % 2 else piece for n, piece in enumerate(part)])
            for part in self._parts
        ]

    def _fillings(self, words: OperatorWords, briefing: str) -> dict[bytes, bytes]:
        """Encode the two parts of the document that can differ from call to call."""
        wording: dict[str, Any] = {"text": words.text}
        if self._is_pom:
            pom: list[object] = [*(section.wire() for section in words.pom), *self._skills_pom]
            if briefing:
                pom.append({"title": BRIEFING_TITLE, "body": _as_outside_text(briefing)})
            wording = {"pom": pom}
        elif briefing or self._skills_markdown:
            wording = {"text": self.markdown(words, briefing)}
        if not any(wording.values()):
            wording = {"text": _LEAST_PROMPT}
        params = self._params | {_GREETING: self.greeting(words)}
        if not params[_GREETING]:
            del params[_GREETING]
        return {b"prompt": _encode(wording | self._prompt_settings), b"params": _encode(params)}

    def signatures(self, names: Sequence[str], webhooks: str) -> bytes:
        """Return the answer to `get_signature`: the named functions, or all of them."""
        address = {"web_hook_url": f"{webhooks}/swaig"}
        return _encode(
            [
                function if "data_map" in function else function | address
                for name, function in self._functions.items()
                if name in names or not names
            ]
        )

    def _ai(
        self, config: AgentConfig, added: Contributions, functions: list[dict[str, Any]]
    ) -> dict[str, Any]:
        contexts = {
            name: _context(context, added.awaited) for name, context in config.contexts.items()
        }
        asked = outcome_sections(config.outcomes)
        for context in contexts.values():
            if asked and "post_prompt" in context:  # It takes the place of the agent's.
                context["post_prompt"] += f"\n\n{as_markdown(asked)}"
        corrections = [hint.wire() for hint in config.hints if hint.pattern]
        words = [*(hint.hint for hint in config.hints if not hint.pattern), *added.hints]
        for_the_model = {
            "prompt": config.prompt.wire(added.sections) | _without_empty(contexts=contexts),
            "post_prompt": config.post_prompt.wire(asked),
            "hints": [*dict.fromkeys(words), *corrections],
            "pronounce": [rule.wire() for rule in config.pronounce],
            "global_data": added.global_data | config.global_data,
        }
        return _without_empty(
            **{part: self._without_secrets(value, part) for part, value in for_the_model.items()},
            post_prompt_url=f"{_GAP}/post_prompt",
            params={
                name: value
                if name.endswith(("_url", "_file", "_music"))
                else self._without_secrets(value, "params")
                for name, value in config.ai_params.items()
            },
            languages=[language.wire() for language in config.languages],
            multilingual=config.multilingual.wire() if config.multilingual else None,
            SWAIG=_without_empty(
                defaults={"web_hook_url": f"{_GAP}/swaig"},
                functions=functions,
                native_functions=config.native_functions,
                internal_fillers=config.fillers,
                includes=[include.wire() for include in config.includes],
                mcp_servers=[server.wire() for server in config.mcp_servers],
            ),
        )

    def _function(self, tool: Tool) -> dict[str, Any]:
        phrases = [tool.fillers] if isinstance(tool.fillers, str) else tool.fillers
        fillers = phrases if isinstance(phrases, Mapping | None) else {"default": phrases}
        described = _without_empty(
            description=tool.description, parameters=tool.schema, fillers=fillers
        )
        return {
            "function": tool.name,
            **self._without_secrets(described, "skills"),
            **({} if tool.active else {"active": False}),
            "meta_data_token": META_DATA_TOKEN,
            **self._wait_file,
            **tool.platform,
        }

    def _hook(self, name: str, tool: Tool) -> dict[str, Any]:
        parameters = tool.parameters if name == swml.HOOKS["summary"] else NO_PARAMETERS
        described = {"description": tool.description, "parameters": parameters.schema}
        clean = self._without_secrets(described, "skills")
        return {"function": name, **clean, "meta_data_token": META_DATA_TOKEN}

    def _without_secrets(self, value: Any, part: str) -> Any:
        clean = map_strings(value, redact)
        if _encode(clean) != _encode(value):
            self.masked.append(part)
        return clean


def _context(context: Context, awaited: Container[str]) -> dict[str, Any]:
    """Leave out the tools that a skill has yet to provide."""
    wired = context.wire()
    for step in wired["steps"]:
        for part in (step, *step.get("gather_info", {}).get("questions", ())):
            if "functions" in part:
                part["functions"] = [name for name in part["functions"] if name not in awaited]
    return wired


def _without_empty(**parts: Iterable[Any] | None) -> dict[str, Any]:
    """Leave out the empty parts. The platform refuses some empty lists, and needs none."""
    return {name: part for name, part in parts.items() if part}


def _encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(_encode(value))


def _masked(section: PromptSection) -> PromptSection:
    return PromptSection.model_validate(map_strings(section.model_dump(), redact))


def _as_outside_text(briefing: str) -> str:
    return encodable(defuse(redact(briefing)))
