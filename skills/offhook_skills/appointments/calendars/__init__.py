"""This package reads and writes outside calendars, each behind the same interface."""

from offhook_skills.appointments.calendars.opening import open_calendar
from offhook_skills.appointments.calendars.options import CalendarOptions

__all__ = ["CalendarOptions", "open_calendar"]
