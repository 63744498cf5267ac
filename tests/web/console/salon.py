"""A made-up salon whose drop-in has everything that a skill can show to staff."""

SKILL = '''
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from offhook import (
    ActionContext, CalendarLayout, Call, JobError, Skill, ToolError, ViewQuery,
    feed, job, staff_action, tool, view,
)


class Visit(BaseModel):
    id: str
    name: str
    stylist: str
    start: datetime
    end: datetime
    phone: str = ""


class Parcel(BaseModel):
    id: str
    items: list[str] = Field(title="What is in it")
    size: str
    is_gift: bool
    due: date | None
    is_waiting: bool = True


class Salon(Skill):
    """Runs a salon."""

    def stylists(self):
        return ["Ana", "Ben", "Cy"]

    @tool(writes=True)
    async def tell_staff(self, kind: str, title: str, details: dict, call: Call) -> str:
        """Put anything in the inbox."""
        await self.data.transaction(lambda t: t.add_to_inbox(kind, title, details, call=call))
        return "Told."

    @tool(writes=True)
    async def book_visit(self, full_name: str, day: str) -> str:
        """Book with a service that never answers."""
        raise ToolError("The booking service did not answer.", uncertain=True)

    @tool(writes=True)
    async def ask_for_stock(self) -> str:
        """Queue a job that fails until a file exists."""
        await self.schedule(self.order_stock, {})
        return "Asked."

    @job
    async def order_stock(self) -> None:
        if not Path("supplier-is-open").exists():
            raise JobError("The supplier is closed.", final=True)

    @view("Diary", calendar=CalendarLayout("name", "stylist"), choices={"stylist": stylists})
    async def diary(self, query: ViewQuery, stylist: str = "") -> list[Visit]:
        visits = [Visit(**one) for one in (await self.data.range(prefix="visit:")).values()]
        wanted = [visit for visit in visits if stylist in ("", visit.stylist)]
        return [visit for visit in wanted if visit.start < query.end and visit.end > query.start]

    @staff_action("Add", on="view", view="diary", choices={"stylist": stylists})
    async def add(
        self, name: str, stylist: str, day: date, at: time, minutes: int = 60, phone: str = ""
    ) -> str:
        if name == "Nobody":
            raise ToolError("Nobody cannot be booked.")
        start = datetime.combine(day, at, self.agent.timezone)
        end = start + timedelta(minutes=minutes)
        visit = Visit(id=name, name=name, stylist=stylist, start=start, end=end, phone=phone)
        await self._keep(visit)
        return f"{name} is booked."

    @staff_action("Move", on="row", view="diary")
    async def move(self, context: ActionContext, start: datetime) -> str:
        visit = Visit(**await self.data.get(f"visit:{context.row}"))
        visit.start, visit.end = start, start + (visit.end - visit.start)
        await self._keep(visit)
        return f"Moved by {context.user}."

    @view("Parcels")
    async def parcels(self, only_waiting: bool = False) -> list[Parcel]:
        parcels = [Parcel(**one) for one in (await self.data.range(prefix="parcel:")).values()]
        return [parcel for parcel in parcels if parcel.is_waiting or not only_waiting]

    @staff_action("Pack", on="view", view="parcels")
    async def pack(
        self, items: list[str], size: Literal["small", "large"], is_gift: bool = True,
        due: date | None = None,
    ) -> str:
        parcel = Parcel(id=items[0], items=items, size=size, is_gift=is_gift, due=due)
        await self.data.set(f"parcel:{parcel.id}", parcel.model_dump(mode="json"))
        return "Packed."

    @staff_action("Hand over", on="row", view="parcels", when="is_waiting")
    async def hand_over(self, context: ActionContext) -> str:
        await self.data.change(f"parcel:{context.row}", lambda p: p | {"is_waiting": False}, {})
        return "Handed over."

    @staff_action("Note as a regular", on="call")
    async def regular(self, context: ActionContext) -> str:
        return f"{context.caller} is a regular."

    @feed("Visitors", content_type="text/plain", each=stylists)
    async def visitors(self, stylist: str) -> str:
        return f"The visitors of {stylist}."

    async def _keep(self, visit):
        await self.data.set(f"visit:{visit.id}", visit.model_dump(mode="json"))
'''

FILES = {"skills/salon.py": SKILL}
YAML = """\
name: Shear Joy
prompt: Hello.
timezone: America/Chicago
outcomes:
  booked: {type: yes_no}
  mood: {type: choice, choices: [good, neutral, bad]}
skills:
  salon:
  info_gatherer: {fields: [{name: full_name}, {name: email, type: email}]}
"""


def tell_staff(phone, title, kind="message", **details):
    return phone.says("tell_staff", kind=kind, title=title, details=details)
