"""This package books appointments, in Offhook's own diary or in a business's calendars."""

from offhook_skills.appointments.caller_tools import CallerTools
from offhook_skills.appointments.staff_desk import StaffDesk


class Appointments(CallerTools, StaffDesk):
    """Books, moves and cancels appointments, in its own diary or in your calendars."""

    tags = ("front desk",)
