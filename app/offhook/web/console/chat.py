"""This page talks to the agent, with the YAML's model in the place of SignalWire's."""

from fastapi import APIRouter, HTTPException, Response

from offhook.errors import OptionError
from offhook.llm.chat import Chat, ChatEvent, Speech, ToolUse
from offhook.llm.endpoint import find_endpoint
from offhook.llm.values import Message
from offhook.loading.host import AgentHost
from offhook.telemetry.redaction import scrub
from offhook.web.console.guard import Form, GuardedRoute
from offhook.web.console.playground import InPlayground
from offhook.web.console.rehearsal import Rehearsal, RehearsalEntry
from offhook.web.console.rehearsal_turn import rehearsal_turn, tool_entry

router = APIRouter(route_class=GuardedRoute)

LONGEST_MESSAGE = 4_000


@router.get("/playground/chat")
async def chat(playground: InPlayground, note: str = "") -> Response:
    rehearsal, model = await playground.rehearsals.read(), _model_of(playground.host)
    return await playground.page("chat.html", rehearsal, note, longest=LONGEST_MESSAGE, model=model)


@router.post("/playground/chat")
async def take_turn(playground: InPlayground, form: Form) -> Response:
    host, rehearsals = playground.host, playground.rehearsals
    if not _model_of(host):
        raise HTTPException(409, "The chat needs a model. Name one under model in the YAML.")
    if len(form.get("text", "")) > LONGEST_MESSAGE:
        raise HTTPException(413, f"A message may have {LONGEST_MESSAGE} characters at most.")
    async with rehearsals.locked() as stored:
        rehearsal = playground.to_carry_on(stored, form)
        if isinstance(rehearsal, str) or rehearsal.is_chat_over:
            note = rehearsal if isinstance(rehearsal, str) else "over"
            return playground.redirect("playground/chat", "", note=note)
        async with rehearsal_turn(rehearsals, rehearsal, host, may_write="writes" in form) as turn:
            events = await _converse(Chat(host, turn[0]), rehearsal, form)
            rehearsal.add(*map(_entry, events))
    return playground.redirect("playground/chat", "latest" * rehearsal.is_chat_over)


async def _converse(chat: Chat, rehearsal: Rehearsal, form: dict[str, str]) -> list[ChatEvent]:
    if rehearsal.history is None:
        events = await chat.start()
    elif events := await chat.resume(list(map(Message.model_validate, rehearsal.history))):
        return events
    elif "hang_up" in form:
        events = await chat.hang_up()
    elif text := form.get("text", "").strip():
        rehearsal.add(RehearsalEntry("caller", scrub(text)))
        events = await chat.say(text)
    if chat.model:  # Otherwise the model could not be used, and the call has yet to start.
        rehearsal.history = [message.model_dump(mode="json") for message in chat.history]
        rehearsal.is_chat_over = chat.ended
    return events


def _model_of(host: AgentHost) -> str:
    """Name the YAML's model, or else that of the first provider whose key is set."""
    if named := host.agent.config.model:
        return named.name
    try:
        endpoint = find_endpoint(None, None, None, host.info.env)
    except OptionError:
        return ""
    return "" if endpoint.missing_key else str(endpoint)


def _entry(event: ChatEvent) -> RehearsalEntry:
    if isinstance(event, Speech):
        return RehearsalEntry("agent", event.text)
    if isinstance(event, ToolUse):
        return tool_entry(
            event.name, event.arguments, event.status, event.reply, event.milliseconds
        )
    return RehearsalEntry("failure" if event.failed else "notice", event.text)
