"""This module makes the links between pages, and the frame that surrounds every page."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from fastapi import Request

from offhook.calls import desk_views
from offhook.calls.desk import Desk, User
from offhook.store.database import StoreUnavailable
from offhook.telemetry.redaction import scrub

# A form or a call can lead back only to these pages.
_PLACES = {"/": "Inbox", "/calls": "Calls", "/call": "Calls", "/view": "Back"}
# These parts of a list's query mean the same for every agent.
_SHARED = ("show", "q", "status", "since", "until", "span", "day", "skill", "name")


class PageAddress(NamedTuple):
    """This is a page with its query, such as the list from which a call was opened."""

    path: str
    query: dict[str, str]

    @classmethod
    def of(cls, request: Request) -> "PageAddress":
        return cls(own_path(request).removeprefix("/console") or "/", dict(request.query_params))

    @classmethod
    def parse(cls, text: str) -> "PageAddress":
        """Read a `back` parameter. Anything that is not one of our lists stands for the calls."""
        path, _, query = text.partition("?")
        return cls(path, dict(parse_qsl(query))) if path in _PLACES else cls("/calls", {})

    def __str__(self) -> str:
        return self.path + _query(self.query)

    @property
    def label(self) -> str:
        return _PLACES[self.path]

    @property
    def back(self) -> "PageAddress":
        return self.parse(self.query.get("back", ""))

    @property
    def chosen_agent(self) -> str:
        """Return the agent that the user has chosen to see.

        A call's own `agent` is part of its name, so the choice is that of the list before it.
        """
        is_one_thing = self.path == "/call" or "back" in self.query
        return self.back.query.get("agent", "") if is_one_thing else self.query.get("agent", "")

    def address(self, request: Request) -> str:
        return link(request, self.path[1:]) + _query(self.query)


class Section(NamedTuple):
    """This is one entry of the navigation bar."""

    label: str
    icon: str
    address: str


@dataclass(frozen=True)
class PageFrame:
    """This is what every page shows around its content to someone who is logged in."""

    request: Request
    user: User
    agents: dict[str, str]
    """These are the names of the user's agents, by id."""
    chosen: str
    sections: list[Section]
    waiting: int
    """This counts the open items of the inbox."""

    @property
    def can_log_out(self) -> bool:
        return bool(self.request.state.has_session)

    @property
    def here(self) -> str:
        return str(PageAddress.of(self.request))

    def switch(self, agent: str) -> str:
        """Return the address of the present list for another agent."""
        place = PageAddress.of(self.request)
        if place.path not in ("/", "/calls", "/overview", "/view"):
            place = PageAddress("/", {})
        kept = {name: value for name, value in place.query.items() if name in _SHARED}
        return PageAddress(place.path, kept | {"agent": agent}).address(self.request)


async def frame_of(request: Request, *, counts_inbox: bool) -> PageFrame | None:
    """Return the frame for this request's user, or None if nobody is logged in."""
    user: User | None = getattr(request.state, "user", None)
    if user is None:
        return None
    served = request.app.state.served
    desk = Desk(user, served.store, served.reloader)
    chosen, waiting = PageAddress.of(request).chosen_agent, 0
    if counts_inbox:
        with suppress(StoreUnavailable):
            waiting = await desk.open_count([chosen] if chosen else None)
    sections = _sections(request, desk, chosen)
    return PageFrame(request, user, agent_names(desk), chosen, sections, waiting)


def agent_names(desk: Desk) -> dict[str, str]:
    """Name the user's agents. Where two have one name, their ids tell them apart."""
    names = {agent.id: scrub(agent.config.name) for agent in desk.running_agents()}
    return names if len(set(names.values())) == len(names) else {id: id for id in names}


def link(request: Request, path: str = "", /, **query: object) -> str:
    """Return a relative link to a page, which is right under whatever prefix a proxy adds."""
    typed: bytes = request.scope.get("raw_path") or b""
    final_slashes = len(typed) - len(typed.rstrip(b"/"))
    depth = own_path(request).count("/") - 1
    return "../" * (depth + final_slashes) + "console" + (path and f"/{path}") + _query(query)


def _sections(request: Request, desk: Desk, chosen: str) -> list[Section]:
    def section(label: str, icon: str, path: str, **query: str) -> Section:
        return Section(label, icon, link(request, path, **query, agent=chosen))

    views = {
        (view.skill.id, view.definition.name): view.definition
        for view in desk_views.views(desk)
        if chosen in ("", view.agent.id)
    }
    return [
        section("Inbox", "inbox", ""),
        section("Calls", "phone", "calls"),
        *(
            section(
                view.title, "calendar" if view.calendar else "table", "view", skill=skill, name=name
            )
            for (skill, name), view in views.items()
        ),
        section("Overview", "chart", "overview"),
        *([section("Playground", "flask", "playground")] if desk.user.is_admin else []),
    ]


def own_path(request: Request) -> str:
    """Return the request's path, without any prefix that the application is mounted under."""
    return str(request.scope["path"]).removeprefix(request.scope.get("root_path", ""))


def _query(values: Mapping[str, object]) -> str:
    given = urlencode({name: value for name, value in values.items() if value})
    return given and f"?{given}"
