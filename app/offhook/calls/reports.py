"""This module masks and keeps the end-of-call report, and queues the jobs that pass it on."""

import hashlib
import re
import zlib
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from offhook.calls.conversations import is_own_conversation
from offhook.calls.events import call_completed
from offhook.config.agent import AgentConfig
from offhook.config.outcomes import read_outcomes
from offhook.dispatch.receipts import without_receipts
from offhook.loading.agent import Agent
from offhook.protocol.large_bodies import off_loop_if_large
from offhook.protocol.report import Report, read_report, text_at
from offhook.store import inbox, jobs, ledger, reports
from offhook.store.calls import CallUpdate, note_calls, read_parties, read_state_and_private
from offhook.store.database import CallKey, StoreUnavailable
from offhook.store.drivers import Connection
from offhook.store.journal import FLUSH_SECONDS
from offhook.store.masking import keep_private_if_stored, mask_report
from offhook.store.store import Store
from offhook.store.summaries import split_summary
from offhook.telemetry.card_details import Utterance
from offhook.telemetry.card_numbers import find_numbers, may_have_digits, with_card_details
from offhook.telemetry.private_values import MASK, PrivateValues
from offhook.telemetry.redaction import scrub_json

SETTLING_SECONDS = 5 * FLUSH_SECONDS
"""A delivery waits this long, for every replica to have recorded the call's last tools."""

_LEAD_IN = re.compile(r"^(?:(?:and|then|next|okay|ok|um|uh|it's|is)\b[ ,.]*)+", re.IGNORECASE)


async def keep_report(
    store: Store,
    agent: Agent,
    seen: CallUpdate,
    body: dict[str, Any],
    any_conversation: bool,
    size: int = 0,
) -> None:
    """Return only once the report and the jobs that pass it on are committed together.

    `size` is the length of the body as it arrived. SignalWire may never resend a report that was
    refused, so after a `StoreUnavailable` it is also held until the database is back.
    """
    keep = partial(_keep_report, store, agent, seen, body, any_conversation, size)
    try:
        await keep()
    except StoreUnavailable:
        store.held.hold((seen.call, text_at(body, "ai_session_id"), size), keep, size)
        raise


async def _keep_report(
    store: Store,
    agent: Agent,
    seen: CallUpdate,
    body: dict[str, Any],
    any_conversation: bool,
    size: int,
) -> None:
    database, call = store.database, seen.call
    report = await off_loop_if_large(size, read_report, body)
    if not (
        any_conversation
        or await is_own_conversation(database, agent.config, seen, report.conversation_id)
    ):
        report = replace(report, conversation_id="")
    _, private = await database.read(partial(read_state_and_private, call=call))
    numbers = await off_loop_if_large(size, _numbers_said, report, body)
    private.add(values=numbers)
    report, original = await off_loop_if_large(size, _masked, report, body, private)
    # Only its content tells a second report that names no session from a resend of the first.
    if not report.session_id:
        first = await database.read(partial(reports.unnamed_report, call=call))
        if first not in (None, original):
            report = replace(report, session_id=hashlib.sha256(original).hexdigest()[:32])
    report, outcomes = _with_outcomes_apart(report, agent.config, report.started_at or seen.at)
    encoded = msgspec.json.encode(report).decode()
    compressed = await off_loop_if_large(size, zlib.compress, original, 1)
    parties = seen.parties if seen.parties.dialled else report.parties
    version = store.journal.config_version(call)
    update = CallUpdate(call, seen.at, parties, report.caller_name, version)
    event = call_completed(call, report.session_id)
    new_jobs = agent.subscriptions.jobs_for(event, agent.clock() + SETTLING_SECONDS)

    def keep(sql: Connection) -> None:
        note_calls(sql, [update])
        if numbers:
            keep_private_if_stored(sql, call, numbers)
        if reports.add_report(sql, call, report, encoded, compressed, outcomes):
            jobs.add(sql, new_jobs)
            _flag_problems(sql, call, report)
            _keep_voicemail(sql, call, report.voicemail_url)

    await database.write(keep, call)
    if new_jobs:
        store.jobs_added.set()


