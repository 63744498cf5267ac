"""These pages try an agent's tools by hand, and show its SWML."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response

from offhook.dispatch.receipts import without_receipts
from offhook.loading.host import AgentHost
from offhook.simulator.callers import CALLER_ADVICE, read_caller
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.simulator.wording import ENDINGS, describe_event
from offhook.skill.tool import AGAIN, Tool
from offhook.store.masking import mask_part
from offhook.telemetry.private_values import PrivateValues
from offhook.telemetry.redaction import scrub
from offhook.web.console.guard import Form, GuardedRoute
from offhook.web.console.pages import host_named, page, redirect
from offhook.web.console.rehearsal import PendingWrite, Rehearsal, RehearsalEntry, RehearsalStore
from offhook.web.console.rehearsal_turn import INTERRUPTED, for_display, rehearsal_turn
from offhook.web.console.tool_forms import arguments_of, fields_of, fields_to_keep
from offhook.web.visitors import RunningServer, public_address

router = APIRouter(route_class=GuardedRoute)

_NOTES = {
    "discarded": "Nothing was run, as that page belonged to a rehearsal that has ended.",
    "begun": "Nothing was run, as a rehearsal with another caller is under way. Start over first.",
    "overtaken": "That write was not run, as the rehearsal or the agent has changed since.",
    "removed": "The agent no longer has that tool.",
    "over": "Nothing was run, as the call is over. Start over to try more.",
    "busy": "A turn is still running. Reload this page to see its result.",
    "interrupted": INTERRUPTED,
}


@dataclass
class Playground:
    """This is the agent that a request to the playground is about, and its rehearsal."""

    request: Request
    host: AgentHost
    rehearsals: RehearsalStore
    named_rehearsal: str
    """The page that sent the request showed the rehearsal with this id, if it showed one."""

    def to_carry_on(self, stored: Rehearsal | None, form: dict[str, str]) -> Rehearsal | str:
        """Return the rehearsal that a form belongs to, or else the key of a note on why not."""
        if self.named_rehearsal not in ("", stored and stored.id):
            return "discarded"
        typed = form.get("caller", "").strip()
        if not (caller := read_caller(typed or SAMPLE_PARTIES.caller, self.host.info.region)):
            return "caller"
        if stored and typed and caller != stored.caller:
            return "begun"
        return stored or Rehearsal(caller=caller)

    def redirect(self, path: str, fragment: str, **query: object) -> Response:
        fragment = "note" if query.get("note") else fragment
        return redirect(self.request, path, fragment, agent=self.host.id, **query)

    async def page(
        self, template: str, rehearsal: Rehearsal | None, note: str = "", **values: Any
    ) -> Response:
        if rehearsal and rehearsal.is_running:
            note = "busy" if await self.rehearsals.is_busy() else "interrupted"
        progress = rehearsal and rehearsal.progress
        private = PrivateValues.decode(rehearsal.private if rehearsal else "")
        data = {
            "State": rehearsal and rehearsal.memory.get("state"),
            "Global data": progress and without_receipts(progress.global_data),
        }
        return await page(
            self.request,
            template,
            agent=self.host.agent,
            agents=sorted(each.id for each in self.request.app.state.served.reloader.agents()),
            load_error=self.host.error and str(self.host.error),
            here={"agent": self.host.id, "rehearsal": rehearsal.id if rehearsal else ""},
            rehearsal=rehearsal,
            ending=ENDINGS.get(progress.ended or "") if progress else None,
            entries=[_masked(entry, private) for entry in rehearsal.entries] if rehearsal else [],
            data={title: private.mask(for_display(part)) for title, part in data.items() if part},
            mask=private.mask,
            note=_NOTES.get(note),
            caller_advice=CALLER_ADVICE if note == "caller" else "",
            sample_caller=SAMPLE_PARTIES.caller,
            **values,
        )


async def _playground(
    request: Request, served: RunningServer, agent: str = "", rehearsal: str = ""
) -> Playground:
    host = host_named(served, agent)
    return Playground(request, host, RehearsalStore(served.store.database, host.id), rehearsal)


InPlayground = Annotated[Playground, Depends(_playground)]


@router.get("/playground")
async def tools(playground: InPlayground, tool: str = "", note: str = "") -> Response:
    return await _tools_page(playground, await playground.rehearsals.read(), tool, note)


@router.post("/playground/run")
async def run(playground: InPlayground, form: Form, tool: str) -> Response:
    async with playground.rehearsals.locked() as stored:
        rehearsal = playground.to_carry_on(stored, form)
        if rehearsal == "caller":  # A redirect would lose what was typed.
            return await _tools_page(playground, stored, tool, "caller", form)
        if isinstance(rehearsal, str):
            return playground.redirect("playground", "", tool=tool, note=rehearsal)
        note = await _try(playground, rehearsal, tool, form, may_write=False)
    fragment = "question" if rehearsal.pending else "latest"
    return playground.redirect("playground", fragment, tool=tool, note=note)


@router.post("/playground/answer")
async def answer(playground: InPlayground, form: Form, tool: str) -> Response:
    note, asked, says_run = "", form.get("question"), form.get("answer") == "run"
    async with playground.rehearsals.locked() as rehearsal:
        if rehearsal is None or rehearsal.id != playground.named_rehearsal:
            note = "discarded"
        elif (pending := rehearsal.pending) and pending.id == asked:
            rehearsal.pending = None
            if says_run and rehearsal.version == playground.host.agent.version:
                rehearsal.answered = pending.id
                note = await _try(playground, rehearsal, pending.tool, pending.form, may_write=True)
            else:
                note = "overtaken" * says_run
                await playground.rehearsals.save(rehearsal)
        elif asked != rehearsal.answered:  # A second click just shows what the first one did.
            note = "overtaken"
    return playground.redirect("playground", "latest" if says_run else "try", tool=tool, note=note)


@router.post("/playground/start-over")
async def start_over(playground: InPlayground, tool: str = "", chat: bool = False) -> Response:
    async with playground.rehearsals.locked():
        await playground.rehearsals.discard()
    return playground.redirect("playground/chat" if chat else "playground", "try", tool=tool)


@router.get("/playground/swml")
async def swml(playground: InPlayground, served: RunningServer) -> Response:
    agent = playground.host.agent
    opening = await served.runtime.dispatcher.open_call(agent, "", SAMPLE_PARTIES)
    base = public_address(playground.request) + served.path_of(agent.id)
    return await playground.page("swml.html", None, document=opening.for_display(base))


async def _tools_page(
    playground: Playground,
    rehearsal: Rehearsal | None,
    name: str,
    note: str,
    form: dict[str, str] | None = None,
) -> Response:
    agent = playground.host.agent
    offered = {**agent.tools, **agent.hooks}
    if name not in offered:
        name, note = next(iter(offered), ""), "removed" if name else note
    tool, toggled = offered.get(name), {}
    if rehearsal and rehearsal.progress:
        toggled = rehearsal.progress.toggled
    typed = form or (rehearsal.typed.get(name, {}) if rehearsal else {})
    return await playground.page(
        "tools.html",
        rehearsal,
        note,
        tools=offered,
        name=name,
        tool=tool,
        fields=tool and fields_of(tool, typed, with_again=_was_offered_again(rehearsal, tool)),
        typed_caller=(form or {}).get("caller", ""),
        is_active=name in agent.hooks or toggled.get(name, tool and tool.active),
    )


async def _try(
    playground: Playground, rehearsal: Rehearsal, name: str, form: dict[str, str], may_write: bool
) -> str:
    """Run a tool, or leave it pending if it would write. Return a note's key if it is refused."""
    host = playground.host
    if not (tool := host.agent.tool(name)):
        return "removed"
    arguments = arguments_of(tool, form)
    turn = rehearsal_turn(playground.rehearsals, rehearsal, host, may_write=may_write)
    async with turn as (call, dispatcher):
        if call.ended and name not in host.agent.hooks:
            return "over"
        rehearsal.typed[name], before = fields_to_keep(tool, form), len(call.platform_events)
        while (await call.run(name, arguments, any_tool=True)).status == "in_progress":
            dispatcher.ran.pop()
        if held := [entry.tool for entry in dispatcher.ran if entry.status == "held_back"]:
            shown = for_display(arguments)
            rehearsal.pending = PendingWrite(name, form, shown, list(dict.fromkeys(held)))
        else:
            effects = filter(None, map(describe_event, call.platform_events[before:]))
            dispatcher.ran[-1].effects = list(map(scrub, effects))
            rehearsal.add(*dispatcher.ran)
    return ""


def _was_offered_again(rehearsal: Rehearsal | None, tool: Tool) -> bool:
    tries = [entry for entry in rehearsal.entries if entry.tool == tool.name] if rehearsal else []
    return bool(tries) and f"{AGAIN}: true" in tries[-1].text


def _masked(entry: RehearsalEntry, private: PrivateValues) -> RehearsalEntry:
    parts = ("text", "arguments", "actions", "effects")
    masked = {part: mask_part(part, getattr(entry, part), private) for part in parts}
    return msgspec.structs.replace(entry, **masked)
