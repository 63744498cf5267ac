"""This module notes a tool's HTTP exchanges for its call's record, so that a test can replay them.

Only the method, the path and the answer are kept. Credentials travel in the host, the query, the
headers, the request's body and codes in the path, and a replay needs none of those.
"""

import re
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import msgspec

from offhook.telemetry.private_values import PrivateValues

if TYPE_CHECKING:
    import httpx

MOST_EXCHANGES = 10
LARGEST_ANSWERS = 16 * 1024
"""One tool call keeps this many bytes of answers in all."""

# The address of a webhook, such as Slack's or Zapier's, has its only credential in the path.
_CODE_IN_A_PATH = re.compile(r"/(?=[^/]*[0-9A-Z])[^/]{6,}|/[^/]{24,}")


class ExchangeLog(list[dict[str, Any]]):
    """These are one tool call's exchanges. Each has the keys of a scenario's mock."""

    _room = LARGEST_ANSWERS

    def note(self, request: "httpx.Request", answer: "httpx.Response | str") -> None:
        """Add an exchange. In place of a response, `answer` can name the fault."""
        if len(self) >= MOST_EXCHANGES:
            return
        path = _CODE_IN_A_PATH.sub("/*", request.url.path[:300])
        exchange: dict[str, Any] = {"request": f"{request.method} {path}"}
        self.append(exchange)
        if isinstance(answer, str):
            exchange["fail"] = answer
            return
        exchange["status"] = answer.status_code
        if len(answer.content) > self._room:
            exchange["omitted_bytes"] = len(answer.content)
        elif answer.content:
            self._room -= len(answer.content)
            exchange |= _body(answer)


def _body(answer: "httpx.Response") -> dict[str, Any]:
    try:
        data = msgspec.json.decode(answer.content)
        credentials = PrivateValues()
        credentials.add_credentials(data)
        return {"json": credentials.mask(data) if credentials else data}
    except (ValueError, RecursionError):
        # Only in JSON can a credential be told by its name, so other text is kept only if short.
        is_plain = len(answer.content) <= 500 and not {*answer.text} & {*"=<{"}
        return {"text": answer.text} if is_plain else {"omitted_bytes": len(answer.content)}


exchange_log: ContextVar[ExchangeLog | None] = ContextVar("exchange_log", default=None)
"""While a live call's tool runs, the HTTP client adds to this."""
