"""This package reads the typed values that a caller says, such as dates and numbers."""

from offhook.skill.fields.dates import read_date, say_date
from offhook.skill.fields.phones import LONGEST_SMS, for_texts, read_phone
from offhook.skill.fields.reader import Reader, is_blank
from offhook.skill.fields.spec import FieldSpec, ValueSpec, no_repeats
from offhook.skill.fields.spoken import read_yes_no

__all__ = [
    "LONGEST_SMS",
    "FieldSpec",
    "Reader",
    "ValueSpec",
    "for_texts",
    "is_blank",
    "no_repeats",
    "read_date",
    "read_phone",
    "read_yes_no",
    "say_date",
]
