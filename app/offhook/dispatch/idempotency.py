"""This module decides whether a request for a write is a new write.

Each write in the ledger has four digests:

- `given` stands for the tool and its arguments as the model gave them. It finds resends.
- `fingerprint` stands for the tool and its checked arguments.
- `effect` stands for what the write would send, if its tool can say. Without it, two writes are
  the same if their fingerprints are, and nothing that the earlier one read has changed.
- `loose_effect` is the effect's essence, or else the fingerprint, without letter case and spacing.

Offhook cannot know whether a later write undid an earlier one, or whether a small difference
matters, so there it asks the model.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import msgspec

from offhook.dispatch.digests import Reading, still_hold
from offhook.dispatch.receipts import Receipts, number_of, without_receipts
from offhook.skill.tool import AGAIN, Tool
from offhook.store import ledger
from offhook.store.drivers import Connection
from offhook.store.ledger import Write


class StoredResult(msgspec.Struct, omit_defaults=True):
    """This is what the ledger keeps of a write that has ended."""

    reply: dict[str, Any]
    readings: list[Reading] = []
    loose_readings: list[Reading] | None = None
    global_readings: list[Reading] = []
    """A change in these is only put to the model, since the write's own reply may have made it."""
    loose_effect_after: str = ""
    """This is the loose effect of a repeat, once the write's own changes have been made."""
    is_unconfirmed: bool = False
    """The tool raised no error, but what it asked for, such as a payment, may well have failed."""

    @classmethod
    def of(cls, write: Write) -> "StoredResult":
        return (
            msgspec.json.decode(write.result, type=cls) if write.result else cls({"response": ""})
        )


class Decision(Enum):
    """This is what Offhook does about a request."""

    RUN = auto()
    RESUME = auto()
    """The earlier write runs again under its own idempotency key."""
    RECALL = auto()
    """The request gets the earlier write's own outcome, once there is one."""
    ALREADY_DONE = auto()
    ASK = auto()


class Verdict(NamedTuple):
    """This is a decision, with the writes that it is about."""

    decision: Decision
    write: Write
    """This is the write to run, or else the earlier one that stands."""
    later: list[Write] = []
    is_near: bool = False
    """The earlier write is not quite the same as the one that is asked for."""


@dataclass(frozen=True)
class Claim:
    """This is one request's bid to run a write."""

    write: Write
    tool: Tool
    global_data: Mapping[str, Any]
    says_again: bool

    @property
    def receipts(self) -> Receipts:
        return Receipts(self.global_data)

    def decide(self, sql: Connection, state: dict[str, Any]) -> Verdict:
        """Judge the request. If it is to run, the ledger has it when this returns."""
        while True:
            related = ledger.read_related(sql, self.write)
            verdict = self.find_resend(related) or self._judge_repeat(sql, related, state)
            if verdict is None:
                write = self.write._replace(position=related[0].position + 1 if related else 1)
                if ledger.append(sql, write):
                    return Verdict(Decision.RUN, write)
            elif verdict.write.status != "unknown" or not self.can_resume(verdict.write):
                return verdict
            elif ledger.resume(sql, verdict.write):
                return Verdict(Decision.RESUME, verdict.write)

    def find_resend(self, related: list[Write]) -> Verdict | None:
        """Find the write that this very request began before, if its reply never arrived."""
        mine = self.write
        for earlier in related:
            is_same_request = earlier.given == mine.given or earlier.fingerprint == mine.fingerprint
            if not is_same_request or earlier.agent != mine.agent:
                continue
            if earlier.status != "failed" or earlier.unheard:
                is_known = self._has_receipt(earlier, related)
                return None if is_known else Verdict(Decision.RECALL, earlier)
        return None

    def _judge_repeat(
        self, sql: Connection, related: list[Write], state: dict[str, Any]
    ) -> Verdict | None:
        """Return what stands in the way of running the write, if anything does."""
        acted = [write for write in related if write.status != "failed"]
        same = next((write for write in acted if self._is_same(write, state)), None)
        earlier = same or next((write for write in acted if self._is_near(write, state)), None)
        if earlier is None or (self.tool.repeatable and not same):
            return self._judge_stray_receipt(related)
        # Another agent's reply has had its turn, and global data may not survive a hand-over.
        is_known = earlier.agent != self.write.agent or self._has_receipt(earlier, related)
        if earlier.status != "succeeded" or not is_known:
            return Verdict(Decision.RECALL, earlier)
        later = ledger.read_later(sql, earlier)
        if self.receipts.owe_actions(earlier) and (self.tool.repeatable or not later):
            return Verdict(Decision.RECALL, earlier)
        if self.tool.repeatable:
            return None
        if same and not later and not StoredResult.of(earlier).is_unconfirmed:
            return Verdict(Decision.ALREADY_DONE, earlier)
        return self._ask_unless_answered(Verdict(Decision.ASK, earlier, later, is_near=not same))

    def _judge_stray_receipt(self, related: list[Write]) -> Verdict | None:
        """Ask the model if the request has a receipt for this write that the ledger lacks.

        A receipt outlives its write when a person is forgotten or a backup is restored.
        """
        known = {number_of(write) for write in related}
        stray = next((n for n in self.receipts.numbers_for(self.write) if n not in known), None)
        if stray is None or self.tool.repeatable:
            return None
        forgotten = self.write._replace(id=stray, status="succeeded")
        return self._ask_unless_answered(Verdict(Decision.ASK, forgotten))

    def _ask_unless_answered(self, offer: Verdict) -> Verdict | None:
        # The offer has a receipt too. Otherwise a resend would pass for the answer to it.
        if self.says_again and self.receipts.include_offer(self.write, number_of(offer.write)):
            return None
        return offer

    def _has_receipt(self, earlier: Write, related: list[Write]) -> bool:
        """Say whether the request has this write's receipt, or a later one that replaced it."""
        since = {number_of(write) for write in related if write.position >= earlier.position}
        return not since.isdisjoint(self.receipts.numbers_for(earlier))

    def _is_same(self, earlier: Write, state: dict[str, Any]) -> bool:
        if earlier.effect and self.write.effect:
            return earlier.effect == self.write.effect
        if earlier.effect or earlier.fingerprint != self.write.fingerprint:
            return False
        result, global_data = StoredResult.of(earlier), without_receipts(self.global_data)
        return still_hold(result.readings, state, loose=False) and still_hold(
            result.global_readings, global_data, loose=False
        )

    def _is_near(self, earlier: Write, state: dict[str, Any]) -> bool:
        """Say whether they differ only in what may not matter, or cannot be compared at all."""
        if bool(earlier.effect) != bool(self.write.effect):
            return earlier.fingerprint == self.write.fingerprint
        if earlier.loose_effect != self.write.loose_effect:
            return StoredResult.of(earlier).loose_effect_after == self.write.loose_effect
        return still_hold(StoredResult.of(earlier).loose_readings or [], state, loose=True)

    def can_resume(self, earlier: Write) -> bool:
        mine = self.write
        return self.tool.resumable and (earlier.agent, earlier.tool) == (mine.agent, mine.tool)


def without_again(tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    """Leave out the argument `again`, which is Offhook's own unless the tool has one too."""
    if AGAIN in tool.parameters.schema["properties"]:
        return given
    return {name: value for name, value in given.items() if name != AGAIN}
