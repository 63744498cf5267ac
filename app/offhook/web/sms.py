"""This module answers `POST /sms`, where the texts to our numbers arrive."""

import msgspec

from offhook.calls.incoming_texts import IncomingText, receive_text
from offhook.loading.agent import Agent
from offhook.protocol.requests import decode
from offhook.store.store import Store
from offhook.telemetry.secrets import declaring


class TextRequest(msgspec.Struct, frozen=True):
    """This is the body of the platform's request for a messaging document."""

    message: IncomingText


async def answer_text(store: Store, agent: Agent, body: bytes) -> bytes:
    """Return the messaging document, which sends a reply or only accepts the text."""
    with declaring(agent.secrets):
        reply = await receive_text(store, agent, decode(body, TextRequest).message)
    step: dict[str, object] = {"reply": {"body": reply}} if reply else {"receive": {}}
    return msgspec.json.encode({"version": "1.0.0", "sections": {"main": [step]}})
