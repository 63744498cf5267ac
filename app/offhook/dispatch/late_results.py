"""This module tells a live call the result of a write that ended after its deadline."""

from offhook.dispatch.receipts import receipt_for
from offhook.dispatch.replies import action_names
from offhook.signalwire.client import SignalWireClient
from offhook.signalwire.errors import SignalWireError
from offhook.skill.outcome import Outcome
from offhook.store.ledger import Write
from offhook.telemetry.log import log


async def send_late_result(signalwire: SignalWireClient, write: Write, outcome: Outcome) -> bool:
    """Send the result with its receipt, and say whether the model now has all of it."""
    text = f"{write.tool} has now finished. Its result: {outcome.response}"
    if actions_owed := bool(action_names(outcome.actions)):  # Only a reply can carry actions.
        text += (
            f" Call {write.tool} again with the same arguments to complete it; it will not repeat."
        )
    receipt = receipt_for(write, actions_owed=actions_owed) if outcome.ok else None
    try:
        await signalwire.ai_message(write.call_id, text, receipt)
    except SignalWireError as error:
        about = {"tool": write.tool, "call_id": write.call_id, "cause": error.cause}
        log.warning("a late result did not reach the call", **about)
        return False
    return not actions_owed
