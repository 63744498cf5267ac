"""This module recalls an earlier call's summary, when the platform continues its conversation."""

import re
from functools import partial

import msgspec

from offhook.config.agent import AgentConfig
from offhook.protocol.expansion import defuse
from offhook.protocol.report import Report
from offhook.protocol.requests import Parties
from offhook.store import reports
from offhook.store.calls import CallUpdate, read_parties
from offhook.store.database import Database

_EXPANSION = re.compile(r"[$%]\{(.*?)\}")


async def earlier_summary(
    database: Database,
    config: AgentConfig,
    seen: CallUpdate,
    conversation: str,
    any_conversation: bool,
) -> str:
    if not (any_conversation or await is_own_conversation(database, config, seen, conversation)):
        return ""
    query = partial(
        reports.latest_in_conversation, agent=seen.call.agent, conversation_id=conversation
    )
    stored = (msgspec.json.decode(encoded, type=Report) for encoded in await database.read(query))
    return defuse(next(filter(None, (r.conversation_summary or r.summary for r in stored)), ""))


async def is_own_conversation(
    database: Database, config: AgentConfig, seen: CallUpdate, conversation: str
) -> bool:
    """Say whether the conversation is this call's: the one that its document would have named."""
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
