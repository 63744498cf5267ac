"""This module defines how one call begins: its greeting, its prompt and its document."""

from collections.abc import Callable
from typing import Any

import msgspec

from offhook.loading.document import Document, OperatorWords
from offhook.protocol import script
from offhook.telemetry.redaction import display_json

# Nothing answers before this, so the call is not billed.
_DECLINE = msgspec.json.encode(script.document([{"hangup": {"reason": "decline"}}]))


class Opening(msgspec.Struct):
    """This is how one call begins, for the fetch, `offhook render` and the simulator alike."""

    _document: Document
    _words: OperatorWords
    briefing: str = ""
    """This is what the skills add to the prompt, before it is masked and defused."""
    turned_away: str = ""
    """This is why a skill refused the call, if one did. Such a call is never answered."""
    edit: Callable[[Any], Any] | None = None
    """This changes the decoded document for this call alone."""

    @property
    def greeting(self) -> str:
        return "" if self.turned_away else self._document.greeting(self._words)

    @property
    def prompt(self) -> str:
        """This is the whole prompt as Markdown. The platform's `${...}` is still in it."""
        return "" if self.turned_away else self._document.markdown(self._words, self.briefing)

    def document(self, webhooks: bytes) -> bytes:
        """Return the SWML for a base URL that holds nothing which JSON would escape."""
        if self.turned_away:
            return _DECLINE
        document = self._document.render(webhooks, self.briefing, self._words)
        return (
            msgspec.json.encode(self.edit(msgspec.json.decode(document))) if self.edit else document
        )

    def for_display(self, base: str) -> str:
        """Return the SWML as indented JSON, with every credential taken out."""
        return display_json(msgspec.json.decode(self.document(base.encode())))
