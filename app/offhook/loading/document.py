"""This module renders an agent's SWML once, with gaps for what differs from call to call."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from offhook.config.agent import AgentConfig
from offhook.config.outcomes import outcome_sections
from offhook.loading.contributions import Contributions
from offhook.protocol import swml
from offhook.protocol.expansion import defuse
from offhook.protocol.prompt import PromptSection, as_markdown
from offhook.skill.parameters import NO_PARAMETERS
from offhook.skill.tool import Tool
from offhook.telemetry.redaction import display_json, encodable, map_strings, redact

# Functions can toggle each other only if they share this. It is a label, not a secret.
META_DATA_TOKEN = "offhook"

_GAP = "\0webhooks\0"
_BRIEFING_GAP = "\0briefing\0"
BRIEFING_TITLE = "This call"

_encode = msgspec.json.Encoder(enc_hook=str).encode


class Document:
    """This is the SWML of one version of an agent."""

    def __init__(
        self, config: AgentConfig, added: Contributions, hooks: Mapping[str, Tool]
    ) -> None:
        self.masked: list[str] = []
        """The parts in which a secret had to be masked."""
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
            {"ai": ai},
            *config.after_ai,
        ]
        self._pieces = _encode(swml.document(verbs)).split(_in_json(_GAP))
        # The platform refuses an empty section, so a call with a briefing has a form of its own.
        briefed = [*added.sections, PromptSection(title=BRIEFING_TITLE, body=_BRIEFING_GAP)]
        ai["prompt"] |= map_strings(config.prompt.wire(briefed), redact)
        self._before_briefing, _, rest = _encode(swml.document(verbs)).partition(
            _in_json(_BRIEFING_GAP)
        )
        self._after_briefing = rest.split(_in_json(_GAP))
        self._latest_briefing = "", self._pieces

    def render(self, webhooks: bytes, briefing: str = "") -> bytes:
        """Return the SWML for a base URL that holds nothing which JSON would escape.

        The briefing may hold outside text, so it is masked and defused here.
        """
        if not briefing:
            return webhooks.join(self._pieces)
        if briefing != self._latest_briefing[0]:  # Most briefings change only with the minute.
            first, *rest = self._after_briefing
            start = self._before_briefing + _in_json(encodable(defuse(redact(briefing))))
            self._latest_briefing = briefing, [start + first, *rest]
        return webhooks.join(self._latest_briefing[1])

    def for_display(self, base: str) -> str:
        """The SWML as indented JSON, with every credential taken out."""
        return display_json(msgspec.json.decode(self.render(base.encode())))

    def signatures(self, names: Sequence[str], webhooks: str) -> bytes:
        """The answer to `get_signature`: the named functions, or all of them."""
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
            "prompt": config.prompt.wire(added.sections) | _filled(contexts=contexts),
            "post_prompt": config.post_prompt.wire(asked),
            "hints": [*dict.fromkeys(words), *corrections],
            "pronounce": [rule.wire() for rule in config.pronounce],
            "global_data": added.global_data | config.global_data,
        }
        return _filled(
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
            SWAIG=_filled(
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
        described = _filled(description=tool.description, parameters=tool.schema, fillers=fillers)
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


def _context(context: swml.Context, awaited: Container[str]) -> dict[str, Any]:
    """Leave out the tools that a skill has yet to provide."""
    wired = context.wire()
    for step in wired["steps"]:
        for part in (step, *step.get("gather_info", {}).get("questions", ())):
            if "functions" in part:
                part["functions"] = [name for name in part["functions"] if name not in awaited]
    return wired


def _filled(**parts: Iterable[Any] | None) -> dict[str, Any]:
    """The platform refuses some empty lists, and needs none."""
    return {name: part for name, part in parts.items() if part}


def _in_json(text: str) -> bytes:
    return _encode(text)[1:-1]
