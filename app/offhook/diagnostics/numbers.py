"""A project's phone numbers, through SignalWire's REST API."""

import re
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from offhook.diagnostics.faults import Fault
from offhook.outbound.client import HttpClient, NoAnswer
from offhook.skill.signalwire_account import SignalWireAccount

T = TypeVar("T")

SWML_HANDLER = "relay_script"

_SECONDS = 20
_MOST_PAGES = 100
_DASHBOARD = "SignalWire's dashboard has them under API Credentials."
_FIXES = {
    401: "Check SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN, and that the token has the Numbers "
    f"scope. {_DASHBOARD}",
    403: "Give the API token the Numbers scope.",
    404: "Check SIGNALWIRE_SPACE.",
    422: "Correct what it names.",
}


class Number(msgspec.Struct):
    id: str
    number: str
    name: str | None = None
    call_handler: str | None = None
    call_relay_script_url: str | None = None
    call_request_url: str | None = None
    call_relay_topic: str | None = None
    calling_handler_resource_id: str | None = None

    @property
    def destination(self) -> str:
        """Where its calls go, fit to show. Another service's key may be in the URL's query."""
        if not self.call_handler:
            return "nothing"
        url = {SWML_HANDLER: self.call_relay_script_url, "laml_webhooks": self.call_request_url}
        topic = self.call_relay_topic if self.call_handler == "relay_topic" else None
        target = url.get(self.call_handler) or topic or self.calling_handler_resource_id or ""
        return f"{masked(target)} ({self.call_handler})".lstrip()


class _Links(msgspec.Struct):
    next: str | None = None


class _Page(msgspec.Struct):
    data: list[Number]
    links: _Links = msgspec.field(default_factory=_Links)


class _Error(msgspec.Struct):
    message: str | None = None
    detail: str | None = None


class _Errors(msgspec.Struct):
    errors: list[_Error]


def masked(url: str) -> str:
    """The URL without its login, which may hold an unescaped / or @, or its query."""
    address, mark, query = url.partition("?")
    if "@" in query:  # The ? may be in a password or the @ in a query, so any part may be secret.
        return re.sub(r"^(\w+://)?.*", r"\1...", address, count=1, flags=re.DOTALL)
    return re.sub(r"^(\w+://)?.*@", r"\1", address, flags=re.DOTALL) + (mark and "?...")


class Numbers:
    def __init__(self, account: SignalWireAccount) -> None:
        if not account.is_complete:
            raise Fault(
                "SignalWire's API credentials are not all set.",
                "Set SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN. "
                + _DASHBOARD,
            )
        self._account = account
        self._http = HttpClient()
        self._url = f"{account.space_url}/api/relay/rest/phone_numbers"

    async def aclose(self) -> None:
        await self._http.close()

    async def find(self, number: str) -> Number:
        query = f"filter_number={quote(number)}"
        for _ in range(_MOST_PAGES):
            page = await self._send("GET", f"?{query}", _Page)
            # The filter matches any number that contains this one.
            if found := next((entry for entry in page.data if entry.number == number), None):
                return found
            if not page.links.next:
                break
            # Only the query is taken, so that the token goes to no other host.
            query = urlsplit(page.links.next).query
        raise Fault(
            f"This SignalWire project has no number {number}.",
            "Check the number, its country code and SIGNALWIRE_PROJECT_ID, or buy one under Phone "
            "Numbers in the dashboard.",
        )

    async def point(self, number: Number, url: str) -> None:
        change = {"call_handler": SWML_HANDLER, "call_relay_script_url": url}
        changed = await self._send("PUT", f"/{quote(number.id, safe='')}", Number, change)
        if changed.call_handler != SWML_HANDLER:
            raise Fault(
                f"SignalWire took the change, but {number.number} goes to {changed.destination}.",
                "In the dashboard, set the number to the URL that `offhook url` prints.",
            )

    async def _send(self, method: str, path: str, shape: type[T], body: Any = None) -> T:
        headers = {"Authorization": self._account.authorization, "Accept": "application/json"}
        space = self._account.space_url
        again = "Run this again; it shows where the number points."
        try:
            reply = await self._http.send(
                method, self._url + path, headers=headers, json=body, timeout=_SECONDS
            )
        except NoAnswer as error:
            fix = again if error.uncertain else "Check SIGNALWIRE_SPACE and the network."
            raise Fault(f"{space}: {error}", fix) from None
        if reply.is_error:
            reason = _reason(reply.content) or reply.reason_phrase
            problem = f"SignalWire answered {reply.status_code}: {reason}"
            raise Fault(problem, _FIXES.get(reply.status_code, f"Wait a minute. {again}"))
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except ValueError:
            raise Fault(f"{space} does not answer as SignalWire does.", _FIXES[404]) from None


def _reason(body: bytes) -> str:
    try:
        errors = msgspec.json.decode(body, type=_Errors).errors
    except ValueError:
        return ""
    return " ".join(error.message or error.detail or "" for error in errors)[:500]
