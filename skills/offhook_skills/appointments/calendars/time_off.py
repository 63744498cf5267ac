"""This module tells from an all-day event's title whether its owner is away.

Calendar apps mark a new all-day event as free, and few people change that for their own days off.
"""

import re

# The title must begin with these words, since "Kick off" and "Mum's vacation" are no time off.
_TIME_OFF = re.compile(
    r"\W*(?:(?:on|my) )?(?:vacation|holidays?|away|off|(?:days?|time|week) off|off (?:work|sick)"
    r"|out of (?:the )?(?:office|town)|ooo|pto|(?:(?:annual|sick|\w+al|\w+nity) )?leave|sick"
    r"|closed|not working)(?: days?)?(?:\W*| (?:in|to|until) .*|(?: -|:| \().*)",
    re.IGNORECASE,
)
_LONGEST_TITLE = 200


def means_time_off(title: str | None) -> bool:
    return _TIME_OFF.fullmatch(" ".join((title or "")[:_LONGEST_TITLE].split())) is not None
