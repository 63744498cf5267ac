"""This module compiles a greeting and a prompt that have tags, and fills them in for each call.

It imports Jinja, so it is loaded only for an agent that needs it.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError

from offhook.config.agent import AgentConfig
from offhook.config.source import Location, Source
from offhook.config.yaml import Node
from offhook.loading.document import OperatorWords
from offhook.loading.template_pieces import TemplatePiece, cut
from offhook.protocol.expansion import defuse
from offhook.protocol.model import did_you_mean
from offhook.protocol.prompt import PromptSection
from offhook.skill.call import Call, unless_withheld
from offhook.skill.skill import AgentInfo
from offhook.skill.templates import MissingField, Scope, Template, TemplateFault
from offhook.telemetry.log import log
from offhook.telemetry.redaction import encodable, redact

_UNKNOWN_CALL = {"id": None, "caller": None, "dialled": None, "outbound": False, "person": None}
_NOW = ("year", "month", "day", "hour", "minute", "second")
_SAME_ON_EVERY_CALL = {"vars", "global_data"}
_LITERAL = "To keep tags as text, put them between {% raw %} and {% endraw %}"

# This marks a value's edge until the text is whole, since `$` and `{` may meet there.
_EDGE = "\0"
_OPENING_AT_EDGE = re.compile(r"(?<=[$%@])\0+(?=\{)")


@dataclass(slots=True)
class _Tag:
    """This is a piece that can differ from call to call, with its file and line for the log."""

    template: Template
    place: str
    reads: list[tuple[str, str | None]]
    """These are the names and fields that its text depends on."""
    latest: tuple[str, str] = "", ""

    def text(self, scope: Scope) -> str:
        """Render it only if what it reads has changed, since most calls are like the last."""
        inputs = repr([_value(scope[name], field) for name, field in self.reads])
        if inputs != self.latest[0]:
            self.latest = inputs, self.template.text(scope, _as_outside_text)
        return self.latest[1]


def _value(owner: Any, field: str | None) -> Any:
    if field is None:
        return owner
    return owner.get(field) if isinstance(owner, dict) else getattr(owner, field, None)


_Text = list[str | _Tag]


class _SectionTemplate(NamedTuple):
    """This is a section of the prompt that has a tag somewhere in it."""

    title: _Text
    body: _Text
    bullets: list[_Text]
    numbered: bool
    subsections: list["_SectionTemplate | PromptSection"]


class PromptTemplate:
    """This is an agent's greeting and prompt. Its mistakes are reported to the source."""

    def __init__(
        self,
        source: Source,
        config: AgentConfig,
        info: AgentInfo,
        global_data: Mapping[str, Any],
        caller_defaults: Mapping[str, Any],
    ) -> None:
        self.varies = False
        """This says whether any tag has to be rendered for each call."""
        self.is_masked = False
        self._source = source
        self._info = info
        self._unknown: Scope = {
            "call": _UNKNOWN_CALL,
            "now": info.now(),
            "vars": config.vars,
            "global_data": dict(global_data),
            "caller": dict(caller_defaults),
        }
        self._greeting = self._compile(config.greeting, ["greeting"])
        self._text = self._compile(config.prompt.text, ["prompt", "text"])
        self._pom = [
            self._compile_section(section, ["prompt", "pom", index])
            for index, section in enumerate(config.prompt.pom or ())
        ]

    def for_unknown_call(self) -> OperatorWords:
        return self._fill(self._unknown, logs=False)

    def for_call(self, call: Call, caller: Mapping[str, Any]) -> OperatorWords:
        """Return the words for one call. A piece that fails is logged and left out."""
        known = {
            "id": call.id or None,
            "caller": unless_withheld(call.caller),
            "dialled": call.dialled or None,
            "outbound": call.outbound,
            "person": call.person,
        }
        caller = self._unknown["caller"] | caller
        scope = self._unknown | {"call": known, "now": self._info.now(), "caller": caller}
        return self._fill(scope, logs=True)

    def _fill(self, scope: Scope, *, logs: bool) -> OperatorWords:
        return OperatorWords(
            _text(self._greeting, scope, logs),
            _text(self._text, scope, logs),
            _sections(self._pom, scope, logs),
        )

    def _compile_section(
        self, section: PromptSection, at: Location
    ) -> _SectionTemplate | PromptSection:
        title = self._compile(section.title, [*at, "title"])
        body = self._compile(section.body, [*at, "body"])
        bullets = [
            self._compile(bullet, [*at, "bullets", index])
            for index, bullet in enumerate(section.bullets)
        ]
        below = [
            self._compile_section(subsection, [*at, "subsections", index])
            for index, subsection in enumerate(section.subsections)
        ]
        template = _SectionTemplate(title, body, bullets, section.numbered, below)
        within = [*title, *body, *(piece for bullet in bullets for piece in bullet), *below]
        if any(isinstance(piece, _Tag | _SectionTemplate) for piece in within):
            return template
        return next(iter(_sections([template], self._unknown, False)), template)

    def _compile(self, text: str | None, at: Location) -> _Text:
        if not text:
            return []
        node = self._source.find(at)
        try:
            # Only the node's own text remembers which of its parts came from variables.
            pieces = cut(node.value if node.value == text else text)
        except TemplateSyntaxError as error:
            message = f"not a valid template: {str(error.message).rstrip('.')}. {_LITERAL}"
            self._source.report_in_text(node, error.lineno - 1, f"{at[0]}: {message}")
            return []
        except RecursionError:
            self._source.report(node, f"{at[0]}: not a valid template: it is nested too deeply")
            return []
        return [self._compile_piece(piece, node, str(at[0])) for piece in pieces]

    def _compile_piece(self, piece: TemplatePiece, node: Node, part: str) -> str | _Tag:
        def report(message: str, *, warning: bool = False, near: str = "") -> str:
            below = piece.below + piece.source.count("\n", 0, max(piece.source.find(near), 0))
            self._source.report_in_text(node, below, f"{part}: {message}", warning=warning)
            return ""

        if piece.is_text:
            return self._masked(piece.source)
        try:
            template = Template.of(piece.source)
        except TemplateFault as fault:
            return report(f"not a valid template: {re.sub('^on its line .*?, ', '', str(fault))}")
        for name, field in sorted(template.reads, key=str):
            if mistake := self._mistake(name, field):
                return report(mistake, near=f"{name}.{field}" if field else name)
            if doubt := self._doubt(name, field):
                report(doubt, warning=True, near=name)
        reads = [read for read in template.reads if read[0] not in _SAME_ON_EVERY_CALL]
        if "days_until" in piece.source:  # This filter reads the clock without naming it.
            reads.append(("now", None))
        try:
            rendered = template.text(self._unknown, _as_outside_text)
            if not reads:
                return self._masked(rendered)
        except TemplateFault as fault:
            if not reads:
                return report(str(fault))
            if not isinstance(fault, MissingField):
                report(f"this is left out for an unknown caller, because {fault}", warning=True)
        self.varies = True
        file, line = self._source.place(node, piece.below)
        return _Tag(template, f"{file}:{line}", reads)

    def _masked(self, text: str) -> str:
        masked = redact(text)
        self.is_masked |= masked != text
        return masked

    def _mistake(self, name: str, field: str | None) -> str | None:
        if name not in self._unknown:
            hint = _choices(name, self._unknown, "here there are")
            return f'unknown name "{name}"{hint.removesuffix("?")}. {_LITERAL}'
        fields = {"call": _UNKNOWN_CALL, "now": _NOW, "caller": self._unknown["caller"]}.get(name)
        if fields and field and field not in fields:
            is_method = name == "now" and hasattr(datetime, field)
            hint = f"; write now.{field}()" if is_method else _choices(field, fields, "it has")
            return f'{name} has no "{field}"{hint}'
        return None

    def _doubt(self, name: str, field: str | None) -> str | None:
        if name == "caller" and not self._unknown["caller"]:
            return "caller is always empty; add the callers skill"
        if name == "global_data" and field and field not in self._unknown[name]:
            hint = did_you_mean(field, self._unknown[name])
            later = f"; for a value that a tool sets, write ${{global_data.{field}}}"
            return f"global_data.{field} is empty when a call starts{hint or later}"
        return None


