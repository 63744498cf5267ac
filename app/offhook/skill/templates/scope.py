"""This module gives templates their names, and checks at load that they use no others."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from offhook.errors import OptionError
from offhook.protocol.model import did_you_mean
from offhook.skill.call import Call, unless_withheld
from offhook.skill.templates.template import Template
from offhook.skill.templates.values import TemplateFault

Scope = dict[str, Any]
Location = tuple[str | int, ...]

_NAMES = ("args", "call", "state", "global_data", "now")
_CALL = ("id", "caller", "caller_name", "dialled", "outbound", "person", "idempotency_key")


def lines_of(call: Call) -> tuple[str, str]:
    """Give the person's number or address, and the agent's."""
    return (call.dialled, call.caller) if call.outbound else (call.caller, call.dialled)


def scope_of(call: Call, arguments: dict[str, Any], now: datetime) -> Scope:
    """Give the names that a template can read during a tool call."""
    # What is not known is null rather than blank, or `?phone=` might list every customer.
    return {
        "args": arguments,
        "call": {
            "id": call.id or None,
            "caller": unless_withheld(call.caller),
            "caller_name": call.caller_name or None,
            "dialled": call.dialled or None,
            "outbound": call.outbound,
            "person": call.person,
            "idempotency_key": call.idempotency_key or None,
        },
        "state": call.state,
        "global_data": call.global_data,
        "now": now,
    }


class Compiler:
    """A compiler checks one tool's templates, and collects faults so that a load reports all."""

    def __init__(self, *at: str | int, owner: str, parameters: Collection[str] = ()) -> None:
        self._at = at
        self._owner = owner
        self._fields = {"args": parameters, "call": _CALL}
        self._names: Collection[str] = _NAMES
        self.faults: list[OptionError] = []
        self.uses_state = False

    def allow(self, *names: str) -> None:
        """Let the templates that are compiled from now on use these names too."""
        self._names = (*self._names, *names)

    def offer_only(self, names: Mapping[str, Collection[str] | None]) -> None:
        """Check against these names in place of a tool's, and against their fields where given."""
        self._names = tuple(names)
        self._fields = {"args": (), **{name: known for name, known in names.items() if known}}

    def report(self, message: str, *path: str | int) -> None:
        where = ".".join([self._owner, *(step for step in path if isinstance(step, str))])
        self.faults.append(OptionError(f"{where}: {message}", *self._at, *path))

    def text(self, source: str, *path: str | int) -> Template:
        try:
            template = Template.of(source)
        except TemplateFault as fault:
            self.report(f"not a valid template: {fault}", *path)
            return Template.of("{{ none }}")
        for name, field in sorted(template.reads, key=str):
            self.uses_state |= name == "state"
            if fault_of_name := self._fault(name, field):
                self.report(fault_of_name, *path)
        return template

    def tree(self, value: Any, *path: str | int) -> Any:
        """Compile each text in JSON-like data, for `render`."""
        if isinstance(value, str):
            return self.text(value, *path)
        if isinstance(value, list):
            return [self.tree(item, *path, index) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        for key in value:
            if "{{" in str(key):
                self.report("a key cannot be a template", *path, key)
        return {key: self.tree(item, *path, key) for key, item in value.items()}

    def _fault(self, name: str, field: str | None) -> str | None:
        if name in self._fields["args"] and name not in self._names:
            return f'unknown name "{name}"; did you mean "args.{name}"?'
        if name not in self._names:
            hint = did_you_mean(name, self._names) or f"; here there are: {', '.join(self._names)}"
            return f'unknown name "{name}"{hint}'
        known = self._fields.get(name)
        if field is None or known is None or field in known:
            return None
        hint = did_you_mean(field, known) or f"; it has {', '.join(known) or 'no fields'}"
        return f'{name} has no "{field}"{hint}'
