"""This module defines what a skill can say about a call before it is answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Briefing:
    """This is what a skill's `briefing` method returns when it has more to give than text."""

    text: str = ""
    """This is added to the call's prompt."""
    caller: Mapping[str, Any] = field(default_factory=dict)
    """The greeting and the prompt read these values as `caller`."""
    turn_away: str = ""
    """With a reason here, the call is declined and never answered. Its record shows the reason."""

    def __post_init__(self) -> None:
        # Raised here, a skill's mistake costs only its own briefing.
        is_text = isinstance(self.text, str) and isinstance(self.turn_away, str)
        if not (is_text and isinstance(self.caller, Mapping)):
            raise TypeError("a Briefing's text and turn_away are text, and its caller is a mapping")
