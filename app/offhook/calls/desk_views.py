"""This module finds the views and actions that skills offer, and runs them for a user."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from offhook.calls.desk import Desk, DeskError
from offhook.deadlines import ends_at
from offhook.errors import ToolError
from offhook.loading.agent import Agent
from offhook.skill.skill import Skill
from offhook.skill.threads import as_async
from offhook.skill.views import (
    ACTION_MARK,
    VIEW_MARK,
    ActionContext,
    ActionDefinition,
    StaffMethod,
    ViewDefinition,
    ViewPage,
    ViewQuery,
)
from offhook.store.database import StoreUnavailable
from offhook.telemetry.context import running_skill
from offhook.telemetry.log import log
from offhook.telemetry.private_values import PrivateValues
from offhook.telemetry.redaction import map_strings, redact, scrub
from offhook.telemetry.secrets import declaring

D = TypeVar("D", bound=StaffMethod)

PATIENCE_SECONDS = 20
LONGEST_SPAN = timedelta(days=366)

_UNKNOWN = "It may or may not have been done, so check before you try again."


@dataclass(frozen=True)
class SkillOffer(Generic[D]):
    """This is a view, an action or a feed of one skill of one running agent."""

    agent: Agent
    skill: Skill
    definition: D

    @property
    def path(self) -> tuple[str, str, str]:
        """These name it: the agent's id, the skill's id and the method's name."""
        return self.agent.id, self.skill.id, self.definition.name

    def choices(self) -> dict[str, list[str]]:
        return {name: list(values(self.skill)) for name, values in self.definition.choices.items()}


class ViewRows(NamedTuple):
    """This is a page of a view's rows, as masked JSON objects."""

    rows: list[dict[str, Any]]
    next: str | None


def views(desk: Desk) -> list[SkillOffer[ViewDefinition]]:
    return list(offers_of(desk.running_agents(), VIEW_MARK))


def actions(desk: Desk) -> list[SkillOffer[ActionDefinition]]:
    return list(offers_of(desk.running_agents(), ACTION_MARK))


def find_view(desk: Desk, agent: str, skill: str, name: str) -> SkillOffer[ViewDefinition]:
    return _find(desk.agent(agent), VIEW_MARK, skill, name)


def find_action(desk: Desk, agent: str, skill: str, name: str) -> SkillOffer[ActionDefinition]:
    return _find(desk.agent(agent), ACTION_MARK, skill, name)


def actions_of(view: SkillOffer[ViewDefinition]) -> list[SkillOffer[ActionDefinition]]:
    """Return the actions on a view and on its rows."""
    return [
        action
        for action in offers_of([view.agent], ACTION_MARK)
        if action.skill is view.skill and action.definition.view == view.definition.name
    ]


def call_actions(desk: Desk, agent: str) -> list[SkillOffer[ActionDefinition]]:
    """Return the actions for the page of one of this agent's calls."""
    running = [one for one in desk.running_agents() if one.id == agent]
    return [action for action in offers_of(running, ACTION_MARK) if action.definition.on == "call"]


async def read_view(
    view: SkillOffer[ViewDefinition],
    filters: Mapping[str, Any],
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    after: str = "",
    limit: int = 50,
) -> ViewRows:
    """Return a page of rows. A calendar shows seven days from `start`, which is today at first."""
    about = view.skill.agent
    start = _local(view, start or datetime.combine(about.now(), time()))
    end = _local(view, end or start + timedelta(days=7))
    if not timedelta() < end - start <= LONGEST_SPAN:
        raise DeskError(400, "The end must be after the start, by a year at most.")
    found = await run_offer(view, _checked(view, filters), ViewQuery(start, end, after, limit))
    if not isinstance(found, ViewPage):
        if after and not (after.isascii() and after.isdigit() and len(after) < 10):
            raise DeskError(400, "This is not a position that the page before gave.")
        first = int(after or 0)
        last = first + limit
        found = ViewPage(found[first:last], str(last) if last < len(found) else None)
    with declaring(view.agent.secrets):
        rows = [map_strings(_as_json(row), redact) for row in found.rows]
    return ViewRows(rows, found.next)


