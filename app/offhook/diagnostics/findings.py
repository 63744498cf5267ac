"""This module describes what a check finds, together with what to do about it."""

from dataclasses import dataclass
from typing import Literal

from offhook.phrases import printable
from offhook.telemetry.redaction import scrub


class SetupError(Exception):
    """This is something that would fail a call or that stops a command, with its fix."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return for_terminal(f"{self.problem}\nFix: {self.fix}")


@dataclass(frozen=True)
class Finding:
    """This is one line of the doctor's report. A note is something that it could not test."""

    level: Literal["ok", "note", "warn", "FAIL"]
    check: str
    text: str
    fix: str = ""

    @classmethod
    def of(cls, check: str, fault: SetupError) -> "Finding":
        return cls("FAIL", check, fault.problem, fault.fix)

    def __str__(self) -> str:
        text = f"{self.text}\nFix: {self.fix}" if self.fix else self.text
        return for_terminal(f"{self.level:<5} {self.check}: {text}").replace("\n", "\n      ")


def for_terminal(text: str) -> str:
    """Return the text without secrets, and without anything that a terminal would obey."""
    return printable(scrub(text))
