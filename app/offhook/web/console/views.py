"""This module shows the rows that skills offer, as a table or as a calendar."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Response

from offhook.calls import desk_views
from offhook.calls.desk import DeskError
from offhook.calls.desk_views import SkillOffer, ViewRows
from offhook.skill.views import FEED_MARK, CalendarLayout, ViewDefinition
from offhook.web.console import action_forms, wording
from offhook.web.console.action_forms import ActionForm, form_of, local_time
from offhook.web.console.calendar_grid import HUES, CalendarEntry, day_grid
from offhook.web.console.guard import DeskRoute
from offhook.web.console.pages import redirect
from offhook.web.console.screen import DeskScreen, Screen

router = APIRouter(route_class=DeskRoute)

MOST_ENTRIES = 2_000

CalendarSpan = Literal["day", "week"]


class ShownRow(NamedTuple):
    """This is a row as staff read it, with the forms of the actions that it allows."""

    id: str
    cells: dict[str, Any]
    call_id: str
    forms: list[ActionForm]


@router.get("/view")
async def view(
    screen: Screen,
    skill: str,
    name: str,
    after: str = "",
    span: CalendarSpan = "day",
    day: str = "",
    row: str = "",
) -> Response:
    """Show the view of the chosen agent, or with no choice of the first agent that has it.

    Someone who switches to an agent without this view gets that agent's inbox.
    """
    for offer in desk_views.views(screen.desk):
        if offer.path[1:] == (skill, name) and screen.chosen in ("", offer.agent.id):
            shown = _ShownView(screen, offer)
            if layout := offer.definition.calendar:
                return await shown.calendar(layout, span, day, row)
            return await shown.table(after)
    if any(agent.id == screen.chosen for agent in screen.desk.running_agents()):
        return redirect(screen.request, "", agent=screen.chosen)
    raise HTTPException(404, "None of your agents has this page.")


@dataclass
class _ShownView:
    """This is one view on its way to a page."""

    screen: DeskScreen
    view: SkillOffer[ViewDefinition]
    fault: DeskError | None = None

    def __post_init__(self) -> None:
        self.query = dict(self.screen.request.query_params)
        was_filtered = "filtered" in self.query
        self.filters = action_forms.read_fields(self.view, self.query, was_shown=was_filtered)
        self.actions = desk_views.actions_of(self.view)
        self.zone = self.view.skill.agent.timezone

    async def table(self, after: str) -> Response:
        rows, later = await self._read(after=after)
        shown = [self._row(row) for row in rows]
        return await self._page("view_table.html", {}, rows=shown, later=later, is_first=not after)

    async def calendar(
        self, layout: CalendarLayout, span: CalendarSpan, typed_day: str, key: str
    ) -> Response:
        now = self.view.skill.agent.now()
        day = _day(typed_day) if typed_day else now.date()
        first = day - timedelta(day.weekday()) if span == "week" else day
        days = [first + timedelta(step) for step in range(7 if span == "week" else 1)]
        start, end = (datetime.combine(d, time()) for d in (first, first + timedelta(len(days))))
        rows, more = await self._read(start=start, end=end, limit=MOST_ENTRIES)
        named = self.view.choices().get(layout.column, [])
        entries = self._entries(layout, rows, named)
        only = self.filters.get(layout.column)
        columns = dict.fromkeys([*([only] if only else named), *(e.column for e in entries)])
        chosen = next((entry for entry in entries if entry.key == key), None)
        return await self._page(
            "view_calendar.html",
            _suggestions(layout, day, now) | self.filters,
            span=span,
            day=day,
            days=days,
            today=now.date(),
            earlier=day - timedelta(len(days)),
            later=day + timedelta(len(days)),
            week={each: [entry for entry in entries if entry.on(each)] for each in days},
            grid=day_grid(day, entries, list(columns) or [""], now),
            is_cut_short=more is not None,
            chosen=chosen,
            chosen_row=chosen and self._row(chosen.row),
        )

    async def _read(self, **query: Any) -> ViewRows:
        """Read a view's rows.

        A view that fails keeps its page, so that staff can change the day or the filter.
        """
        try:
            return await desk_views.read_view(self.view, self.filters, **query)
        except DeskError as error:
            self.fault = error
            return ViewRows([], None)

    def _entries(
        self, layout: CalendarLayout, rows: list[dict[str, Any]], columns: list[str]
    ) -> list[CalendarEntry]:
        entries = []
        for place, row in enumerate(rows):
            column = str(row.get(layout.column) or "")
            hue = columns.index(column) % HUES if column in columns else 0
            start, end = (local_time(row[name], self.zone) for name in (layout.start, layout.end))
            key, title = str(row.get("id") or place + 1), wording.readable(row[layout.title])
            entries.append(CalendarEntry(key, title, column, hue, start, end, row))
        return sorted(entries, key=lambda entry: entry.start)

    def _row(self, row: dict[str, Any]) -> ShownRow:
        model, id = self.view.definition.row, str(row.get("id", ""))
        forms = [
            form_of(action, row, back=self.screen.here, row=id)
            for action in self.actions
            if action.definition.on == "row" and row.get(action.definition.when, True)
        ]
        hidden = {"call_id", *(action.definition.when for action in self.actions)}
        if layout := self.view.definition.calendar:
            hidden.add(layout.title)
        # An id is for people only if it has a title. That of an entry from elsewhere never is.
        about_id = model.model_fields.get("id")
        if not (about_id and about_id.title and (forms or not layout)):
            hidden.add("id")
        cells = {
            action_forms.label_of(model, name): self._cell(row[name], action_forms.kind_of(schema))
            for name, schema in action_forms.schemas_of(model).items()
            if name in row and name not in hidden
        }
        return ShownRow(id, cells, str(row.get("call_id") or ""), forms)

    def _cell(self, value: Any, kind: str) -> Any:
        if value is None:
            return ""
        if kind == "date-time":
            return wording.moment(local_time(value, self.zone), self.zone)
        return wording.clock(time.fromisoformat(value)) if kind == "time" else value

    async def _page(self, template: str, suggested: dict[str, Any], **values: Any) -> Response:
        agent, skill, name = self.view.path
        return await self.screen.page(
            template,
            self.fault.status if self.fault else 200,
            title=self.view.definition.title,
            owner=agent,
            identity={"skill": skill, "name": name, "agent": self.screen.chosen, "filtered": "yes"},
            here={key: value for key, value in self.query.items() if key not in ("after", "row")},
            is_filtered=any(self.filters.values()),
            filter_fields=action_forms.fields_of(self.view, self.filters),
            forms=[
                form_of(action, suggested, back=self.screen.here)
                for action in self.actions
                if action.definition.on == "view"
            ],
            has_feeds=bool(self.view.skill.marked_methods(FEED_MARK)),
            fault=self.fault,
            **values,
        )


def _suggestions(layout: CalendarLayout, day: date, now: datetime) -> dict[str, Any]:
    """Start the forms of a calendar on the day that it shows, so that nobody has to type it."""
    start = datetime.combine(day, time(min(now.hour + 1, 23) if day == now.date() else 9))
    return {"day": day, "date": day, layout.start: start, layout.end: start + timedelta(hours=1)}


def _day(text: str) -> date:
    with suppress(ValueError):
        if 1901 <= (day := date.fromisoformat(text)).year <= 2998:
            return day
    raise HTTPException(400, "The day is wrong. Write it as 2027-01-31.")
