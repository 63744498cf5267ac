"""This module puts appointments and free times into words, for the ear and for a text."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby

from offhook import spoken_list
from offhook.skill.fields import say_day, say_time
from offhook_skills.appointments.records import Appointment, Placement

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def one_line(text: str) -> str:
    """Tidy a name or a note. A control character in an event can spoil a calendar's answers."""
    return " ".join(_CONTROLS.sub(" ", text).split())


def with_staff(staff: str) -> str:
    return f" with {staff}" if staff else ""


def say_start(starts: int, now: datetime) -> str:
    """Write a start such as "tomorrow, Tuesday, March 2 at 9 AM"."""
    return say_starts([starts], now)


def say_starts(starts: Iterable[int], now: datetime) -> str:
    """Write several starts in order, naming each day once."""
    local = (datetime.fromtimestamp(start, now.tzinfo) for start in sorted(starts))
    return "; ".join(
        f"{say_day(day, now.date())} at {spoken_list([say_time(start) for start in of_day])}"
        for day, of_day in groupby(local, datetime.date)
    )


def say_appointment(appointment: Appointment, now: datetime) -> str:
    place = appointment.place
    return f"{appointment.service}{with_staff(place.staff)}, {say_start(place.starts, now)}"


def write_appointment(service: str, place: Placement, now: datetime) -> str:
    """Describe an appointment for a reader, who may not see it today."""
    starts = datetime.fromtimestamp(place.starts, now.tzinfo)
    day = f"{starts:%A, %B} {starts.day}"
    return f"{service}{with_staff(place.staff)} on {day} at {say_time(starts)}"
