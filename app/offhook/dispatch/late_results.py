"""Tells a live call the result of a write that finished after its deadline."""

from offhook.outbound.client import HttpClient, NoAnswer
from offhook.skill.outcome import Outcome
from offhook.skill.signalwire_account import SignalWireAccount
from offhook.telemetry.log import log


class LateResults:
    def __init__(self, account: SignalWireAccount, http: HttpClient) -> None:
        self._account = account
        self._http = http

    async def send(self, call_id: str, tool: str, outcome: Outcome) -> None:
        text = f"{tool} has now finished. Its result: {outcome.response}"
        if len(outcome.actions) > 1:  # More than the receipt, and only a reply can carry them.
            text += (
                f" Call {tool} again with the same arguments to complete it; it will not repeat."
            )
        command = {
            "command": "calling.ai_message",
            "id": call_id,
            "params": {"role": "system", "message_text": text},
        }
        try:
            answer = await self._http.send(
                "POST",
                f"{self._account.space_url}/api/calling/calls",
                headers={"Authorization": self._account.authorization},
                json=command,
                timeout=8,
            )
        except NoAnswer as error:
            cause = str(error)
        else:
            if answer.is_success:
                return
            cause = f"SignalWire answered {answer.status_code}; the token needs the Voice scope"
        log.warning("a late result did not reach the call", tool=tool, call_id=call_id, cause=cause)