def _masked(report: Report, body: dict[str, Any], private: PrivateValues) -> tuple[Report, bytes]:
    """Return the report, and the body that it came in, without anything that must not be kept."""
    private.add_credentials([report.global_data, body.get("SWMLVars")])
    report = replace(report, global_data=without_receipts(report.global_data))
    if private:
        report, body = mask_report(report, private), private.in_conversation().mask(body)
    return msgspec.json.decode(scrub_json(report), type=Report), scrub_json(body).encode()


def _with_outcomes_apart(
    report: Report, config: AgentConfig, started_at: float
) -> tuple[Report, dict[str, Any]]:
    """Take the outcomes out of the summary, so that an unfit one shows nowhere on the record."""
    if not config.outcomes:
        return report, {}
    prose, found = split_summary(report.summary)
    data = (report.summary_data or {}) | (found or {})
    if "outcomes" not in config.outcomes and isinstance(data.get("outcomes"), dict):
        data |= data.pop("outcomes")
    answers = {name: data.pop(name) for name in config.outcomes if name in data}
    outcomes = read_outcomes(
        config.outcomes,
        {name: answer for name, answer in answers.items() if answer != MASK},
        config.country,
        partial(datetime.fromtimestamp, started_at, ZoneInfo(config.timezone)),
    )
    summary = "\n".join(filter(None, [prose, msgspec.json.encode(data).decode() * bool(data)]))
    return replace(report, summary=summary, summary_data=data or None), outcomes


def _numbers_said(report: Report, body: dict[str, Any]) -> list[str]:
    """Find cards' details and social security numbers, also those that took several turns."""
    turns = [(turn.speaker, turn.text.replace("\n", " ")) for turn in report.transcript]
    # Between two parts of a number, the agent may say "go on" and the caller "then".
    callers = "\n".join(_LEAD_IN.sub("", text) for speaker, text in turns if speaker == "caller")
    rest = [report.summary, report.conversation_summary, str(report.global_data)]
    rest += sorted(_logged_texts(body) - {text for _, text in turns})
    everything = " | ".join([*(text for _, text in turns), *rest])
    numbers = find_numbers(callers, everything) + find_numbers(everything)
    passages = [Utterance(text, speaker == "caller") for speaker, text in turns]
    return with_card_details(numbers, [*passages, *map(Utterance, rest)])


def _logged_texts(body: dict[str, Any]) -> set[str]:
    """Return the texts in the platform's logs.

    The platform's logs have more than the transcript: tools' words, and turns that it merged.
    """
    logs = (body.get(name) for name in ("call_log", "raw_call_log", "swaig_log"))
    entries = (entry for log in logs if type(log) is list for entry in log if type(entry) is dict)
    texts = {
        text_at(one, "content", "command_arg") for one in entries if one.get("role") != "system"
    }
    return {text for text in texts if may_have_digits(text)}


def _flag_problems(sql: Connection, call: CallKey, report: Report) -> None:
    for problem in report.problems:
        id = inbox.item_id(call.agent, "", f"{call.call_id} {problem}")
        inbox.add(sql, inbox.NewItem(id, call.agent, call.call_id, inbox.PLATFORM_PROBLEM, problem))
    if report.ended_at:
        ledger.flag_failures_after(sql, call, report.ended_at)


def _keep_voicemail(sql: Connection, call: CallKey, url: str) -> None:
    """Put a call's voicemail in the inbox.

    A callback should have put the recording in the inbox, but that may never come.
    """
    if not url.startswith(("https://", "http://")):
        return
    search = inbox.InboxSearch([call.agent], call.call_id, resolved=None)
    items, _ = inbox.list_items(sql, search)
    if not any(item.kind == "voicemail" and "recording_url" in item.details for item in items):
        parties = read_parties(sql, call)
        item = inbox.NewItem(
            inbox.item_id(call.agent, "", f"{call.call_id} voicemail"),
            call.agent,
            call.call_id,
            "voicemail",
            "A voicemail was left.",
            msgspec.json.encode({"recording_url": url}).decode(),
            parties.other_party,
        )
        inbox.add(sql, item)
