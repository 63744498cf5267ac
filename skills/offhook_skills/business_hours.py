from collections.abc import Iterable
from datetime import date as Date
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from offhook import PromptSection, Skill, SkillConfig, ToolError, tool
from offhook.skill.fields import read_date
from offhook.skill.hours import Holidays, KeepsHours, Schedule, Week

_YEARS_EITHER_WAY = 10


class BusinessHours(Skill, KeepsHours):
    """Knows when you are open: now, next, and on any date."""

    tags = ("call control",)

    class Config(SkillConfig):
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

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = (
            f"Use {self.tool_name('get_business_hours')} to say whether or when we are open."
            " Never guess: holidays change the hours."
        )
        return [PromptSection(title="Opening hours", body=body)]

    @tool
    async def get_business_hours(
        self, date: Annotated[str, Field(max_length=100)] | None = None
    ) -> str:
        """Get whether we are open now, when we next open, and the hours on a day.

        Args:
            date: A day as the caller said it, such as tomorrow or May 3. Leave it out for now.
        """
        schedule = self.opening_hours
        now = self.agent.now().astimezone(schedule.zone)
        today = now.date()
        is_now = not date or date.strip().lower() in ("", "now")
        day = today if is_now else _asked_day(date or "", now, self.agent.language)
        if day == today:
            facts = f"We are {schedule.status(now)}. Today, {schedule.describe(day)}."
        else:
            facts = f"{schedule.describe(day)}."
            if day > today and not schedule.shifts_on(day):
                facts += f" After that, {schedule.next_opening(now, after=day)}."
        place = f" Times are {now.tzname()}." if self.config.timezone else ""
        return f"{facts} Usual hours: {schedule.usual}.{place}"


def _asked_day(text: str, now: datetime, language: str) -> Date:
    today = now.date()
    try:
        day = read_date(text, now, language=language)
    except ValueError as error:
        raise ToolError(f"The date {error}.") from None
    if abs(day.year - today.year) > _YEARS_EITHER_WAY:
        raise ToolError(f"The date must be within {_YEARS_EITHER_WAY} years of today, {today}.")
    return day
