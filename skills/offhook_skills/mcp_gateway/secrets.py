"""This module keeps what a server was given out of what it says."""

import json
from collections.abc import Iterable, Iterator

from offhook import MASK, Filled, is_secret_name, keep_secret, redact
from offhook_skills.mcp_gateway.options import ServerOptions

_SHORTEST = 6  # Masking anything shorter would garble ordinary words and numbers.


class ServerSecrets:
    """This masks the values that one MCP server is given.

    A value whose name says that it is secret is masked everywhere.

    Any other is masked only in this server's own words: it may be a time zone or a folder, which
    the rest of the agent has every right to mention.
    """

    def __init__(self, server: ServerOptions) -> None:
        given = [*server.headers.items(), *server.env.items()]
        keep_secret(*(value for name, value in given if is_secret_name(name)))
        tokens = (value.strip().rpartition(" ")[2] for value in server.headers.values())
        from_variables = (p for _, v in given if isinstance(v, Filled) for p in v.parts[1::2])
        private = [*server.headers.values(), *tokens, *from_variables]
        self._in_replies = _spellings(private)
        self._in_logs = _spellings([*private, *server.env.values(), server.url or ""])

    def out_of_reply(self, text: str) -> str:
        return _masked(text, self._in_replies)

    def out_of_log(self, text: str) -> str:
        return _masked(text, self._in_logs)


def _spellings(values: Iterable[str]) -> list[str]:
    def each() -> Iterator[str]:
        for value in map(str.strip, values):
            # Standard error is read by the line, so a key of several lines is matched by its lines.
            yield from (value, json.dumps(value)[1:-1], *value.splitlines())

    return sorted({s for s in each() if len(s) >= _SHORTEST}, key=len, reverse=True)


def _masked(text: str, spellings: list[str]) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return redact(text)
