"""This module runs writes: each at most once, and to its end whatever becomes of the request.

A write is first claimed in the ledger. Then it runs, or is answered from an earlier one. Its
outcome is committed together with its state, its events and its entry on the record.
"""

import asyncio
import uuid
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import time
from typing import Any

from offhook.dispatch import digests
from offhook.dispatch.anomalies import AnomalyKind, AnomalyLog
from offhook.dispatch.effects import effect_of, essence_of
from offhook.dispatch.idempotency import Claim, Decision, Verdict, without_again
from offhook.dispatch.late_results import send_late_result
from offhook.dispatch.receipts import Receipts
from offhook.dispatch.recorder import Recorder
from offhook.dispatch.replies import APOLOGY, INTERRUPTED, NO_STORE, UNKNOWN, saying
from offhook.dispatch.request import NOTHING
from offhook.dispatch.settlement import Settlement
from offhook.dispatch.state_tracking import watch
from offhook.dispatch.tool_run import ToolRun
from offhook.dispatch.write_replies import IN_PROGRESS, reply_to, with_receipt
from offhook.signalwire.client import SignalWireClient
from offhook.skill.outcome import Outcome
from offhook.skill.tool import AGAIN
from offhook.store import ledger
from offhook.store.calls import CallUpdate, note_calls, read_state_and_private
from offhook.store.database import CallKey, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.store.ledger import UNRECORDED, Write
from offhook.store.store import Store
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.log import log
from offhook.telemetry.redaction import scrub_json

LONGEST_WRITE = 300.0
"""After this many seconds, a write that is still running is stopped with an unknown outcome."""

_LONGEST_POLL = 0.1


@dataclass
class _Progress:
    """This is what a write's task shares with the identical requests that wait for it."""

    key: Hashable
    has_receipts: bool
    began: float = field(default_factory=time)
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    waiting: int = 0
    is_heard: bool = False
    """The outcome is being stored as heard, so no request may now leave without it."""


