"""This skill answers from a table, by an exact key."""

from offhook_skills.lookup.skill import Lookup as Lookup
