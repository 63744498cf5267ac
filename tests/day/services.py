"""These are the outside services of the day, which fail at random until they are mended."""

import asyncio
import random

from aiohttp import web

from tests.fakes.http import FakeHttp, drop
from tests.fakes.signalwire_rest import FakeSignalWireRest

SLACK_PATH = "/services/T000/B000/planted-slack-path-51c7"

_FAILURE_RATE = 0.12
_ANSWER_SECONDS = 0.15
"""An answer comes this long after the work is done, so that crashes fall in between."""


class Unreliable:
    """This makes a fake refuse some requests, and carry out others but lose the answer."""

    refusals = ()

    def __init__(self, seed):
        super().__init__()
        self.is_mended = False
        self.failures = 0
        self._random = random.Random(seed)

    async def answer(self, request, seen):
        is_failing = not self.is_mended and self._random.random() < _FAILURE_RATE
        self.failures += is_failing
        if is_failing and (status := self._random.choice([*self.refusals, None])):
            # A service's error may quote the request, credentials and all.
            quoted = f"{seen.path} {seen.headers.get('Authorization')}"
            return web.json_response({"error": f"Refused: {quoted}"}, status=status)
        response = await super().answer(request, seen)
        await asyncio.sleep(_ANSWER_SECONDS)
        is_connected = request.transport is not None
        return await drop(request, seen) if is_failing and is_connected else response


class Recipient(FakeHttp):
    """This keeps the requests that it took, apart from those that it refused."""

    def __init__(self):
        super().__init__()
        self.taken = []

    async def answer(self, request, seen):
        self.taken.append(seen)
        return web.Response(text="ok")


class UnreliableCrm(Unreliable, Recipient):
    """This is a webhook's receiver. It refuses nothing for good, so it hears of every event."""

    refusals = (429, 500, 503)


class UnreliableSlack(Unreliable, Recipient):
    """This is a channel's incoming webhook."""

    refusals = (404, 429, 503)


class UnreliableSignalWire(Unreliable, FakeSignalWireRest):
    """This is the REST API that takes texts."""

    refusals = (422, 429, 500)
