"""This module says what is wrong with a config, and where."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from offhook.telemetry.redaction import scrub


@dataclass(frozen=True, order=True)
class Problem:
    """This is one error or warning, with its place in a file."""

    file: str
    line: int
    """This is zero when no one line is at fault."""
    message: str
    is_warning: bool = False

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return scrub(f"{place}: {'warning: ' if self.is_warning else ''}{self.message}")

    @classmethod
    def in_code(cls, error: BaseException, under: Path, doing: str) -> "Problem | None":
        """Blame the last line that the exception passed in this file or folder, if any."""
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        cause = str(error)
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
            cause = error.msg
        for file, line in reversed(places):
            if Path(file).is_relative_to(under):
                return cls(
                    shown(Path(file)), line or 0, f"{doing}: {type(error).__name__}: {cause}"
                )
        return None


class ConfigError(Exception):
    """This means that the config cannot be used.

    `problems` holds all that was found, warnings included.
    """

    def __init__(self, problems: Iterable[Problem]) -> None:
        # A refused edit's secrets are forgotten, so its problems are masked while they are known.
        self.problems = sorted({replace(one, message=scrub(one.message)) for one in problems})
        super().__init__("\n".join(map(str, self.problems)))


def shown(path: Path) -> str:
    """Return a path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
