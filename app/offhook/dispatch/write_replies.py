"""This module words the replies to requests for a write that is not run again."""

from offhook.dispatch.idempotency import Decision, StoredResult, Verdict
from offhook.dispatch.receipts import number_of, offer_for, receipt_for
from offhook.dispatch.replies import UNKNOWN, saying
from offhook.skill.outcome import Outcome
from offhook.store.ledger import Write

IN_PROGRESS = (
    "This is still in progress. Tell the caller so, then call this tool again with the same"
    " arguments to get the result. It will not be done twice."
)

_MOST_LATER = 5
_LONGEST_QUOTE = 300
_ENDINGS = {"running": "is still in progress", "unknown": "may or may not have gone through"}


def reply_to(asked: Write, verdict: Verdict) -> Outcome:
    """Answer a request from an earlier write."""
    earlier = verdict.write
    if verdict.decision is Decision.ASK:
        return _offer(asked, verdict)
    if verdict.decision is Decision.ALREADY_DONE:
        return saying(
            "repeated", f"This was already done, so it was not done again. {_said(earlier)}"
        )
    if earlier.status == "running":
        return saying("in_progress", IN_PROGRESS)
    if earlier.status == "unknown":
        return saying("unknown", UNKNOWN)
    return Outcome(
        "failed" if earlier.status == "failed" else "replayed", StoredResult.of(earlier).reply
    )


def with_receipt(outcome: Outcome, write: Write) -> Outcome:
    return _with_global_data(outcome, receipt_for(write)) if outcome.ok else outcome


def _offer(asked: Write, verdict: Verdict) -> Outcome:
    earlier, is_unconfirmed = verdict.write, StoredResult.of(verdict.write).is_unconfirmed
    done, doubt = ("asked for", "failed") if is_unconfirmed else ("done", "was undone")
    what = "This"
    if verdict.is_near:
        what, doubt = "This, or something very like it,", f"{doubt}, this is really something else"
    sentences = [f"{what} was already {done} earlier in the call, so nothing was sent now."]
    if earlier.result:
        sentences.append(f"That was {_described(earlier)}")
    sentences += (
        f"After it came {_described(write)}" for write in verdict.later[:_MOST_LATER][::-1]
    )
    sentences.append(
        f"Only if it {doubt}, or the caller wants another, call {asked.tool} with the same"
        " arguments and again: true."
    )
    offer = saying("repeated", "\n".join(sentences))
    return _with_global_data(offer, offer_for(asked, number_of(earlier)))


def _described(write: Write) -> str:
    ending = _ENDINGS.get(write.status) or f"answered: {_said(write)[:_LONGEST_QUOTE]}"
    return f"{write.tool} {write.arguments[:_LONGEST_QUOTE]}, which {ending}"


def _said(write: Write) -> str:
    return Outcome("ok", StoredResult.of(write).reply).response


def _with_global_data(outcome: Outcome, data: dict[str, str]) -> Outcome:
    actions = [*outcome.actions, {"set_global_data": data}]
    return Outcome(outcome.status, outcome.reply | {"action": actions}, outcome.result)
