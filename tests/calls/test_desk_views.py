"""What becomes of a skill's views and actions when they page themselves, leak or fail."""

import asyncio

import pytest
from pydantic import BaseModel

from offhook import (
    CalendarLayout,
    Harness,
    Skill,
    ToolError,
    ViewPage,
    ViewQuery,
    keep_secret,
    staff_action,
    view,
)
from offhook.calls import desk_views
from offhook.calls.desk import ADMIN, Desk, DeskError


class Tenant(BaseModel):
    id: str
    pin: str = "4821"
    remark: str = "The portal's key is portal-key-123."


class Tenants(Skill):
    async def setup(self):
        keep_secret("portal-key-123")

    @view("Tenants")
    def everyone(self, query: ViewQuery, floor: int = 1) -> ViewPage[Tenant]:
        return ViewPage([Tenant(id=f"{floor}{query.after}")], "B")

    @staff_action("Evict", on="view", view="everyone")
    async def evict(self, how: str) -> str:
        if how == "slowly":
            await asyncio.Event().wait()
        raise ToolError("Lost.", uncertain=True) if how == "unsurely" else KeyError("inner detail")


@pytest.fixture
async def desk():
    async with Harness(Tenants()) as harness:
        yield Desk(ADMIN, harness.store, harness.runtime.reloader)


async def test_a_view_that_pages_itself_gets_its_position_and_typed_filters(desk):
    [tenants] = desk_views.views(desk)
    rows, next = await desk_views.read_view(tenants, {"floor": "04"}, after="A")
    assert (rows[0]["id"], next) == ("4A", "B")


async def test_no_credential_leaves_in_a_row(desk):
    [tenants] = desk_views.views(desk)
    [row], _ = await desk_views.read_view(tenants, {})
    assert (row["pin"], row["remark"]) == ("[redacted]", "The portal's key is [redacted].")


@pytest.mark.parametrize(("how", "status"), [("slowly", 504), ("unsurely", 502), ("badly", 500)])
async def test_an_action_that_may_have_happened_says_so(desk, monkeypatch, how, status):
    monkeypatch.setattr(desk_views, "PATIENCE_SECONDS", 0.05)
    with pytest.raises(DeskError, match="may or may not have been done") as refused:
        await desk_views.run_action(desk, *desk_views.actions(desk), {"how": how})
    assert (refused.value.status, "inner detail" in str(refused.value)) == (status, False)


def test_a_view_that_could_not_be_shown_is_refused_where_it_is_written():
    def untyped(self): ...

    def typed(self) -> list[Tenant]: ...

    with pytest.raises(TypeError, match="must return list"):
        view("Tenants")(untyped)
    with pytest.raises(TypeError, match='Tenant has no field "start"'):
        view("Tenants", calendar=CalendarLayout(title="id"))(typed)