class WriteRunner:
    """This answers every request for a write."""

    def __init__(
        self,
        store: Store,
        recorder: Recorder,
        signalwire: SignalWireClient | None,
        anomalies: AnomalyLog,
    ) -> None:
        self._store = store
        self._database = store.database
        self._recorder = recorder
        self._signalwire = signalwire
        self._anomalies = anomalies
        self._open: dict[Hashable, _Progress] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def answer(
        self, run: ToolRun, given: dict[str, Any], arguments: dict[str, Any]
    ) -> Outcome:
        """Return the write's outcome, or that it is in progress once the tool's deadline passes."""
        receipts = Receipts(run.call.global_data).all
        key = run.draft.call or object(), digests.given_digest(run.tool.name, given), receipts
        # A resend joins the task that runs here, so it is answered even if the database has gone.
        joined = self._open.get(key)
        progress = joined or self._start(run, given, arguments, _Progress(key, bool(receipts)))
        is_resend, began = bool(progress.waiting) or progress.outcome.done(), time()
        progress.waiting += 1
        try:
            await asyncio.wait([progress.outcome], timeout=run.tool.timeout)
            if progress.is_heard:
                await asyncio.wait([progress.outcome])
        finally:
            progress.waiting -= 1
        if not progress.outcome.done():
            return saying("in_progress", IN_PROGRESS)
        outcome = progress.outcome.result()
        if joined and outcome.status == "ok":
            outcome = Outcome("replayed", outcome.reply)
        if is_resend:
            self._recorder.record(run.draft.call, run.request, outcome, began, time() - began)
        return outcome

    def _start(
        self, run: ToolRun, given: dict[str, Any], arguments: dict[str, Any], progress: _Progress
    ) -> _Progress:
        self._open[progress.key] = progress
        task = asyncio.create_task(self._see_through(run, given, arguments, progress))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        run.agent.usage.hold_until(task)
        return progress

    def _stop_joining(self, progress: _Progress) -> None:
        """Leave it to the ledger to answer any further request like this one."""
        if self._open.get(progress.key) is progress:
            del self._open[progress.key]

    async def answer_resend(self, run: ToolRun, given: dict[str, Any]) -> Outcome | None:
        """Answer a resend whose arguments a reload has made invalid, if the request is one."""
        claim = _claim(run, given, None)
        with suppress(StoreUnavailable):
            related = await self._database.read(partial(ledger.read_related, write=claim.write))
            if verdict := claim.find_resend(related):
                return reply_to(claim.write, verdict)
        return None

    async def close(self, patience: float) -> None:
        """Let running writes finish. Any that cannot will show as needing a check."""
        if self._tasks:
            _, unfinished = await asyncio.wait(self._tasks, timeout=patience)
            for task in unfinished:
                task.cancel()

    async def _see_through(
        self, run: ToolRun, given: dict[str, Any], arguments: dict[str, Any], progress: _Progress
    ) -> None:
        try:
            if run.tool.effect and run.tool.uses_state:
                await run.draft.load()
            claim = _claim(run, given, arguments)
            decide = partial(_decide, run=run, claim=claim, progress=progress)
            verdict = await self._database.write(decide, claim.write.call)
            if call := run.draft.call:
                self._note_echo(call, verdict, progress.has_receipts)
            if verdict.decision in (Decision.RUN, Decision.RESUME):
                await self._perform(run, arguments, verdict.write, progress)
            else:
                await self._recall(run, claim, verdict, progress)
        except StoreUnavailable as error:
            log.error("write refused", tool=run.tool.name, call_id=run.call.id, cause=str(error))
            self._tell(run, progress, saying("refused", NO_STORE))
        except Exception:
            log.exception("tool crashed", agent=run.agent.id, tool=run.tool.name)
            has_run = bool(run.call.idempotency_key)  # Then an apology would invite a second try.
            told = saying("unknown", UNKNOWN) if has_run else saying("error", APOLOGY)
            self._tell(run, progress, told)
        finally:
            self._stop_joining(progress)

    def _note_echo(self, call: CallKey, verdict: Verdict, has_receipts: bool) -> None:
        """Note whether a request that follows an answered write has a receipt, as it should."""
        write = verdict.write
        if has_receipts:
            self._anomalies.echoing_agents.add(call.agent)
        elif not write.unheard and (write.position > 1 or write.status == "succeeded"):
            self._anomalies.note(AnomalyKind.NO_RECEIPT, call)

    async def _perform(
        self, run: ToolRun, arguments: dict[str, Any], write: Write, progress: _Progress
    ) -> None:
        heartbeat = asyncio.create_task(self._keep_alive(write))
        try:
            run.call.idempotency_key = write.id
            if run.tool.takes_call and not write.effect:
                run.call.global_data = watch(run.call.global_data)
            outcome = with_receipt(await run.handle(arguments, LONGEST_WRITE), write)
            progress.is_heard = bool(progress.waiting)
            settlement = Settlement(run, arguments, write, outcome, is_heard=progress.is_heard)
            settlement.entries = self._recorder.entries_for_commit(
                run.draft.call, run.request, outcome, progress.began, time() - progress.began
            )
            is_stored = await self._commit(settlement)
            # The effect is real even if the database missed it, so the model hears of it anyway.
            progress.outcome.set_result(outcome)
            while not is_stored:
                await asyncio.sleep(1)
                is_stored = await self._commit(settlement)
        finally:
            heartbeat.cancel()
        self._stop_joining(progress)
        if self._signalwire and run.draft.call and not progress.is_heard:
            await self._tell_late(self._signalwire, write, outcome)

    async def _commit(self, settlement: Settlement) -> bool:
        try:
            await self._database.write(settlement.save, settlement.write.call)
        except StoreUnavailable:
            return False
        if settlement.jobs:
            self._store.jobs_added.set()
        return True

    async def _keep_alive(self, write: Write) -> None:
        while True:
            await asyncio.sleep(ledger.LEASE_SECONDS / 5)
            beat = self._database.start_write(partial(ledger.keep_alive, write=write), write.call)
            beat.add_done_callback(asyncio.Future.exception)  # The next beat makes up for a fault.

    async def _tell_late(
        self, signalwire: SignalWireClient, write: Write, outcome: Outcome
    ) -> None:
        # A request that is waiting for the result collects it first.
        await asyncio.sleep(3 * _LONGEST_POLL)
        stored = await self._database.read(partial(ledger.read_again, write=write))
        has_left = await self._database.read(partial(ledger.has_caller_left, write=write))
        if (
            stored
            and stored.unheard
            and not has_left
            and await send_late_result(signalwire, write, outcome)
        ):
            await self._database.write(partial(ledger.mark_heard, write=stored), write.call)

    async def _recall(
        self, run: ToolRun, claim: Claim, verdict: Verdict, progress: _Progress
    ) -> None:
        """Answer from an earlier write, waiting for as long as any process is running it."""
        earlier, pause = verdict.write, 0.002
        while earlier.status == "running" and progress.waiting:
            await asyncio.sleep(pause := min(pause * 2, _LONGEST_POLL))
            with suppress(StoreUnavailable):
                now = await self._database.read(partial(ledger.read_again, write=earlier))
                earlier = now or earlier

        if not progress.waiting:
            return
        outcome = reply_to(claim.write, verdict._replace(write=earlier))
        if earlier.status == "unknown" and claim.can_resume(earlier):  # Its process has just died.
            outcome = saying("unknown", INTERRUPTED)
        if earlier.unheard:  # This collects a slow write's result, which has its entry already.
            progress.outcome.set_result(outcome)
            self._stop_joining(progress)
            await self._database.write(partial(ledger.mark_heard, write=earlier), earlier.call)
        else:
            self._tell(run, progress, outcome)

    def _tell(self, run: ToolRun, progress: _Progress, outcome: Outcome) -> None:
        if not progress.outcome.done():
            progress.outcome.set_result(outcome)
            seconds = time() - progress.began
            self._recorder.record(run.draft.call, run.request, outcome, progress.began, seconds)