def _choices(name: str, known: Collection[str], lead: str) -> str:
    return did_you_mean(name, known) or f"; {lead}: {', '.join(known)}"


def _as_outside_text(value: str) -> str:
    value = encodable(defuse(value.replace(_EDGE, "")))
    return f"{_EDGE}{value}{_EDGE}"


def _text(pieces: _Text, scope: Scope, logs: bool) -> str:
    text = "".join([one if isinstance(one, str) else _rendered(one, scope, logs) for one in pieces])
    if "\0{" in text:
        text = _OPENING_AT_EDGE.sub(" ", text)
    return text.replace(_EDGE, "").strip()


def _rendered(tag: _Tag, scope: Scope, logs: bool) -> str:
    try:
        return redact(tag.text(scope))
    except TemplateFault as fault:
        if logs:
            log.warning("call answered without part of its prompt", at=tag.place, cause=str(fault))
        return ""


def _sections(
    templates: list[_SectionTemplate | PromptSection], scope: Scope, logs: bool
) -> list[PromptSection]:
    """Leave out the bullets and sections that come out empty, which the platform refuses."""
    sections = []
    for one in templates:
        if isinstance(one, PromptSection):
            sections.append(one)
            continue
        body = _text(one.body, scope, logs)
        bullets = [text for bullet in one.bullets if (text := _text(bullet, scope, logs))]
        below = _sections(one.subsections, scope, logs)
        if body or bullets or below:
            sections.append(
                PromptSection.model_construct(
                    title=_text(one.title, scope, logs),
                    body=body,
                    bullets=bullets,
                    numbered=one.numbered,
                    subsections=below,
                )
            )
    return sections
