"""What a check finds, always with what to do about it."""

from dataclasses import dataclass
from typing import Literal

from offhook.telemetry.redaction import scrub


class Fault(Exception):
    """Something that would fail a call or stops a command, and its fix."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return printable(f"{self.problem}\nFix: {self.fix}")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "FAIL"]
    check: str
    text: str
    fix: str = ""

    @classmethod
    def of(cls, check: str, fault: Fault) -> "Finding":
        return cls("FAIL", check, fault.problem, fault.fix)

    def __str__(self) -> str:
        text = f"{self.text}\nFix: {self.fix}" if self.fix else self.text
        return printable(f"{self.level:<5} {self.check}: {text}").replace("\n", "\n      ")


def printable(text: str) -> str:
    """Text with no secret in it, and nothing from a server that a terminal would obey."""
    return "".join(sign for sign in scrub(text) if sign.isprintable() or sign == "\n")
