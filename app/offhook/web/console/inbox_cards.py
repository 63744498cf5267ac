"""This module turns an inbox item of any kind into the card that staff read."""

import re
from dataclasses import dataclass
from typing import Any

from offhook.calls.desk import Desk
from offhook.store import inbox
from offhook.store.database import CallKey
from offhook.store.inbox import InboxItem
from offhook.store.job_states import JobState
from offhook.store.record_types import Listing
from offhook.web.console import call_wording
from offhook.web.console.wording import (
    as_words,
    facts,
    is_phone_number,
    is_web_address,
    with_spaced_numbers,
)

# Each of Offhook's own kinds has a label and a word of advice. Any other is named by its kind.
_TROUBLES = {
    inbox.UNKNOWN_WRITE: (
        "Needs checking",
        "It was not tried a second time. See whether it is there, and do it by hand if it is not.",
    ),
    inbox.UNHEARD_FAILURE: ("Caller not told", "The caller may believe that it was done."),
    inbox.PLATFORM_PROBLEM: ("Needs checking", ""),
    inbox.FAILED_DELIVERY: ("Not passed on", ""),
    inbox.FAILED_JOB: ("Not done", ""),
}
_ALARMING = re.compile("fail|unknown|problem|undelivered")
_PROGRAM_NAME = re.compile(r"(?<=^The task )(\S+) of \S+|(?<=^The event )(\S+)")
# These details have places of their own on the card.
_PLACED = ("name", "message", "callback", "urgent", "recording_url", "error")


@dataclass(frozen=True)
class InboxCard:
    """This is an item together with its call and its job, if it has them."""

    item: InboxItem
    call: Listing | None
    job: JobState | None

    @property
    def label(self) -> str:
        kind = self.item.kind
        return _TROUBLES[kind][0] if kind in _TROUBLES else as_words(kind)

    @property
    def advice(self) -> str:
        return _TROUBLES.get(self.item.kind, ("", ""))[1]

    @property
    def tone(self) -> str:
        return "warn" if _ALARMING.search(self.item.kind) else "live"

    @property
    def title(self) -> str:
        """This is the title as staff read it.

        Numbers are spaced, and the names of tools, tasks and events become words.
        """
        title = with_spaced_numbers(self.item.title)
        if tool := self._tool:
            return re.sub(
                rf"(?<= ){re.escape(tool)}(?= went| failed)", f"“{as_words(tool)}”", title
            )
        return _PROGRAM_NAME.sub(lambda found: f"“{as_words(found[1] or found[2])}”", title)

    @property
    def name(self) -> str:
        return self._text("name") or (call_wording.person_name(self.call) if self.call else "")

    @property
    def number(self) -> str:
        """This is the number to ring: the one that the caller left, or else their own."""
        own = self.call.other_party if self.call else ""
        return next(filter(is_phone_number, (self._text("callback"), self.item.person, own)), "")

    @property
    def message(self) -> str:
        return self._text("message")

    @property
    def recording(self) -> str:
        return self._text("recording_url")

    @property
    def attachments(self) -> list[str]:
        given = self.item.details.get("attachments")
        return given if isinstance(given, list) and all(map(is_web_address, given)) else []

    @property
    def is_urgent(self) -> bool:
        return self.item.details.get("urgent") is True

    @property
    def error(self) -> str:
        error = self.job.error if self.job else self._text("error")
        return error and call_wording.cause(error)

    @property
    def facts(self) -> list[tuple[str, Any]]:
        """These are the details that have no place of their own, or do not fit it."""
        details = self.item.details
        if self._tool:
            given = details.get("arguments")
            return facts(given if isinstance(given, dict) else {})
        placed = {key for key in _PLACED if isinstance(details.get(key), str | bool)}
        if self.attachments:
            placed.add("attachments")
        if self._text("callback") != self.number:
            placed.discard("callback")
        return facts({key: value for key, value in details.items() if key not in placed})

    @property
    def _tool(self) -> str:
        return self._text("tool") if self.item.kind in _TROUBLES else ""

    def _text(self, key: str) -> str:
        value = self.item.details.get(key)
        return value if isinstance(value, str) else ""


async def cards_of(desk: Desk, items: list[InboxItem]) -> list[InboxCard]:
    calls, jobs = await desk.calls_and_jobs_of(items)
    return [
        InboxCard(item, calls.get(CallKey(item.call_id, item.agent)), jobs.get(item.job_id))
        for item in items
    ]
