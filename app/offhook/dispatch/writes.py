"""Runs writes: each at most once, and to its end whatever becomes of the request."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from offhook.dispatch.handler import NO_STORE
from offhook.dispatch.idempotency import Claim
from offhook.dispatch.replies import saying
from offhook.loading.agent import Agent
from offhook.skill.outcome import Outcome
from offhook.skill.state import Draft
from offhook.skill.tool import Tool
from offhook.store import writes as ledger
from offhook.store.calls import CallUpdate, note_calls
from offhook.store.database import CallKey, Database, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.telemetry.log import log

IN_PROGRESS = (
    "This is still in progress. Tell the caller so, then call this tool again with the same"
    " arguments to get the result. It will not be done twice."
)


@dataclass(frozen=True)
class Write:
    agent: Agent
    tool: Tool
    claim: Claim
    sighting: CallUpdate | None
    """None for a request that may touch no record or state."""
    draft: Draft
    run: Callable[[], Awaitable[Outcome]]
    ended_late: Callable[[Outcome], Awaitable[None]]
    """Told of an outcome that no request was waiting for."""


@dataclass
class _Flight:
    """A write's progress in this process. Identical requests wait on the same one."""

    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    waiting: int = 0


class Once:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._flights: dict[tuple[CallKey, str, str], _Flight] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def answer(self, write: Write) -> Outcome:
        key = write.claim.attempt.call, write.claim.attempt.fingerprint, write.claim.receipt_shown
        joined = key in self._flights
        flight = self._flights.setdefault(key, _Flight())
        if not joined:
            task = asyncio.create_task(self._fly(write, flight))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(lambda _: self._flights.pop(key))
            write.agent.usage.hold_until(task)
        flight.waiting += 1
        try:
            await asyncio.wait([flight.outcome], timeout=write.tool.timeout)
        finally:
            flight.waiting -= 1
        if not flight.outcome.done():
            return saying("in_progress", IN_PROGRESS)
        outcome = flight.outcome.result()
        if joined and outcome.status == "ok":
            outcome = Outcome("replayed", outcome.reply)
        return outcome

    async def close(self, patience: float) -> None:
        """Let running writes finish. Any that cannot will show as needing a check."""
        if self._tasks:
            _, unfinished = await asyncio.wait(self._tasks, timeout=patience)
            for task in unfinished:
                task.cancel()

    async def _fly(self, write: Write, flight: _Flight) -> None:
        call = write.claim.attempt.call
        try:
            verdict = await self._database.write(partial(_decide, write, flight), call)
        except StoreUnavailable as error:
            log.error("write refused", tool=write.tool.name, cause=str(error), **call._asdict())
            flight.outcome.set_result(saying("refused", NO_STORE))
            return
        if isinstance(verdict, ledger.Earlier):
            flight.outcome.set_result(await self._follow(write.claim, verdict, flight))
            return
        if write.sighting:
            write.draft.start_from(verdict)
        heartbeat = asyncio.create_task(self._keep_alive(write.claim.attempt))
        try:
            await self._perform(write, flight)
        finally:
            heartbeat.cancel()

    async def _perform(self, write: Write, flight: _Flight) -> None:
        outcome = write.claim.with_receipt(await write.run())
        settlement = write.claim.settlement(outcome, write.draft)

        async def settled() -> bool:
            with suppress(StoreUnavailable):
                await self._database.write(settlement, write.claim.attempt.call)
                return True
            return False

        done = await settled()
        # The effect is real even if the database missed it, so the model hears of it either way.
        flight.outcome.set_result(outcome)
        if not flight.waiting:
            await write.ended_late(outcome)
        while not done:
            await asyncio.sleep(1)
            done = await settled()

    async def _follow(self, claim: Claim, earlier: ledger.Earlier, flight: _Flight) -> Outcome:
        """Answer from an earlier attempt, waiting while another process runs it."""
        pause = 0.005
        while earlier.status == "running":
            await asyncio.sleep(pause := min(pause * 2, 0.25))
            if not flight.waiting:
                return saying("in_progress", IN_PROGRESS)
            with suppress(StoreUnavailable):
                now = await self._database.read(partial(ledger.read_earlier, attempt=claim.attempt))
                earlier = now or earlier
        return claim.recall(earlier)

    async def _keep_alive(self, attempt: ledger.Attempt) -> None:
        while True:
            await asyncio.sleep(ledger.LEASE_SECONDS / 5)
            self._database.start_write(partial(ledger.keep_alive, attempt=attempt), attempt.call)


def _decide(write: Write, flight: _Flight, sql: Connection) -> ledger.Earlier | dict[str, Any]:
    if write.sighting:
        note_calls(sql, [write.sighting])
    verdict = write.claim.decide(sql)
    if flight.outcome.done():  # Refused meanwhile: a claim now would look like a write that ran.
        raise StoreUnavailable("the database answered too late")
    return verdict
