"""This module words a search's answer: whether the wish can be met, and what is free."""

from datetime import datetime

from offhook import ToolError, spoken_list
from offhook.skill.fields import say_day, say_time
from offhook_skills.appointments.search import TimeSearch
from offhook_skills.appointments.wishes import Wish
from offhook_skills.appointments.wording import say_starts


async def say_offers(search: TimeSearch, wish: Wish, now: datetime, what: str) -> str:
    """Search, and say the result. `what` is the service, with any member of staff asked for."""
    offers = await search.offers(wish)
    if search.has_no_readable_calendar and not offers:
        raise ToolError(
            "The calendar cannot be read just now, so no time can be offered, booked or moved to."
            " Offer to take a message."
        )
    unknown = spoken_list(sorted(filter(None, search.unreadable)), "and")
    caveat = f" The times of {unknown} cannot be checked just now." if unknown else ""
    if not offers:
        last_day = say_day(search.last_day, now.date())
        return f"Nothing is free for {what} up to {last_day}, the last day that we book.{caveat}"
    if any(search.suits(wish, start) for start in offers):
        return f"Free for {what}: {say_starts(offers, now)}.{caveat}"
    return f"{_why_not(search, wish, now)} Nearest for {what}: {say_starts(offers, now)}.{caveat}"


def _why_not(search: TimeSearch, wish: Wish, now: datetime) -> str:
    day, today = wish.day, now.date()
    if not (day and wish.is_one_day):
        return "Nothing is free then."
    if day > search.last_day:
        return f"We book only up to {say_day(search.last_day, today)}."
    latest = datetime.combine(day, wish.latest, now.tzinfo).timestamp()
    if latest < search.soonest:
        return "That time has passed." if latest < now.timestamp() else "That is too soon."
    if not search.has_hours(day):
        return f"There are no such appointments {_on(say_day(day, today))}."
    if not wish.is_exact:
        return f"Nothing is free then {_on(say_day(day, today))}."
    verdict = "is not free" if search.is_working(day, wish.earliest) else "is outside the hours"
    return f"{say_time(wish.earliest)} {verdict} {_on(say_day(day, today))}."


def _on(day: str) -> str:
    return day if day.startswith(("today", "tomorrow")) else f"on {day}"
