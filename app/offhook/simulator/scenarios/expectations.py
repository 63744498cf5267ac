"""This module compares what a step did with its `expect`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from offhook.dispatch.receipts import is_receipt, without_receipts
from offhook.simulator.harness import Harness
from offhook.simulator.scenarios.differences import (
    LONGEST_VALUE,
    Difference,
    Place,
    as_shown,
    differences,
)
from offhook.simulator.scenarios.network import described, request_differences
from offhook.simulator.scenarios.patterns import (
    CallExpectations,
    Expectations,
    ItemPattern,
    TextPattern,
    WordsPattern,
)
from offhook.skill.outcome import Outcome
from offhook.store.inbox import InboxItem

Entry = tuple[str, Any]
"""This is an action, an event, a job or a tool call: its name and its details."""

P = TypeVar("P")
T = TypeVar("T")


class Consequences(NamedTuple):
    """These are the things that came of a scenario, each in order."""

    events: list[Entry]
    jobs: list[Entry]
    queued_texts: list[dict[str, str]]
    texts_in_call: list[dict[str, str]]

    @classmethod
    def so_far(cls, harness: Harness) -> "Consequences":
        sent = (h.parameters for h in harness.conversation.platform_events if h.verb == "send_sms")
        return cls(
            [(event.type, event.data) for event in harness.events],
            [(job.name, msgspec.json.decode(job.payload)) for job in harness.finished_jobs],
            [{"to": text.to, "from": text.from_, "body": text.body} for text in harness.texts],
            [
                {"to": t["to_number"], "from": t["from_number"], "body": t.get("body", "")}
                for t in sent
            ],
        )

    def since(self, earlier: "Consequences") -> "Consequences":
        pairs: Iterable[tuple[list[Any], list[Any]]] = zip(self, earlier, strict=True)
        return Consequences(*(now[len(before) :] for now, before in pairs))


async def call_differences(
    expect: CallExpectations,
    results: Consequences,
    requests: Sequence[httpx.Request],
    harness: Harness,
) -> list[Difference]:
    found: list[Difference] = []
    call = harness.conversation
    if expect.requests is not None:
        found += _one_by_one("requests", expect.requests, requests, request_differences, described)
    if expect.state is not None:
        found += differences(expect.state, await harness.state(), ("state",))
    if expect.global_data is not None:
        data = without_receipts(call.global_data)
        found += differences(expect.global_data, data, ("global_data",))
    if expect.step is not None:
        found += differences(expect.step, call.step and call.step.name, ("step",))
    if expect.ended is not None:
        found += differences(expect.ended, call.ended or False, ("ended",))
    if expect.prompt:
        found += _words(expect.prompt, call.prompt, "a prompt", ("prompt",))
    if expect.greeting:
        found += _words(expect.greeting, call.greeting, "a greeting", ("greeting",))
    for party, words in (expect.heard or {}).items():
        speech = " ".join(one.speech for one in call.platform_events if one.party == party)
        found += _words(words, speech.strip(), "speech", ("heard", party))
    if expect.events is not None:
        found += among("events", expect.events, results.events)
    if expect.jobs is not None:
        found += among("jobs", expect.jobs, results.jobs)
    if expect.texts is not None:
        texts = results.texts_in_call + results.queued_texts
        found += _one_by_one("texts", expect.texts, texts, _text, as_shown)
    if expect.inbox is not None:
        items = (await harness.inbox())[::-1]
        found += _one_by_one("inbox", expect.inbox, items, _item, lambda i: f"{i.kind}: {i.title}")
    return found


def reply_differences(expect: Expectations, outcome: Outcome) -> Iterator[Difference]:
    response = outcome.response
    if not (outcome.status == expect.status if expect.status else outcome.ok):
        yield Difference(
            ("status",), expect.status or "ok", f"{outcome.status}: {as_shown(response)}"
        )
    yield from _words(expect, response, "a reply", ())
    if expect.response is not None:
        yield from differences(expect.response.strip(), response.strip(), ("response",))
    if expect.matches and not re.search(expect.matches, response):
        yield Difference(("matches",), f"a reply that matches {expect.matches}", as_shown(response))
    if expect.actions is not None:
        yield from among("actions", expect.actions, list(_flattened(outcome.actions)))


def _words(
    expect: Expectations | WordsPattern, text: str, what: str, at: Place
) -> Iterator[Difference]:
    yield from _lacking(expect.says, text, what, at)
    for index, words in enumerate(expect.never_says or ()):
        if _plain(words) in _plain(text):
            place = (*at, "never_says", index)
            yield Difference(place, f"{what} without {as_shown(words)}", _excerpt(text, words))


def _lacking(says: Sequence[str] | None, text: str, what: str, at: Place) -> Iterator[Difference]:
    for index, words in enumerate(says or ()):
        if _plain(words) not in _plain(text):
            place = (*at, "says", index)
            yield Difference(place, f"{what} with {as_shown(words)}", _excerpt(text, words))


def _excerpt(text: str, words: str) -> str:
    """Show a short text whole. Of a long one, such as a prompt, show the line most like `words`."""
    if len(text) <= LONGEST_VALUE:
        return as_shown(text)
    wanted = set(re.findall(r"\w+", _plain(words)))

    def likeness(line: str) -> tuple[bool, int]:
        plain = _plain(line)
        return _plain(words) in plain, len(wanted.intersection(re.findall(r"\w+", plain)))

    return f"{as_shown(max(text.splitlines(), key=likeness))} as its nearest line"


def _text(pattern: TextPattern, text: dict[str, str], at: Place) -> Iterator[Difference]:
    for key, number in (("to", pattern.to), ("from", pattern.from_)):
        yield from differences(number or text[key], text[key], (*at, key))
    yield from _lacking(pattern.says, text["body"], "a text", at)


def _item(pattern: ItemPattern, item: InboxItem, at: Place) -> Iterator[Difference]:
    yield from differences(pattern.kind or item.kind, item.kind, (*at, "kind"))
    text = " ".join([item.title, *map(str, item.details.values())])
    yield from _lacking(pattern.says, text, "an item", at)
    if pattern.details is not None:
        yield from differences(pattern.details, item.details, (*at, "details"))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _one_by_one(
    key: str,
    expected: Sequence[P],
    actual: Sequence[T],
    compare: Callable[[P, T, Place], Iterator[Difference]],
    describe: Callable[[T], str],
) -> Iterator[Difference]:
    """Compare two lists, which must have the same items in the same order."""
    if len(expected) != len(actual):
        wanted = "; ".join(map(str, expected))
        yield Difference((key,), wanted or "none", "; ".join(map(describe, actual)) or "none")
        return
    for index, (pattern, thing) in enumerate(zip(expected, actual, strict=True)):
        yield from compare(pattern, thing, (key, index))


def among(key: str, expected: Sequence[Any], taken: list[Entry]) -> Iterator[Difference]:
    """Check that each expected item is there, in order. An empty list expects none."""
    names = ", ".join(name for name, _ in taken) or "none"
    if taken and not expected:
        yield Difference((key,), "none", names)
    start = 0
    for index, entry in enumerate(expected):
        [(name, details)] = entry.items() if isinstance(entry, dict) else [(entry, None)]
        at = (key, index, name)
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


def _flattened(actions: Iterable[Any]) -> Iterator[Entry]:
    """Give each action, with the verbs of a `SWML` action and its branches in its place."""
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