async def run_action(
    desk: Desk,
    action: SkillOffer[ActionDefinition],
    arguments: Mapping[str, Any],
    *,
    row: str = "",
    call_id: str = "",
) -> str:
    """Run an action as the desk's user, and return its sentence for them."""
    context = ActionContext(desk.user.name)
    if action.definition.on == "row":
        if not row:
            raise DeskError(400, "This action is on a row. Give the row's id.")
        context = ActionContext(desk.user.name, row)
    elif action.definition.on == "call":
        call = await desk.call(call_id, action.agent.id)
        context = ActionContext(desk.user.name, call_id=call_id, caller=call.other_party)
    said = await run_offer(action, _checked(action, arguments), context)
    agent, skill, name = action.path
    log.info("staff action", agent=agent, skill=skill, action=name, user=desk.user.name)
    return scrub(str(said or "Done."))


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Put a time in a timezone, which is also where one without a zone is meant."""
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def offers_of(agents: Iterable[Agent], mark: str) -> Iterator[SkillOffer[Any]]:
    """Yield the methods with this mark, of every skill of these agents."""
    for agent in agents:
        for skill in agent.skills.values():
            for name in skill.marked_methods(mark):
                yield SkillOffer(agent, skill, getattr(getattr(skill, name), mark))


def _find(agent: Agent, mark: str, skill: str, name: str) -> SkillOffer[Any]:
    for offer in offers_of([agent], mark):
        if offer.path[1:] == (skill, name):
            return offer
    raise DeskError(404, "The agent's skills offer nothing by this name.")


def _checked(offer: SkillOffer[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    model, choices = offer.definition.parameters, offer.choices()
    try:
        values = dict(model.model_validate(given))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:8])
        raise DeskError(400, f"{'; '.join(faults)}.") from None
    for name in choices.keys() & given.keys() & values.keys():
        if values[name] not in (*choices[name], model.model_fields[name].default):
            raise DeskError(400, f"{name}: Choose one of {', '.join(choices[name])}.")
    return {
        name: _local(offer, value) if isinstance(value, datetime) else value
        for name, value in values.items()
    }


def _local(offer: SkillOffer[Any], moment: datetime) -> datetime:
    """Check a time that staff gave, and put it in the agent's timezone."""
    if not 1900 <= moment.year <= 2999:
        raise DeskError(400, "The year must be from 1900 to 2999.")
    return in_zone(moment, offer.skill.agent.timezone)


def _as_json(row: BaseModel) -> dict[str, Any]:
    """Turn a row into JSON data.

    A field with a credential's name is masked, as it is in a call's record.
    """
    private = PrivateValues()
    private.add_credentials(fields := row.model_dump(mode="json", by_alias=False))
    return dict(private.mask(fields))


async def run_offer(offer: SkillOffer[Any], arguments: dict[str, Any], supplied: object) -> Any:
    """Run a marked method as its skill, and turn its failures into words for a person."""
    method = getattr(offer.skill, offer.definition.name)
    run = as_async(method)
    caution = f" {_UNKNOWN}" if isinstance(offer.definition, ActionDefinition) else ""

    async def as_the_skill() -> Any:
        running_skill.set(offer.skill.id)
        ends_at.set(monotonic() + PATIENCE_SECONDS)
        with offer.agent.usage, declaring(offer.agent.secrets):
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await run(**arguments, **dict.fromkeys(offer.definition.supplied, supplied))

    try:
        return await asyncio.create_task(as_the_skill())
    except ToolError as error:
        doubt = caution if error.uncertain else ""
        raise DeskError(502 if doubt else 409, scrub(f"{error}{doubt}")) from None
    except TimeoutError:
        raise DeskError(504, f"There was no answer in time.{caution}") from None
    except StoreUnavailable:
        raise
    except Exception:
        log.exception("staff method crashed", agent=offer.agent.id, method=offer.path[2])
        raise DeskError(500, f"It failed, and the server's log has the cause.{caution}") from None
