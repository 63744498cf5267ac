"""This package reads opening hours as people type them, and answers from them."""

from offhook.skill.hours.holidays import Holidays
from offhook.skill.hours.schedule import KeepsHours, OpenInterval, Schedule
from offhook.skill.hours.week import Week, weekday_keys

__all__ = ["Holidays", "KeepsHours", "OpenInterval", "Schedule", "Week", "weekday_keys"]
