"""This module fills in a destination's `when`, `json` and `text` for one event."""

from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

from offhook.jobs.worker import NotWanted
from offhook.loading.agent import Agent
from offhook.loading.delivery_checks import EVENT_FIELDS
from offhook.phrases import printable
from offhook.skill.events import Event
from offhook.skill.fields import holds
from offhook.skill.jobs import JobError
from offhook.skill.templates import OMITTED, Compiler, Scope, TemplateFault, render
from offhook.telemetry.redaction import redact

_compiled: WeakKeyDictionary[Agent, dict[str, dict[str, Any]]] = WeakKeyDictionary()
"""Each version of an agent keeps its compiled templates here, by the destination's key."""


def fill_templates(agent: Agent, key: str, event: Event, now: datetime) -> dict[str, Any]:
    """Return the destination's own `json` or `text`. Raise `NotWanted` if its `when` is false."""
    known = _compiled.setdefault(agent, {})
    if key not in known:
        receiver = agent.subscriptions.destinations[key].receiver
        known[key] = Compiler(owner=key).tree(receiver.templates)
    about = {name: getattr(event, name) or None for name in EVENT_FIELDS}
    scope = {"data": event.data, "event": about, "vars": agent.config.vars, "now": now}
    filled = {}
    for option, template in known[key].items():
        try:
            filled[option] = _fill(option, template, scope)
        except TemplateFault as fault:
            raise JobError(f'Its "{option}" cannot be filled in: {fault}.', final=True) from None
    return filled


def _fill(option: str, template: Any, scope: Scope) -> Any:
    if option == "when" and not holds(template.condition(scope)):
        raise NotWanted
    if option == "text":
        return printable(redact(template.text(scope))).strip()
    if option == "json" and (body := render(template, scope)) is not OMITTED:
        return body
    return None
