"""This module defines the rows that staff see, and writes them as a calendar feed."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field


class DiaryRow(BaseModel):
    """This is an appointment, a blocked time, or an outside calendar's event."""

    id: str
    title: str
    start: datetime
    end: datetime
    staff: str
    status: Literal["booked", "unconfirmed", "blocked", "busy", "unknown"]
    service: str = ""
    name: str = ""
    phone: str = ""
    note: str = ""
    reference: str = ""
    is_ours: bool = Field(False, title="Can be changed here")


def as_ics(name: str, rows: Iterable[DiaryRow], now: datetime) -> str:
    """Write rows as an iCalendar file."""
    from icalendar import Calendar, Event

    calendar = Calendar()
    calendar.add("prodid", "-//Offhook//Appointments//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", name)
    for row in rows:
        event = Event()
        event.add("uid", f"appointment-{row.id}@offhook")
        for field, at in (("dtstamp", now), ("dtstart", row.start), ("dtend", row.end)):
            event.add(field, at.astimezone(UTC))
        event.add("summary", f"{row.title} ({row.staff})" if row.staff else row.title)
        event.add("description", "\n".join(filter(None, [row.phone, row.note])))
        event.add("status", "TENTATIVE" if row.status == "unconfirmed" else "CONFIRMED")
        calendar.add_component(event)
    return str(calendar.to_ical(), "utf-8")
