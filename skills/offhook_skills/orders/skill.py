"""This module holds the options and the tools of the `orders` skill."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from offhook import (
    Call,
    OptionError,
    Peers,
    PromptSection,
    Skill,
    SwaigFunctionResult,
    Tool,
    ToolError,
    Transaction,
    defuse,
    did_you_mean,
    tool,
)
from offhook.skill.fields import LONGEST_SMS, for_texts
from offhook.skill.hours import KeepsHours, Schedule
from offhook.skill.sheets import SheetError
from offhook.skill.templates import lines_of
from offhook_skills.orders.customer import customer_of
from offhook_skills.orders.menu import AskedItem, Menu, NotOnMenu, plain
from offhook_skills.orders.menu_files import read_menu
from offhook_skills.orders.money import usual_symbol
from offhook_skills.orders.options import MenuEntry, OrdersConfig
from offhook_skills.orders.order import Order

LONGEST_IN_PROMPT = 8_000

_FIRST_NUMBER = 101
# The inbox keeps the order. This copy only lets the same call change it.
_KEPT = timedelta(days=2)

Words = Annotated[str, Field(max_length=200)]


class Orders(Skill):
    """Takes an order from your menu, adds it up, and puts it in the inbox."""

    tags = ("front desk",)

    Config = OrdersConfig

    config: OrdersConfig

    async def setup(self) -> None:
        config = self.config
        entries, self._warnings = await asyncio.to_thread(self._read_menu)
        self._menu = Menu(
            entries, config.sold_out, config.currency or usual_symbol(self.agent.region)
        )
        self._listing = [defuse(self._menu.describe(name)) for name in entries]
        is_small = sum(map(len, self._listing)) <= LONGEST_IN_PROMPT
        self._is_in_prompt = is_small if config.in_prompt is None else config.in_prompt
        self._own_hours = (
            Schedule(config.hours, config.holidays, self.agent.timezone) if config.hours else None
        )

    def watched(self) -> Iterable[Path]:
        return [self.config.menu] if isinstance(self.config.menu, Path) else []

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        yield from self._warnings
        entries = self._menu.entries
        known = {plain(n): n for name, entry in entries.items() for n in (name, *entry.extras)}
        for index, name in enumerate(self.config.sold_out):
            if plain(name) not in known:
                fault = f'"{name}" is not on the menu{did_you_mean(name, known.values())}'
                yield OptionError(f"sold_out: {fault}", "sold_out", index)
        if self.config.holidays and not self.config.hours:
            yield OptionError('"holidays" needs "hours"', "holidays")
        if not self._own_hours and len(_schedules(peers)) > 1:
            yield OptionError('several skills keep opening hours; give this one its own "hours"')

    def tools(self) -> Iterable[Tool]:
        offered = {one.name: one for one in super().tools()}
        offered["place_order"] = replace(offered["place_order"], effect=self._placing)
        if self._is_in_prompt:
            del offered["search_menu"]
        return offered.values()

    def hints(self) -> Iterable[str]:
        return list(self._menu.entries) if self._is_in_prompt else []

    def prompt_sections(self) -> Iterable[PromptSection]:
        how = (
            f"Gather the whole order, call {self.tool_name('set_order')} once, and read back what"
            f" it says. If the caller agrees, call {self.tool_name('place_order')}. To change an"
            " order, do both again with all its items. Never add prices up yourself."
        )
        body = f"{how} {self._terms()}"
        if self._is_in_prompt:
            return [PromptSection(title="Orders", body=f"{body} The menu:", bullets=self._listing)]
        return [
            PromptSection(
                title="Orders", body=f"{body} {self.tool_name('search_menu')} gives prices."
            )
        ]

    @tool
    async def search_menu(self, query: Words) -> str:
        """Find items on the menu, with their sizes, extras and prices."""
        found = self._menu.nearest(query, 10)
        return "\n".join(map(self._menu.describe, found)) or "Nothing like that is on the menu."

    @tool
    async def set_order(
        self,
        items: Annotated[list[AskedItem], Field(max_length=100)],
        call: Call,
        delivery: bool | None = None,
    ) -> str:
        """Set the whole order, in place of any earlier one, and get its total.

        Args:
            items: Everything that the caller wants. None at all cancels the order.
            delivery: True for delivery, false for pickup.
        """
        earlier = call.state.get(self._key, {})
        if delivery is None:
            delivery = earlier.get("delivery", False)
        # An order that the caller has asked to change must not be placed as it was.
        call.state[self._key] = {**earlier, "delivery": delivery, "is_ready": False}
        if not (items or earlier.get("number")):
            return "The order is empty. Nothing has been placed."
        order = self._priced(items, delivery, call)
        data = order.as_data()
        is_changed = any(earlier.get(name) != value for name, value in data.items())
        revision = earlier.get("revision", 0) + is_changed
        call.state[self._key] = {**earlier, **data, "revision": revision, "is_ready": True}
        place = self.tool_name("place_order")
        if not items:
            return f"Order {earlier['number']} is not cancelled until you call {place}."
        needs = "a name, the address and its zip code" if delivery else "a name"
        return f"{order.read_back(self._menu)} This is not placed yet: {place} needs {needs}."

    @tool(writes=True, resumable=True)
    async def place_order(
        self, name: Words, call: Call, address: Words | None = None, zip: Words | None = None
    ) -> SwaigFunctionResult:
        """Place the order that was read back, or its change. Delivery needs address and zip."""
        draft = call.state.get(self._key, {})
        set_order = self.tool_name("set_order")
        if not draft.get("is_ready"):
            raise ToolError(f"Nothing was placed. Call {set_order} with the whole order first.")
        order = self._priced(
            [AskedItem(**line) for line in draft["items"]], draft["delivery"], call
        )
        if str(order.total) != draft["total"]:
            raise ToolError(
                f"Nothing was placed, because prices have changed. Call {set_order} again."
            )
        customer = customer_of(order, name, address, zip, can_deliver=bool(self.config.delivery))
        data = order.as_data() | customer | {"phone": call.person}
        number, news = await self.data.transaction(partial(self._keep, call=call, data=data))
        call.state[self._key] = {**draft, **data, "number": number}
        details = order.read_back(self._menu) if order.lines else ""
        words = f"Order {number} {news or 'was already placed like this'}. {details}".strip()
        reply = SwaigFunctionResult(words)
        person, own = lines_of(call)
        to = for_texts(person, self.agent.region, receiving=True)
        sender = for_texts(own, self.agent.region, receiving=False)
        if news and self.config.confirm and to and sender:
            reply.send_sms(to=to, from_=sender, body=f"{self.agent.name}: {words}"[:LONGEST_SMS])
        return reply

    @property
    def _key(self) -> str:
        return "order" if self.id == self.name else self.id

    def _placing(self, arguments: dict[str, Any], call: Call) -> object:
        """Going back to an earlier order is a change too, so the revision decides."""
        draft = call.state.get(self._key, {})
        return [self.id, draft.get("revision"), draft.get("is_ready"), arguments]

    def _priced(self, items: list[AskedItem], delivery: bool, call: Call) -> Order:
        """Check the hours, each line and the terms of delivery, and report all faults at once."""
        hours, now = self._own_hours or next(iter(_schedules(call.agent)), None), self.agent.now()
        if items and hours and not hours.is_open(now):
            raise ToolError(f"No order can be taken or changed: we are {hours.status(now)}.")
        lines, faults = [], []
        for item in items:
            try:
                lines.append(self._menu.price(item))
            except NotOnMenu as fault:
                faults.append(str(fault))
        area = self.config.delivery if delivery else None
        order = Order(lines, self.config.tax, area)
        if delivery and not area:
            faults.append("We do not deliver. Offer pickup.")
        elif area and lines and not faults and order.subtotal < area.minimum:
            least, short = map(self._menu.money, (area.minimum, area.minimum - order.subtotal))
            faults.append(f"Delivery needs {least} of items, and this is {short} short.")
        if faults:
            raise ToolError(f"The order is not set. {' '.join(faults)}")
        return order

    def _keep(self, store: Transaction, call: Call, data: dict[str, Any]) -> tuple[int, str | None]:
        """Store the call's one order. Return its number, and what is new about it, if anything."""
        key = f"order/{call.id}"
        earlier = store.get(key)
        if earlier and earlier | data == earlier:
            return earlier["number"], None
        counter = f"number/{self.agent.now().date()}"
        number: int = earlier["number"] if earlier else store.get(counter, _FIRST_NUMBER)
        if not earlier:
            store.set(counter, number + 1, expires=_KEPT)
        news = "is cancelled" if not data["items"] else "is changed" if earlier else "is placed"
        data = {"number": number, **data, "cancelled": not data["items"]}
        store.set(key, data, person=call.person, expires=_KEPT)
        how, total = (
            "delivery" if data["delivery"] else "pickup",
            self._menu.money(Decimal(data["total"])),
        )
        title = f"Order {number} for {data['name']}" + (f" {news}" if earlier else "")
        shown = {
            "order": data["summary"],
            "total": total,
            "address": data["address"],
            "zip": data["zip"],
        }
        details = {name: value for name, value in shown.items() if value and data["items"]}
        store.add_to_inbox(
            "order", title + f": {how}" * bool(data["items"]), details, key=key, call=call
        )
        store.emit("order.changed" if earlier else "order.placed", data, call=call)
        return number, news

    def _terms(self) -> str:
        area, money = self.config.delivery, self._menu.money
        if not area:
            return "Orders are picked up; we do not deliver."
        terms = f"Ask whether it is for pickup or delivery. Delivery costs {money(area.fee)}"
        terms += f", on orders from {money(area.minimum)}" if area.minimum else ""
        return terms + (f", to {', '.join(area.zips)} only." if 0 < len(area.zips) <= 30 else ".")

    def _read_menu(self) -> tuple[dict[str, MenuEntry], list[str]]:
        menu, warnings = self.config.menu, []
        if isinstance(path := menu, Path):
            try:
                menu, found = read_menu(path, self.agent.language)
            except (OSError, SheetError, ValueError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                raise OptionError(f"{path.name}: {cause}", "menu") from None
            warnings = [f"{path.name}: {warning}" for warning in found]
        if not menu or isinstance(menu, Path):
            raise OptionError("the menu has no items", "menu")
        return menu, warnings


def _schedules(peers: Peers) -> list[Schedule]:
    return [skill.opening_hours for skill in peers.skills.values() if isinstance(skill, KeepsHours)]
