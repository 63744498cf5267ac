"""This module takes the texts to people who have replied STOP out of replies and documents."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from offhook.dispatch.briefings import BRIEFING_SECONDS
from offhook.loading.agent import Agent
from offhook.loading.opening import Opening
from offhook.protocol.requests import Parties
from offhook.skill.call import Call
from offhook.skill.outcome import Outcome
from offhook.skill.texts import is_e164
from offhook.store.database import PATIENCE, Database, StoreUnavailable
from offhook.store.texts import has_opted_out
from offhook.telemetry.log import log

_OPTED_OUT = "that number has replied STOP. It gets texts again once it texts START to us"
_NO_STORE = "of a problem on our side"

_Step = dict[str, Any]


async def without_stopped_texts(
    database: Database, outcome: Outcome, call: Call, region: str
) -> Outcome:
    """Return the outcome without such texts, and with a sentence that tells the model so."""
    scripts = [action["SWML"] for action in outcome.actions if "SWML" in action]
    if not (steps := list(_text_steps(scripts))):
        return outcome
    try:
        cause, stopped = _OPTED_OUT, await _stopped(database, steps, call, region, PATIENCE)
    except StoreUnavailable:
        cause, stopped = _NO_STORE, steps
    if not stopped:
        return outcome
    which = "No text was sent" if len(stopped) == len(steps) else "Not every text was sent"
    note = f"{which}, because {cause}. Do not say that it was."
    actions = _without(outcome.actions, stopped.__contains__)
    reply = outcome.reply | {"action": [action for action in actions if not _is_empty(action)]}
    if isinstance(response := reply["response"], dict):
        reply["response"] = {part: f"{text}\n{note}" for part, text in response.items()}
    else:
        reply["response"] = f"{response}\n{note}"
    return replace(outcome, reply=reply if reply["action"] else {"response": reply["response"]})


async def opened_without_stopped_texts(
    database: Database, opened: Awaitable[Opening], agent: Agent, call: Call
) -> Opening:
    """Return the opening without such texts among the verbs that the YAML itself has."""
    opening, steps = await opened, list(_text_steps(agent.document.own_verbs))
    try:
        stopped = await _stopped(database, steps, call, agent.config.country, BRIEFING_SECONDS)
    except StoreUnavailable:
        log.warning("call answered without its texts, since STOPs cannot be read", call_id=call.id)
        stopped = steps
    if stopped:
        opening.edit = partial(_without, is_stopped=stopped.__contains__)
    return opening


async def _stopped(
    database: Database, steps: list[_Step], call: Call, region: str, patience: float
) -> list[_Step]:
    texts = [(step, _numbers(step["send_sms"], call, region)) for step in steps]
    return await database.read(
        lambda sql: [step for step, numbers in texts if has_opted_out(sql, *numbers)], patience
    )


def _is_text(step: object) -> bool:
    return isinstance(step, dict) and isinstance(step.get("send_sms"), dict)


def _text_steps(scripts: list[Any]) -> Iterator[_Step]:
    """Find each `send_sms`, also inside a script's branches."""
    waiting: list[Any] = [scripts]
    while waiting:
        if isinstance(part := waiting.pop(), list):
            yield from filter(_is_text, part)
            waiting += part
        elif isinstance(part, dict):
            waiting += part.values()


def _without(part: Any, is_stopped: Callable[[_Step], bool]) -> Any:
    if isinstance(part, list):
        return [_without(item, is_stopped) for item in part if not is_stopped(item)]
    if isinstance(part, dict):
        return {name: _without(item, is_stopped) for name, item in part.items()}
    return part


def _is_empty(action: _Step) -> bool:
    match action:
        case {"SWML": {"sections": {"main": []}}}:
            return "transfer" not in action
    return False


def _numbers(text: _Step, call: Call, region: str) -> tuple[str, str]:
    """Return the recipient and the sender. A variable is taken to name the call's own parties."""
    parties = Parties(call.caller, call.dialled, call.outbound)
    to, from_ = str(text.get("to_number", "")), str(text.get("from_number", ""))
    to = parties.other_party if "{" in to else to
    from_ = parties.own_line if "{" in from_ else from_
    return _e164(to, region), _e164(from_, region)


def _e164(number: str, region: str) -> str:
    if is_e164(number):
        return number
    from offhook.skill.fields import for_texts  # Its tables of numbers are slow to load.

    return for_texts(number, region, receiving=False) or number
