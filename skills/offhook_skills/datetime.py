"""This skill tells the model the date and the time."""

import re
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from offhook import Call, Skill, ToolError, tool

_ALIASES = {
    "America/New_York": ("eastern", "et", "est", "edt"),
    "America/Chicago": ("central", "ct", "cst", "cdt"),
    "America/Denver": ("mountain", "mt", "mst", "mdt"),
    "America/Los_Angeles": ("pacific", "pt", "pst", "pdt"),
}


class Datetime(Skill):
    """Tells the date and time, in the agent's timezone or another."""

    tags = ("utility",)

    _briefed = -1.0, ""

    def briefing(self, call: Call) -> str | None:
        """Give the time that the call began. It is written once a minute, for all calls in it."""
        minute = self.agent.clock() // 60
        if minute != self._briefed[0]:
            self._briefed = minute, f"This call began at {_say(minute * 60, self.agent.timezone)}."
        return self._briefed[1]

    @tool
    async def get_datetime(self, timezone: str | None = None) -> str:
        """Get the exact time now, or the time in another timezone.

        Args:
            timezone: An IANA name such as Europe/Paris. Leave it out for local time.
        """
        zone = _find_zone(timezone) if timezone else self.agent.timezone
        return f"It is {_say(self.agent.clock(), zone)}."


def _say(timestamp: float, zone: ZoneInfo) -> str:
    now = datetime.fromtimestamp(timestamp, zone)
    place = zone.key if "GMT" in zone.key else zone.key.rpartition("/")[2].replace("_", " ")
    clock = f"{now.hour % 12 or 12}:{now:%M} {'AM' if now.hour < 12 else 'PM'}"
    return f"{clock} on {now:%A, %B} {now.day}, {now.year}, {place} time"


def _find_zone(asked: str) -> ZoneInfo:
    name = re.sub("( standard| daylight)?( time)?$", "", asked.strip().lower()).replace(" ", "_")
    if name not in _zones():
        raise ToolError(f'"{asked[:60]}" is not a timezone. Give an IANA name, like Europe/Paris.')
    return ZoneInfo(_zones()[name])


@cache
def _zones() -> dict[str, str]:
    """Index the timezones by full name, by city, and by American names such as Eastern."""
    names = sorted(available_timezones() - {"localtime", "Factory"})
    # By GMT+5 a person means the opposite of Etc/GMT+5, and by San Juan not the one in Argentina.
    cities = [name for name in names if "GMT" not in name and name.count("/") == 1]
    return {
        **{name.rpartition("/")[2].lower(): name for name in cities},
        **{name.lower(): name for name in names},
        **{alias: name for name, aliases in _ALIASES.items() for alias in aliases},
    }
