"""Tries an agent's tools by hand, and shows its SWML."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from offhook.loading.host import AgentHost
from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.skill.tool import Tool
from offhook.web.admin import Running
from offhook.web.console import relay
from offhook.web.console.forms import arguments_of, fields_of
from offhook.web.console.guard import Answered, Form, GuardedRoute
from offhook.web.console.pages import base_of, host_named, page, see
from offhook.web.console.rehearsal import Rehearsal, Rehearsals

router = APIRouter(route_class=GuardedRoute)

MOST_HOPS = 15
"""Browsers follow 20 redirects."""

_GONE = (
    "This rehearsal is not here, so nothing was run. It lives in one process's memory: either it"
    " has ended, as at a restart, or another replica holds it and could not be reached."
    " Go back and try again, or start a new one."
)


@dataclass
class _Stage:
    """The agent and the rehearsal that a request to the playground is about."""

    request: Request
    host: AgentHost
    rehearsal: Rehearsal | None

    async def begin(self, form: dict[str, str]) -> Rehearsal:
        """The rehearsal, which starts with the first thing that is tried."""
        if self.rehearsal is None:
            rehearsals: Rehearsals = self.request.app.state.rehearsals
            self.rehearsal = await rehearsals.begin(self.host, form.get("caller", "").strip()[:256])
        return self.rehearsal

    def see(self, path: str, fragment: str, **query: object) -> Response:
        return see(self.request, path, fragment, **self._here(), **query)

    async def page(self, template: str, **values: Any) -> Response:
        rehearsal = self.rehearsal
        return await page(
            self.request,
            template,
            agent=self.host.agent,
            agents=sorted(each.id for each in self.request.app.state.service.reloader.agents()),
            here=self._here(),
            rehearsal=rehearsal,
            events=list(rehearsal.events) if rehearsal else [],
            data=await rehearsal.data() if rehearsal else {},
            sample_caller=SAMPLE_PARTIES.caller,
            **values,
        )

    def _here(self) -> dict[str, str]:
        return {"agent": self.host.id, "rehearsal": self.rehearsal.id if self.rehearsal else ""}


async def _stage(
    request: Request,
    service: Running,
    form: Form,
    agent: str = "",
    rehearsal: str = "",
    hop: int = 0,
) -> _Stage:
    host = host_named(service, agent)
    rehearsals: Rehearsals = request.app.state.rehearsals
    found = rehearsals.find(rehearsal, host)
    if found or not rehearsal:
        return _Stage(request, host, found)
    worker = rehearsal.partition("-")[0]
    if worker == rehearsals.worker:
        raise HTTPException(410, _GONE)
    if answered := await relay.ask(worker, request, urlencode(form).encode()):
        raise Answered(answered)
    if not 0 <= hop < MOST_HOPS:
        raise HTTPException(410, _GONE)
    # The browser sends the same request again, and the proxy may give it to another replica.
    again = {"location": "?" + urlencode({**request.query_params, "hop": hop + 1})}
    raise HTTPException(307, "Looking for the rehearsal.", again | {"connection": "close"})


Stage = Annotated[_Stage, Depends(_stage)]


@router.get("/playground")
async def tools(stage: Stage, tool: str = "") -> Response:
    agent, rehearsal = stage.host.agent, stage.rehearsal
    offered = {**agent.tools, **agent.hooks}
    name = tool or next(iter(offered), "")
    chosen = _tool(stage, name) if name else None
    return await stage.page(
        "tools.html",
        tools=offered,
        name=name,
        tool=chosen,
        fields=chosen and fields_of(chosen, rehearsal.typed.get(name, {}) if rehearsal else {}),
        is_active=name in agent.hooks
        or (name in rehearsal.conversation.active_tools if rehearsal else chosen and chosen.active),
        question=rehearsal and rehearsal.question,
    )


@router.post("/playground/run")
async def run(stage: Stage, form: Form, tool: str) -> Response:
    arguments = arguments_of(_tool(stage, tool), form)
    rehearsal = await stage.begin(form)
    rehearsal.typed[tool] = form
    await rehearsal.run(tool, arguments, may_write=False)
    return stage.see("playground", "question" if rehearsal.question else "latest", tool=tool)


@router.post("/playground/answer")
async def answer(stage: Stage, form: Form, tool: str) -> Response:
    rehearsal = stage.rehearsal
    question = rehearsal and rehearsal.question
    if rehearsal and question and form.get("question") == question.id:
        rehearsal.question = None
        if form.get("answer") == "run":
            await rehearsal.run(question.tool, question.arguments, may_write=True)
    elif rehearsal:  # A second click: show what the first one did, once it is done.
        async with rehearsal.turn(may_write=False):
            pass
    return stage.see("playground", "latest", tool=tool)


@router.get("/playground/swml")
async def swml(stage: Stage, service: Running) -> Response:
    base = base_of(stage.request) + service.path_of(stage.host.id)
    return await stage.page("swml.html", document=stage.host.agent.document.for_display(base))


def _tool(stage: _Stage, name: str) -> Tool:
    if tool := stage.host.agent.tool(name):
        return tool
    raise HTTPException(404, f'The agent has no tool "{name}". A reload may have removed it.')
