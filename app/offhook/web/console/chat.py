"""Talks to the agent, with the YAML's model in the place of SignalWire's."""

from fastapi import APIRouter, HTTPException, Response

from offhook.errors import OptionError
from offhook.llm.chat import Chat, ChatEvent, Notice, Speech, ToolUse
from offhook.llm.endpoint import find_endpoint
from offhook.loading.host import AgentHost
from offhook.store.record_types import Line, RecordedToolCall
from offhook.web.console.guard import Form, GuardedRoute
from offhook.web.console.playground import Stage
from offhook.web.console.rehearsal import Turn

router = APIRouter(route_class=GuardedRoute)

LONGEST_MESSAGE = 4_000


@router.get("/playground/chat")
async def chat(stage: Stage) -> Response:
    return await stage.page("chat.html", longest=LONGEST_MESSAGE, model=_model_of(stage.host))


@router.post("/playground/chat")
async def take_turn(stage: Stage, form: Form) -> Response:
    text = form.get("text", "").strip()
    if not _model_of(stage.host):
        raise HTTPException(409, "The chat needs a model. Name one under model in the YAML.")
    if len(text) > LONGEST_MESSAGE:
        raise HTTPException(413, f"A message may have {LONGEST_MESSAGE} characters at most.")
    rehearsal = await stage.begin(form)
    async with rehearsal.turn(may_write="writes" in form) as turn:
        rehearsal.chat_may_write = turn.may_write
        if rehearsal.chat is None:
            rehearsal.chat = Chat(stage.host, rehearsal.conversation)
            events = await rehearsal.chat.start()
        elif "hang_up" in form:
            events = await rehearsal.chat.hang_up()
        else:
            rehearsal.events += [Line("caller", text, None)] if text else []
            events = await rehearsal.chat.say(text)
        rehearsal.events += [_shown(event, turn) for event in events]
    return stage.see("playground/chat", "")


def _model_of(host: AgentHost) -> str:
    """As for `offhook chat`: the YAML's, else that of the first provider whose key is set."""
    if named := host.agent.config.model:
        return named.name
    try:
        endpoint = find_endpoint(None, None, None, host.info.env)
    except OptionError:
        return ""
    return "" if endpoint.missing_key else str(endpoint)


def _shown(event: ChatEvent, turn: Turn) -> Line | RecordedToolCall | Notice:
    if isinstance(event, Speech):
        return Line("agent", event.text, None)
    if isinstance(event, ToolUse):
        status = "held_back" if event.name in turn.held_back else event.status
        return RecordedToolCall(
            event.name, None, status, event.milliseconds, event.arguments, event.reply
        )
    return event
