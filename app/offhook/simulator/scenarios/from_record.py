"""This module turns a recorded call into a scenario that replays it with no network."""

import re
from contextlib import suppress
from typing import Any

import msgspec
import yaml

from offhook.protocol.requests import BadArguments, read_arguments
from offhook.protocol.swml import HOOKS
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.simulator.scenarios.personal_details import PersonalDetails
from offhook.skill.call import unless_withheld
from offhook.store.record_types import Record, RecordedToolCall
from offhook.telemetry.private_values import MASK

_HEADER = """\
# This replays a recorded call, and expects what happened. Change `expect` to what should happen.
# Personal details were replaced where they could be recognised. Read it before you share it.
"""
_MOMENTS = {name: moment for moment, name in HOOKS.items()}
_NEVER_RAN_HERE = ("platform", "in_progress")
_TRANSFERS = {"connect", "switch", "cond"}


def scenario_of(record: Record) -> str | None:
    """Return the text of a scenario file, or None if the call ran no tool."""
    calls = [done for done in record.tool_calls if done.outcome not in _NEVER_RAN_HERE]
    if not calls:
        return None
    is_outbound = record.direction == "outbound"
    person = record.other_party
    everything = [
        {"name": record.name, "caller_name": record.caller_name},
        *(record.state, record.global_data, record.outcomes, record.summary_data),
        *([_arguments(done), done.requests] for done in calls),
    ]
    details = PersonalDetails(person, everything)
    steps = [_step(done, details) for done in calls]
    _add_what_the_platform_did(calls, steps)
    own = record.caller if is_outbound else record.dialled
    own = own if re.fullmatch(r"\+\d+", own) else SAMPLE_PARTIES.dialled
    outside = SAMPLE_PARTIES.caller if unless_withheld(person) else "anonymous"
    scenario = {
        "agent": record.agent,
        "name": f"The call of {record.started_at:%Y-%m-%d}",
        "now": f"{record.started_at:%Y-%m-%d %H:%M:%S%z}",
        "caller": own if is_outbound else outside,
        "dialled": outside if is_outbound else own,
        **({"outbound": True} if is_outbound else {}),
        "steps": steps,
    }
    notes = _HEADER
    if MASK in msgspec.json.encode(steps).decode():
        notes += f"# {MASK} stands for a secret or a private value. Put a made-up one there.\n"
    if any("omitted_bytes" in exchange for done in calls for exchange in done.requests):
        notes += "# An answer that was large, or was not JSON, was not kept. Add it to its mock.\n"
    return notes + yaml.safe_dump(scenario, sort_keys=False, allow_unicode=True, width=100)


def _step(done: RecordedToolCall, details: PersonalDetails) -> dict[str, Any]:
    step: dict[str, Any] = (
        {"hook": _MOMENTS[done.tool]} if done.tool in _MOMENTS else {"call": done.tool}
    )
    if done.at:
        step["now"] = f"{done.at:%Y-%m-%d %H:%M:%S%z}"
    given = {"args": _arguments(done), "http": list(map(_mock, done.requests))}
    made_up = details.replaced(given)
    step |= {key: value for key, value in made_up.items() if value}
    step["expect"] = {"status": done.outcome, "requests": [m["request"] for m in made_up["http"]]}
    # A reply can spell a detail out, or give the end of a number, where no pattern would find it.
    is_impersonal = made_up == given and details.replaced(done.response) == done.response
    if is_impersonal and not re.search(rf"\d{{4}}|{re.escape(MASK)}", done.response):
        step["expect"]["response"] = done.response
    return step


def _arguments(done: RecordedToolCall) -> dict[str, Any]:
    with suppress(BadArguments):
        return read_arguments(done.arguments)
    return {}


def _mock(exchange: dict[str, Any]) -> dict[str, Any]:
    """Turn a recorded request into a mock.

    A test has made-up base URLs, so only the last part of a path can be matched.
    """
    method, _, path = exchange["request"].partition(" ")
    ending = re.search(r"/[a-z_-]+(?:\.json)?/?$", path)
    answer = {key: exchange[key] for key in exchange if key not in ("request", "omitted_bytes")}
    return {"request": f"{method} *{ending[0] if ending else ''}", "once": True, **answer}


def _add_what_the_platform_did(calls: list[RecordedToolCall], steps: list[dict[str, Any]]) -> None:
    """Add to the steps what the record shows of the platform's part.

    A resend shows that a reply was lost, and a later tool that a transfer was not answered.
    """
    for place, done in enumerate(calls):
        if done.outcome == "replayed":
            for earlier, step in reversed(list(zip(calls[:place], steps, strict=False))):
                if (earlier.tool, earlier.arguments) == (done.tool, done.arguments):
                    step["lose_reply"] = True
                    break
        if _TRANSFERS & {*done.actions} and any("call" in step for step in steps[place + 1 :]):
            steps[place]["far_ends"] = {"answers": False}
