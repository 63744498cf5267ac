"""This module gives a front desk's page its user, its chosen agent and its way of telling time."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from offhook.web.console import wording
from offhook.web.console.navigation import PageAddress, agent_names
from offhook.web.console.pages import confirm, page
from offhook.web.visitors import UsersDesk


class BackLink(NamedTuple):
    """This is the link to the page that the user came from."""

    label: str
    address: str
    given: str
    """This is the same place as a `back` parameter, to hand on."""


@dataclass
class DeskScreen:
    """This is one request for a page. A time is always shown in its own agent's timezone."""

    request: Request
    desk: UsersDesk

    @cached_property
    def _place(self) -> PageAddress:
        return PageAddress.of(self.request)

    @cached_property
    def _zones(self) -> dict[str, ZoneInfo]:
        return {agent.id: ZoneInfo(agent.config.timezone) for agent in self.desk.running_agents()}

    @cached_property
    def _names(self) -> dict[str, str]:
        return agent_names(self.desk)

    @property
    def chosen(self) -> str:
        """This is the id of the one agent that the user has chosen to see, or empty for all."""
        return self._place.chosen_agent

    @property
    def agents(self) -> list[str] | None:
        return [self.chosen] if self.chosen else None

    @property
    def is_mixed(self) -> bool:
        """This says whether the page may list things of several agents."""
        return len(self._names) > 1 and not self.chosen

    @property
    def has_several_zones(self) -> bool:
        return not self.chosen and len({*self._zones.values()}) > 1

    @property
    def here(self) -> str:
        return str(self._place)

    @property
    def back(self) -> BackLink:
        place = self._place.back
        return BackLink(place.label, place.address(self.request), str(place))

    @property
    def zone_note(self) -> str:
        if self.has_several_zones:
            return "Dates and times are each agent's own."
        return f"Times are in {self.zone(self.chosen).key.replace('_', ' ')}."

    def zone(self, agent: str) -> ZoneInfo:
        """Return an agent's timezone. One that no longer runs has that of the first that does."""
        return self._zones.get(agent) or next(iter(self._zones.values()), ZoneInfo("UTC"))

    def moment(self, at: datetime | float, agent: str) -> str:
        return wording.moment(at, self.zone(agent), with_zone=len({*self._zones.values()}) > 1)

    def agent_name(self, id: str) -> str:
        return self._names.get(id, id)

    async def page(self, template: str, code: int = 200, /, **values: Any) -> Response:
        return await page(self.request, template, code, screen=self, **values)

    def go_back(self, said: str = "", *, fragment: str = "", resolved_item: str = "") -> Response:
        """Answer a post by returning to the page that it came from, which says what was done."""
        response = RedirectResponse(self.back.address + (fragment and f"#{fragment}"), 303)
        if said:
            confirm(response, said, resolved_item)
        return response


Screen = Annotated[DeskScreen, Depends()]
