"""This skill tells the model when the business is open."""

from datetime import date as Date
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from offhook import Call, Skill, SkillConfig, ToolError, tool
from offhook.skill.fields import read_date, say_time
from offhook.skill.hours import Holidays, KeepsHours, Schedule, Week

_YEARS_EITHER_WAY = 10
_DAYS_BRIEFED = 30


class BusinessHours(Skill, KeepsHours):
    """Knows when you are open: now, next, and on any date."""

    tags = ("call control",)

    class Config(SkillConfig):
        """These are the options of `business_hours`."""

        hours: Week = Field(
            description="Hours by day, such as {mon-fri: 9am-5pm}. Other days are closed."
        )
        holidays: Holidays = Field([], description="Days that are closed, or have other hours.")
        timezone: ZoneInfo | None = Field(
            None, description="An IANA name such as America/Chicago, if not the agent's."
        )

    config: Config

    async def setup(self) -> None:
        zone = self.config.timezone or self.agent.timezone
        self.opening_hours = Schedule(self.config.hours, self.config.holidays, zone)
        self._briefed = -1.0, ""

    def briefing(self, call: Call) -> str | None:
        """Give the hours. They are worked out once a minute, since every call asks for them."""
        minute = self.agent.clock() // 60
        if minute != self._briefed[0]:
            now = self.agent.now().astimezone(self.opening_hours.zone)
            self._briefed = minute, self._brief(now)
        return self._briefed[1]

    def _brief(self, now: datetime) -> str:
        # With several instances, such as one for each branch, the model must tell them apart.
        whose = self.config.description or (self.id if self.id != self.name else None)
        facts = f"Opening hours{f' ({whose})' if whose else ''}, as of {say_time(now)}:"
        facts += f" {self._today(now)} {self._usual(now)}"
        if not self.config.holidays:
            return facts
        near = "; ".join(self.opening_hours.describe_holidays(now.date(), _DAYS_BRIEFED))
        return f"{facts} Holidays, for the next {_DAYS_BRIEFED} days only: {near or 'none'}."

    @tool
    async def get_business_hours(
        self, date: Annotated[str, Field(max_length=100)] | None = None
    ) -> str:
        """Get the opening hours on a day, if you have not been told them.

        Args:
            date: The day as the caller said it. Leave it out for now.
        """
        schedule = self.opening_hours
        now = self.agent.now().astimezone(schedule.zone)
        today = now.date()
        is_now = not date or date.strip().lower() in ("", "now")
        day = today if is_now else _asked_day(date or "", now, self.agent.language)
        if day == today:
            facts = self._today(now)
        else:
            facts = f"{schedule.describe(day)}."
            if day > today and not schedule.shifts_on(day):
                facts += f" After that, {schedule.next_opening(now, after=day)}."
        return f"{facts} {self._usual(now)}"

    def _today(self, now: datetime) -> str:
        hours = self.opening_hours
        return f"We are {hours.status(now)}. Today, {hours.describe(now.date())}."

    def _usual(self, now: datetime) -> str:
        place = f" Times are {now.tzname()}." if self.config.timezone else ""
        return f"Usual hours: {self.opening_hours.usual}.{place}"


def _asked_day(text: str, now: datetime, language: str) -> Date:
    today = now.date()
    try:
        day = read_date(text, now, language=language)
    except ValueError as error:
        raise ToolError(f"The date {error}.") from None
    if abs(day.year - today.year) > _YEARS_EITHER_WAY:
        raise ToolError(f"The date must be within {_YEARS_EITHER_WAY} years of today, {today}.")
    return day
