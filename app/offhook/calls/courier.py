"""Works through the outbox. Every worker runs one; leases keep them off each other's parcels."""

import asyncio
import uuid
from collections import Counter
from contextlib import suppress
from functools import partial
from time import time

from offhook.calls.reports import SETTLING_SECONDS
from offhook.calls.webhook import Undelivered, send
from offhook.loading.reloader import Reloader
from offhook.outbound.client import HttpClient
from offhook.store import outbox
from offhook.store.database import CallKey, Database, StoreUnavailable
from offhook.store.records import read_record
from offhook.telemetry import metrics
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub

POLL_SECONDS = 1.0
GIVE_UP_SECONDS = 3 * 86_400
LONGEST_PAUSE = 3_600
# An attempt ends inside its lease, so two senders never overlap.
ATTEMPT_SECONDS = outbox.LEASE_SECONDS - 5

_BATCH = 16
_AT_ONCE_PER_TARGET = 16


def pause_after(attempts: int) -> float:
    """2 seconds after the first attempt, then doubling up to an hour."""
    return float(min(2 ** min(attempts, 12), LONGEST_PAUSE))


class Courier:
    def __init__(self, database: Database, reloader: Reloader, http: HttpClient) -> None:
        self._database = database
        self._reloader = reloader
        self._http = http
        self._sending: dict[asyncio.Task[None], str] = {}
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Look at the outbox as soon as a delivery that was just queued is due."""
        asyncio.get_running_loop().call_later(SETTLING_SECONDS + 0.01, self._woken.set)

    async def run(self) -> None:
        try:
            while True:
                self._woken.clear()
                with suppress(StoreUnavailable):
                    while await self._take_some():
                        pass
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)
                await asyncio.sleep(0.02)  # Wake-ups come in bursts.
        finally:
            if self._sending:
                await asyncio.wait(self._sending, timeout=3)
            for task in self._sending:
                task.cancel()

    async def _take_some(self) -> bool:
        agents = [agent.id for agent in self._reloader.agents()]
        if not agents or not await self._database.read(outbox.any_due):
            return False
        # A receiver that hangs fills its own share, and holds up no other.
        loads = Counter(self._sending.values())
        busy = [target for target, count in loads.items() if count >= _AT_ONCE_PER_TARGET]
        lease, skip = uuid.uuid4().hex, self._database.driver.skip_locked
        ends = asyncio.get_running_loop().time() + ATTEMPT_SECONDS
        parcels = await self._database.write(
            lambda sql: outbox.take(sql, lease, agents, busy, _BATCH, skip)
        )
        for parcel in parcels:
            task = asyncio.create_task(self._deliver(parcel, lease, ends))
            self._sending[task] = parcel.target
            task.add_done_callback(self._sent)
        return len(parcels) == _BATCH

    def _sent(self, task: asyncio.Task[None]) -> None:
        del self._sending[task]
        self._woken.set()

    async def _deliver(self, parcel: outbox.Parcel, lease: str, ends: float) -> None:
        call = CallKey(parcel.call_id, parcel.agent)
        status: outbox.DeliveryStatus = "delivered"
        error = await self._attempt(parcel, call, ends)
        if error:
            status = "failed" if time() - parcel.queued_at > GIVE_UP_SECONDS else "pending"
            about = {"kind": parcel.kind, "attempt": parcel.attempts, **call._asdict()}
            log.warning("delivery failed", cause=error, will_retry=status == "pending", **about)
        metrics.deliveries.labels(parcel.agent, parcel.kind, "failed" if error else "ok").inc()
        due_at = time() + pause_after(parcel.attempts)
        with suppress(StoreUnavailable):  # Then the lease runs out, and it is sent again.
            await self._database.write(
                lambda sql: outbox.finish(sql, parcel.id, lease, status, due_at, error), call
            )

    async def _attempt(self, parcel: outbox.Parcel, call: CallKey, ends: float) -> str:
        """Send once, and return what went wrong, if anything."""
        host = self._reloader.serving(parcel.agent)
        configured = host.agent.config.destinations if host else {}
        if not host or parcel.target not in configured:
            return "This destination is no longer in the YAML. Replay sends to those that are."
        try:
            async with asyncio.timeout_at(ends):
                if record := await self._database.read(partial(read_record, call=call)):
                    await send(
                        configured[parcel.target], parcel, record, host.agent.config, self._http
                    )
        except TimeoutError:
            return f"No answer in {ATTEMPT_SECONDS:g} seconds."
        except (Undelivered, StoreUnavailable) as error:
            return scrub(str(error))[:500]
        except Exception as error:
            log.exception("delivery crashed", **call._asdict())
            return f"{type(error).__name__}; see the server's log."
        return ""
