"""This module asks a tool what its write would send, so that two writes can be compared."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from offhook.dispatch.digests import loose_digest
from offhook.dispatch.receipts import without_receipts
from offhook.dispatch.tool_run import ToolRun
from offhook.errors import ToolError
from offhook.skill.outcome import Outcome
from offhook.skill.tool import WriteEffect


def effect_of(run: ToolRun, arguments: dict[str, Any], global_data: Mapping[str, Any]) -> object:
    """Return what the write would send, or None if its tool cannot say."""
    tool = run.tool
    if tool.identity is not None:
        return ["identity", tool.name, {name: arguments.get(name) for name in tool.identity}]
    if tool.effect:
        call = replace(run.call, global_data=without_receipts(global_data))
        with suppress(ToolError):  # The handler meets the same fault, and explains it.
            return tool.effect(arguments, call)
    return None


def essence_of(effect: object) -> object:
    return effect.essence if isinstance(effect, WriteEffect) else effect


def loose_effect_after(run: ToolRun, arguments: dict[str, Any], outcome: Outcome) -> str:
    """Return the digest that a repeat would have, if the write changed what it is made from.

    A request may send all of the state, and then save its own reference there.
    """
    news: dict[str, Any] = {}
    for action in outcome.actions:
        if isinstance(data := action.get("set_global_data"), dict):
            news |= without_receipts(data)
    if news or run.draft.is_changed:
        with suppress(Exception):  # The write has acted, and nothing may cost it its outcome.
            effect = effect_of(run, arguments, {**run.call.global_data, **news})
            return "" if effect is None else loose_digest(essence_of(effect))
    return ""
