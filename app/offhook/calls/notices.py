"""This module puts an event into a few plain lines, for Slack, a text or a mail."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from offhook.calls.events import QueuedEvent
from offhook.phrases import printable, shortened
from offhook.skill.call import unless_withheld
from offhook.skill.events import Event
from offhook.skill.texts import signed
from offhook.store.record_types import Record

_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d\S*")
_LONGEST_NAME = 80
_LABELS = {"start": "When", "previous_start": "Was", "staff": "With", "recording_url": "Listen"}

NoticeParts = tuple[str, dict[str, Any]]
"""This is a headline, and the facts to list below it."""


class Notice(NamedTuple):
    """This is a headline and the lines below it. A caller's words never start a line."""

    title: str
    lines: list[str]

    def as_text(self, business: str) -> str:
        return "\n".join([signed(business, self.title), *self.lines])


def notice_of(queued: QueuedEvent, zone: tzinfo) -> Notice:
    event, record = queued
    if record:
        return _of_call(record, zone)
    title, facts = _WORDINGS.get(event.type, _of_any)(event)
    return Notice(title, list(_lines(facts, zone)))


def _of_any(event: Event) -> NoticeParts:
    return _label(event.type), event.data


def _of_message(event: Event) -> NoticeParts:
    """Word a message, a text or a voicemail. The headline has the number to ring."""
    data, kind = event.data, event.type.partition(".")[0]
    what = f"URGENT {kind}" if data.get("urgent") else kind.capitalize()
    who = _who(data.get("name"), data.get("callback") or event.person)
    said = ("name", "urgent", "callback", "caller", "from", "to")
    return f"{what} from {who}", _without(data, *said)


def _of_appointment(event: Event) -> NoticeParts:
    who = _who(event.data.get("name"), event.data.get("phone"))
    return f"{_label(event.type)} for {who}", _without(event.data, "name", "phone", "end")


def _of_order(event: Event) -> NoticeParts:
    data = event.data
    if "summary" not in data:  # Someone's own skill emits an event of the same name.
        return _of_any(event)
    news = "cancelled" if data.get("cancelled") else event.type.partition(".")[2]
    title = f"Order {data.get('number')} {news} for {_who(data.get('name'), data.get('phone'))}"
    where = " ".join(str(data[part]) for part in ("address", "zip") if data.get(part))
    how = {"deliver to": where} if data.get("delivery") else {"for": "pickup"}
    facts = {"items": data["summary"], "total": data.get("total"), **how}
    return title, {} if data.get("cancelled") else facts


_WORDINGS: dict[str, Callable[[Event], NoticeParts]] = {
    **dict.fromkeys(("message.taken", "text.received", "voicemail.left"), _of_message),
    **dict.fromkeys(("order.placed", "order.changed"), _of_order),
    **{f"appointment.{news}": _of_appointment for news in ("booked", "moved", "cancelled")},
}


def _without(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in data.items() if name not in names}


def _of_call(record: Record, zone: tzinfo) -> Notice:
    is_outbound = record.direction == "outbound"
    number = unless_withheld(record.other_party)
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