def _claim(run: ToolRun, given: dict[str, Any], arguments: dict[str, Any] | None) -> Claim:
    """Describe the write that a request asks for. It has no `arguments` if they were refused."""
    tool, request = run.tool, run.request
    says_again = str(given.get(AGAIN)).lower() in ("true", "yes", "1")
    given = without_again(tool, given)
    effect = None if arguments is None else effect_of(run, arguments, run.call.global_data)
    asked = [tool.name, given if arguments is None else arguments]
    unrecorded = (request.call_id or str(uuid.uuid4())) + UNRECORDED, run.agent.id + UNRECORDED
    call = run.draft.call or CallKey(*unrecorded)
    write = Write(
        call_id=call.call_id,
        position=0,
        id=str(uuid.uuid4()),
        agent=call.agent,
        skill=tool.skill,
        tool=tool.name,
        arguments=without_numbers(scrub_json(asked[1])),
        given=digests.given_digest(tool.name, given),
        fingerprint=digests.digest(asked),
        effect="" if effect is None else digests.digest(effect),
        loose_effect=digests.loose_digest(asked if effect is None else essence_of(effect)),
    )
    return Claim(write, tool, request.global_data or NOTHING, says_again)


def _decide(sql: Connection, run: ToolRun, claim: Claim, progress: _Progress) -> Verdict:
    state: dict[str, Any] = {}
    if call := run.draft.call:
        note_calls(
            sql, [CallUpdate(call, progress.began, run.request.parties, run.request.caller_name)]
        )
        state, private = read_state_and_private(sql, call)
        # A write must send what its effect was worked out from, so a loaded draft is kept.
        if not run.draft.is_loaded:
            run.draft.start_from(state, private)
    verdict = claim.decide(sql, state)
    if progress.outcome.done():
        # It was refused meanwhile, and a claim would look like a write that ran.
        raise StoreUnavailable("the database answered too late")
    return verdict
