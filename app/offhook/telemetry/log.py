"""This is the log, on standard error. It is readable on a terminal, and JSON anywhere else."""

import logging
import sys
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from offhook.telemetry.card_numbers import mask_numbers, without_numbers
from offhook.telemetry.log_writer import LogWriter
from offhook.telemetry.redaction import map_strings, scrub, scrub_json, scrub_json_lines

Level = Literal["debug", "info", "warning", "error"]
Format = Literal["auto", "json", "text"]

_RANKS = {"debug": 0, "info": 1, "warning": 2, "error": 3, "exception": 3, "critical": 3}


def _report_dropped(count: int) -> None:
    log.warning("log lines were dropped, since nothing read standard error", lines=count)


class _Output:
    """This is both the last processor and the sink, so that no line can skip redaction."""

    def __init__(self) -> None:
        self._writer = LogWriter(_report_dropped)
        self.choose("info", "auto")

    def choose(self, level: Level, format: Format) -> None:
        terminal = sys.stderr.isatty()
        readable = format == "text" or (format == "auto" and terminal)
        self._least = _RANKS[level]
        self._console = structlog.dev.ConsoleRenderer(colors=terminal) if readable else None

    def render(self, _logger: object, level: str, event: EventDict) -> str:
        if _RANKS[level] < self._least:
            raise structlog.DropEvent
        if error := event.pop("exc_info", None):
            # A plain traceback: the richer renderers print local variables.
            cause = error if isinstance(error, BaseException) else sys.exception()
            event["exception"] = "".join(traceback.format_exception(cause))
        event["level"] = level
        event["timestamp"] = datetime.now(UTC)
        if self._console is None:
            return without_numbers(scrub_json(event))
        event["timestamp"] = event["timestamp"].astimezone().strftime("%H:%M:%S")
        return scrub(self._console(None, level, map_strings(event, mask_numbers)))

    def write_each(self, event: str, lines: Sequence[msgspec.Struct]) -> None:
        if not lines or self._least > _RANKS["info"]:
            return
        if self._console:
            for line in lines:
                log.info(event, **msgspec.to_builtins(line))
            return
        common = {"event": event, "level": "info", "timestamp": datetime.now(UTC)}
        opening = msgspec.json.encode(common).decode()[:-1] + ","
        # Each line is one object, so its own brace gives way to the opening that all share.
        self.write(opening + scrub_json_lines(lines)[1:].replace("\n{", f"\n{opening}"))

    def write(self, line: str) -> None:
        self._writer.write(line + "\n")

    debug = info = warning = error = exception = critical = write


_output = _Output()

# Offhook's own logger needs no global set-up, so a host application keeps its configuration.
log: FilteringBoundLogger = structlog.wrap_logger(
    _output,
    processors=[_output.render],
    wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG),
).bind()


log_each = _output.write_each
"""Log many lines of one event at the info level, for the price of one write."""


class _LibraryHandler(logging.Handler):
    """This passes other libraries' records to Offhook's log, which masks them."""

    def emit(self, record: logging.LogRecord) -> None:
        details: dict[str, Any] = {"logger": record.name}
        if record.exc_info:
            details["exc_info"] = record.exc_info[1]
        level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
        log.log(level, record.getMessage().strip(), **details)


def configure_logging(level: Level = "info", format: Format = "auto") -> None:
    """Take over the process's logging, so that libraries and drop-ins are redacted too."""
    _output.choose(level, format)
    structlog.configure(processors=[_output.render], logger_factory=lambda *_: _output)
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.INFO, force=True)
    logging.captureWarnings(True)
    # At INFO these narrate every request, and HTTP clients include the query string.
    for chatty in ("uvicorn", "httpx", "httpx2", "mcp", "google_genai"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
