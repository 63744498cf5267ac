"""Keeps the end-of-call report, and recalls it when the conversation continues."""

import re
import zlib
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from offhook.config.agent import AgentConfig
from offhook.dispatch.idempotency import without_receipts
from offhook.protocol.expansion import defuse
from offhook.protocol.report import Report, read_report
from offhook.protocol.requests import Parties
from offhook.store import outbox, reports
from offhook.store.calls import CallUpdate, note_calls, read_parties
from offhook.store.database import Database
from offhook.store.drivers import Connection
from offhook.store.journal import FLUSH_SECONDS
from offhook.telemetry.redaction import scrub_json

SETTLING_SECONDS = 5 * FLUSH_SECONDS
"""A delivery waits this long, for every replica to have recorded the call's last tools."""

_EXPANSION = re.compile(r"[$%]\{(.*?)\}")


def targets(config: AgentConfig) -> list[outbox.Target]:
    return [outbox.Target(one.kind, key, one.label) for key, one in config.destinations.items()]


async def keep_report(
    database: Database,
    config: AgentConfig,
    seen: CallUpdate,
    body: dict[str, Any],
    any_conversation: bool,
) -> None:
    """Return only once the report and its deliveries are committed together."""
    report = read_report(body)
    if not (any_conversation or await _owns(database, config, seen, report.conversation_id)):
        report = replace(report, conversation_id="")
    encoded = scrub_json(replace(report, global_data=without_receipts(report.global_data)))
    report = msgspec.json.decode(encoded, type=Report)
    original = zlib.compress(scrub_json(body).encode(), 1)
    parties = seen.parties if seen.parties.dialled else report.parties

    def keep(sql: Connection) -> None:
        note_calls(sql, [CallUpdate(seen.call, seen.at, parties, report.caller_name)])
        if reports.add_report(sql, seen.call, report, encoded, original):
            outbox.enqueue(sql, seen.call, report.session_id, targets(config), SETTLING_SECONDS)

    await database.write(keep, seen.call)


async def earlier_summary(
    database: Database,
    config: AgentConfig,
    seen: CallUpdate,
    conversation: str,
    any_conversation: bool,
) -> str:
    if not (any_conversation or await _owns(database, config, seen, conversation)):
        return ""
    query = partial(
        reports.latest_in_conversation, agent=seen.call.agent, conversation_id=conversation
    )
    stored = (msgspec.json.decode(encoded, type=Report) for encoded in await database.read(query))
    return defuse(next(filter(None, (r.conversation_summary or r.summary for r in stored)), ""))


async def _owns(
    database: Database, config: AgentConfig, seen: CallUpdate, conversation: str
) -> bool:
    """Whether the conversation is this call's: the one that its document would have named."""
    configured = str(config.ai_params.get("conversation_id", ""))
    if not (configured and conversation) or conversation == seen.call.call_id:
        return conversation == seen.call.call_id
    parties = seen.parties
    if not parties.dialled:
        parties = await database.read(partial(read_parties, call=seen.call))
    known = _variables(seen.call.call_id, parties)
    # Odd pieces are expansions. One that only the platform can evaluate may be anything.
    pattern = "".join(
        (re.escape(known[piece]) if known.get(piece) else ".*") if index % 2 else re.escape(piece)
        for index, piece in enumerate(_EXPANSION.split(configured))
    )
    return re.fullmatch(pattern, conversation) is not None


def _variables(call_id: str, parties: Parties) -> dict[str, str]:
    return {
        "call.call_id": call_id,
        **dict.fromkeys(("call.from", "call.from_number"), parties.caller),
        **dict.fromkeys(("call.to", "call.to_number"), parties.dialled),
    }
