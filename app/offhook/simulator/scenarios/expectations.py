"""Holds one step's result against its `expect`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import httpx

from offhook.dispatch.receipts import is_receipt, without_receipts
from offhook.simulator.harness import Harness
from offhook.simulator.scenarios.differences import Difference, differences, shown
from offhook.simulator.scenarios.format import Expectations, RequestPattern
from offhook.simulator.scenarios.network import described, request_differences
from offhook.skill.outcome import Outcome

Action = tuple[str, Any]


async def unmet(
    expect: Expectations, outcome: Outcome, requests: Sequence[httpx.Request], harness: Harness
) -> list[Difference]:
    found = list(_reply(expect, outcome))
    conversation = harness.conversation
    if expect.actions is not None:
        found += _actions(expect.actions, list(_flattened(outcome.actions)))
    if expect.requests is not None:
        found += _requests(expect.requests, requests)
    if expect.state is not None:
        found += differences(expect.state, await harness.state(), ("state",))
    if expect.global_data is not None:
        data = without_receipts(conversation.global_data)
        found += differences(expect.global_data, data, ("global_data",))
    if expect.step is not None:
        found += differences(expect.step, conversation.step and conversation.step.name, ("step",))
    return found


def _reply(expect: Expectations, outcome: Outcome) -> Iterator[Difference]:
    response = outcome.response
    if not (outcome.status == expect.status if expect.status else outcome.ok):
        yield Difference(("status",), expect.status or "ok", f"{outcome.status}: {shown(response)}")
    plain = _plain(response)
    for index, words in enumerate(expect.says or ()):
        if _plain(words) not in plain:
            yield Difference(("says", index), f"a reply with {shown(words)}", shown(response))
    for index, words in enumerate(expect.never_says or ()):
        if _plain(words) in plain:
            at = ("never_says", index)
            yield Difference(at, f"a reply without {shown(words)}", shown(response))
    if expect.response is not None:
        yield from differences(expect.response.strip(), response.strip(), ("response",))
    if expect.matches and not re.search(expect.matches, response):
        yield Difference(("matches",), f"a reply that matches {expect.matches}", shown(response))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _requests(
    expected: Sequence[RequestPattern], sent: Sequence[httpx.Request]
) -> Iterator[Difference]:
    if len(expected) != len(sent):
        wanted = "; ".join(f"{pattern.method or ''} {pattern.url}".strip() for pattern in expected)
        yield Difference(("requests",), wanted or "none", "; ".join(map(described, sent)) or "none")
        return
    for index, (pattern, request) in enumerate(zip(expected, sent, strict=True)):
        yield from request_differences(pattern, request, ("requests", index))


def _actions(expected: Sequence[Any], taken: list[Action]) -> Iterator[Difference]:
    """Each must be there, in this order. An empty list means that there are none."""
    names = ", ".join(name for name, _ in taken) or "none"
    if taken and not expected:
        yield Difference(("actions",), "none", names)
    start = 0
    for index, entry in enumerate(expected):
        [(name, details)] = entry.items() if isinstance(entry, dict) else [(entry, None)]
        at = ("actions", index, name)
        candidates = {
            place: [] if details is None else list(differences(details, value, at))
            for place, (kind, value) in enumerate(taken)
            if kind == name and place >= start
        }
        if not candidates:
            late = any(kind == name for kind, _ in taken)
            yield Difference(at[:2], f"{name}{' after those above it' if late else ''}", names)
            continue
        nearest = min(candidates, key=lambda place: len(candidates[place]))
        yield from candidates[nearest]
        start = nearest + 1


def _flattened(actions: Iterable[Any]) -> Iterator[Action]:
    """Actions by name, with the verbs of a `SWML` action and of its branches in its place."""
    for action in actions:
        if not isinstance(action, dict):
            yield str(action), {}
        elif isinstance(script := action.get("SWML"), dict):
            for verbs in script.get("sections", {}).values():
                yield from _flattened(verbs)
        elif isinstance(switch := action.get("switch"), dict):
            for verbs in (*switch.get("case", {}).values(), switch.get("default", ())):
                yield from _flattened(verbs)
        elif not is_receipt(action):
            yield from action.items()
