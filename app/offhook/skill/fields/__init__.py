"""This package reads the typed values that a caller says, such as dates and numbers."""

from offhook.skill.fields.answers import holds, is_blank, is_left_out, is_placeholder, read_yes_no
from offhook.skill.fields.dates import read_date, say_date, say_day
from offhook.skill.fields.durations import Duration, say_duration
from offhook.skill.fields.numbers import read_number
from offhook.skill.fields.phones import (
    for_texts,
    read_phone,
    read_spoken_phone,
    spoken_as_digits,
)
from offhook.skill.fields.reader import Reader
from offhook.skill.fields.spec import FieldSpec, ValueSpec, no_repeats
from offhook.skill.fields.times import read_time, say_time, time_readings
from offhook.skill.texts import LONGEST_SMS, is_e164

__all__ = [
    "LONGEST_SMS",
    "Duration",
    "FieldSpec",
    "Reader",
    "ValueSpec",
    "for_texts",
    "holds",
    "is_blank",
    "is_e164",
    "is_left_out",
    "is_placeholder",
    "no_repeats",
    "read_date",
    "read_number",
    "read_phone",
    "read_spoken_phone",
    "read_time",
    "read_yes_no",
    "say_date",
    "say_day",
    "say_duration",
    "say_time",
    "spoken_as_digits",
    "time_readings",
]
