"""These are the outside services of the day, which fail at random until they are mended."""

import asyncio
import email
import email.policy
import logging
import random

import aiohttp
from aiohttp import web
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.fakes.http import FakeHttp, drop
from tests.fakes.signalwire_rest import FakeSignalWireRest
from tests.support.server import free_port

SLACK_PATH = "/services/T000/B000/planted-slack-path-51c7"
MAIL_PASSWORD = "planted-mail-password-9d04"

_FAILURE_RATE = 0.12
_ANSWER_SECONDS = 0.15
"""An answer comes this long after the work is done, so that crashes fall in between."""
_LOST_ANSWER = "lost answer"
_FORWARDED = ("Authorization", "Content-Type", "Depth", "ETag", "If-Match", "If-None-Match")


class Unreliable:
    """This makes a service refuse some requests, and carry out others but lose the answer."""

    refusals = ()

    def __init__(self, seed):
        super().__init__()
        self.is_mended = False
        self.failures = 0
        self._random = random.Random(seed)

    def next_failure(self):
        """Return one of the refusals, `_LOST_ANSWER`, or usually None."""
        if self.is_mended or self._random.random() >= _FAILURE_RATE:
            return None
        self.failures += 1
        return self._random.choice([*self.refusals, _LOST_ANSWER])


class UnreliableHttp(Unreliable):
    """This goes in front of a `FakeHttp`, and its refusals are statuses."""

    async def answer(self, request, seen):
        if (failure := self.next_failure()) in self.refusals:
            # A service's error may quote the request, credentials and all.
            quoted = f"{seen.path} {seen.headers.get('Authorization')}"
            return web.json_response({"error": f"Refused: {quoted}"}, status=failure)
        response = await super().answer(request, seen)
        await asyncio.sleep(_ANSWER_SECONDS)
        is_connected = request.transport is not None
        return await drop(request, seen) if failure and is_connected else response


class Recipient(FakeHttp):
    """This keeps the requests that it took, apart from those that it refused."""

    def __init__(self):
        super().__init__()
        self.taken = []

    async def answer(self, request, seen):
        self.taken.append(seen)
        return web.Response(text="ok")


class Gateway(FakeHttp):
    """This passes each request on to the server at `target`, which is on loopback too."""

    target = None

    async def answer(self, request, seen):
        parts = {"headers": _forwarded(seen.headers), "data": seen.body}
        async with aiohttp.request(seen.method, self.target + seen.raw_path, **parts) as reply:
            body, headers = await reply.read(), _forwarded(reply.headers)
            return web.Response(status=reply.status, body=body, headers=headers)


def _forwarded(headers):
    return {name: headers[name] for name in _FORWARDED if name in headers}


class UnreliableCrm(UnreliableHttp, Recipient):
    """This is a webhook's receiver. It refuses nothing for good, so it hears of every event."""

    refusals = (429, 500, 503)


class UnreliableSlack(UnreliableHttp, Recipient):
    """This is a channel's incoming webhook."""

    refusals = (404, 429, 503)


class UnreliableSignalWire(UnreliableHttp, FakeSignalWireRest):
    """This is the REST API that takes texts."""

    refusals = (422, 429, 500)


class UnreliableCalendars(UnreliableHttp, Gateway):
    """This is the way to a real CalDAV server."""

    refusals = (429, 500, 503)


class UnreliableMail(Unreliable):
    """This is a real SMTP server, which wants a password. Use it with `with`."""

    refusals = (421, 451, 554)

    def __init__(self, seed):
        super().__init__(seed)
        self.taken = []
        self.port = free_port()
        self._server = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            ready_timeout=30,
            server_hostname="mail.example.com",
            authenticator=self._log_in,
            auth_require_tls=False,
        )

    def __enter__(self):
        logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns of every login.
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def _log_in(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == MAIL_PASSWORD.encode(), handled=False)

    async def handle_DATA(self, server, session, envelope):
        if not session.authenticated:
            return "530 Log in first"
        if (failure := self.next_failure()) in self.refusals:
            return f"{failure} Refused for the login with {MAIL_PASSWORD}"
        self.taken.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        await asyncio.sleep(_ANSWER_SECONDS)
        if failure and server.transport:
            server.transport.abort()
        return "250 OK"
