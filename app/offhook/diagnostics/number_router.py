"""This module finds and points a project's phone numbers, and words each failure with its fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from offhook.diagnostics.account import WHERE_CREDENTIALS_ARE, require_credentials
from offhook.diagnostics.findings import SetupError
from offhook.outbound.client import HttpClient
from offhook.signalwire.errors import SignalWireError
from offhook.signalwire.resources import SWML_HANDLER, OwnedNumber
from offhook.skill.signalwire_account import SignalWireAccount

_AGAIN = "Run this again; it shows where the number points."
_FIXES = {
    401: "Check SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN, and that the token has the Numbers "
    f"scope. {WHERE_CREDENTIALS_ARE}",
    403: "Give the API token the Numbers scope.",
    404: "Check SIGNALWIRE_SPACE.",
    422: "Correct what it names.",
}
_FIX_FOR_TEXTS = (
    "Check the API token's scopes. Or pass --no-texts, and in the dashboard send the number's texts"
    " to the URL that `offhook url` prints, with /sms at its end."
)


class NumberRouter:
    """This finds and points a project's phone numbers. A failure raises `SetupError`."""

    def __init__(self, account: SignalWireAccount) -> None:
        require_credentials(account)
        self._http = HttpClient()
        self._client = account.client(self._http)

    async def aclose(self) -> None:
        await self._http.close()

    async def find(self, number: str) -> OwnedNumber:
        with self._explained():
            if found := await self._client.find_number(number):
                return found
        raise SetupError(
            f"This SignalWire project has no number {number}.",
            "Check the number, its country code and SIGNALWIRE_PROJECT_ID, or buy one under Phone "
            "Numbers in the dashboard.",
        )

    async def point(self, number: OwnedNumber, url: str) -> None:
        with self._explained():
            changed = await self._client.route_calls(number.id, url)
        if changed.call_handler != SWML_HANDLER:
            raise SetupError(
                f"SignalWire took the change, but {number.number} goes to {changed.destination}.",
                "In the dashboard, set the number to the URL that `offhook url` prints.",
            )

    async def url_for_texts(self, number: OwnedNumber) -> str | None:
        with self._explained(_FIX_FOR_TEXTS):
            return await self._client.url_for_texts(number)

    async def point_texts(self, number: OwnedNumber, url: str) -> None:
        with self._explained(_FIX_FOR_TEXTS):
            await self._client.route_texts(number, url)

    @contextmanager
    def _explained(self, fix_for_refusal: str = "") -> Iterator[None]:
        space = self._client.space_url
        try:
            yield
        except SignalWireError as error:
            if error.status is None:
                fix = _AGAIN if error.uncertain else "Check SIGNALWIRE_SPACE and the network."
                raise SetupError(f"{space}: {error}", fix) from None
            if error.status < 400:
                raise SetupError(
                    f"{space} does not answer as SignalWire does.", _FIXES[404]
                ) from None
            if error.status not in _FIXES:
                raise SetupError(error.cause, f"Wait a minute. {_AGAIN}") from None
            raise SetupError(error.cause, fix_for_refusal or _FIXES[error.status]) from None
