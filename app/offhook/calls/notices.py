"""This module puts an event into a few plain lines, for Slack, a text or a mail."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from offhook.calls.events import QueuedEvent
from offhook.calls.text import printable
from offhook.skill.call import unless_withheld
from offhook.store.record_types import Record

_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d\S*")
_LONGEST_NAME = 80
_ARRIVALS = (".taken", ".received", ".left", ".recorded")
_NUMBERS = ("callback", "from", "phone", "caller")
_LABELS = {"start": "When", "previous_start": "Was", "staff": "With", "recording_url": "Listen"}


class Notice(NamedTuple):
    """This is a headline and the lines below it. A caller's words never start a line."""

    title: str
    lines: list[str]

    def as_text(self, business: str) -> str:
        return "\n".join([f"{business}: {self.title}", *self.lines])


def notice_of(queued: QueuedEvent, zone: tzinfo) -> Notice:
    event, record = queued
    if record:
        return _of_call(record, zone)
    facts, subject = dict(event.data), event.type.partition(".")[0]
    if subject in ("message", "text", "voicemail") and event.type.endswith(_ARRIVALS):
        numbers = [facts.pop(name, None) for name in _NUMBERS]
        who = _who(facts.pop("name", None), next(filter(None, numbers), event.person))
        what = f"URGENT {subject}" if facts.pop("urgent", None) else subject.capitalize()
        facts.pop("to", None)
        return Notice(f"{what} from {who}", list(_lines(facts, zone)))
    title = _label(event.type)
    if subject in ("appointment", "order"):
        facts.pop("end", None)
        title += f" for {_who(facts.pop('name', None), facts.pop('phone', None) or event.person)}"
    return Notice(title, list(_lines(facts, zone)))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _of_call(record: Record, zone: tzinfo) -> Notice:
    is_outbound = record.direction == "outbound"
    number = unless_withheld(record.dialled if is_outbound else record.caller)
    title = (
        f"Call {'to' if is_outbound else 'from'} {_who(record.name or record.caller_name, number)}"
    )
    facts = {
        "needs checking": record.problems,
        "not known to have gone through": [write.tool for write in record.unknown_writes],
        "summary": record.prose or "SignalWire has sent no summary of this call.",
    }
    lines = [*_lines(facts, zone), *_lines(record.outcomes, zone)]
    return Notice(title + " (needs checking)" * record.needs_checking, lines)


def _who(name: object, number: object) -> str:
    known = [shortened(_one_line(part), _LONGEST_NAME) for part in (name, number) if part]
    return ", ".join(known) or "an unknown caller"


def _lines(facts: Mapping[str, Any], zone: tzinfo) -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, list) and len(value) > 1:
            yield f"{_label(name)}:"
            yield from (f"- {_words(item, zone)}" for item in value)
        elif words := _words(value, zone):
            yield f"{_label(name)}: {words}"


def _words(value: Any, zone: tzinfo) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(filter(None, (_words(item, zone) for item in value)))
    if isinstance(value, dict):
        parts = {_label(name).lower(): _words(item, zone) for name, item in value.items()}
        return ", ".join(f"{name} {words}" for name, words in parts.items() if words)
    if isinstance(value, str) and _MOMENT.fullmatch(value):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            moment = moment.astimezone(zone) if moment.tzinfo else moment
            return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"
    return "" if value is None else _one_line(value)


def _label(name: str) -> str:
    words = _LABELS.get(name) or _one_line(re.sub("[._]", " ", name))
    return words[:1].upper() + words[1:]


def _one_line(value: object) -> str:
    return " ".join(printable(str(value)).split())
