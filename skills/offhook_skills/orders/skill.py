"""This module holds the options and the tools of the `orders` skill."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from offhook import (
    Call,
    OptionError,
    Peers,
    PromptSection,
    SignalWireAccount,
    Skill,
    SwaigFunctionResult,
    Tool,
    ToolError,
    Transaction,
    defuse,
    did_you_mean,
    spoken_list,
    tool,
)
from offhook.skill.fields import LONGEST_SMS, for_texts
from offhook.skill.hours import KeepsHours, Schedule
from offhook.skill.sheets import SheetError
from offhook.skill.templates import lines_of
from offhook_skills._lookups import UnstatedLimits
from offhook_skills.orders.asked_items import AskedItem, GivenItems, read_items
from offhook_skills.orders.customer import customer_of, given
from offhook_skills.orders.menu import Menu, NotOnMenu
from offhook_skills.orders.menu_files import read_menu
from offhook_skills.orders.money import usual_symbol
from offhook_skills.orders.names import match_key
from offhook_skills.orders.options import MenuEntry, OrdersConfig
from offhook_skills.orders.order import Order
from offhook_skills.orders.order_book import KeptOrder, keep_order, order_key

LONGEST_IN_PROMPT = 8_000

ShortText = Annotated[str, Field(max_length=200), UnstatedLimits]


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
        known = {match_key(n): n for name, entry in entries.items() for n in (name, *entry.extras)}
        for index, name in enumerate(self.config.sold_out):
            if match_key(name) not in known:
                fault = f'"{name}" is not on the menu{did_you_mean(name, known.values())}'
                yield OptionError(f"sold_out: {fault}", "sold_out", index)
        if self.config.holidays and not self.config.hours:
            yield OptionError('"holidays" needs "hours"', "holidays")
        if not self._own_hours and len(KeepsHours.among(peers.skills)) > 1:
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
    async def search_menu(self, query: ShortText) -> str:
        """Find items on the menu, with their sizes, extras and prices."""
        found = self._menu.nearest(query, 10)
        return "\n".join(map(self._menu.describe, found)) or "Nothing like that is on the menu."

    @tool
    async def set_order(
        self,
        items: GivenItems,
        call: Call,
        delivery: bool | None = None,
    ) -> str:
        """Set the whole order, in place of any earlier one, and get its total.

        Args:
            items: Everything that the caller wants. None at all cancels the order.
            delivery: True for delivery, false for pickup.
        """
        earlier = call.state.get(self._draft_key, {})
        if delivery is None:
            delivery = earlier.get("delivery", False) and bool(self.config.delivery)
        # An order that the caller has asked to change must not be placed as it was.
        call.state[self._draft_key] = {**earlier, "delivery": delivery, "is_ready": False}
        try:
            asked = read_items(items)
        except ValueError as fault:
            raise ToolError(f"The order is not set. {fault}") from None
        placed = None if asked else await self._placed(call)
        if not (asked or placed):
            return "The order is empty. Nothing has been placed."
        order = self._priced(asked, delivery, call)
        data = order.as_data()
        is_changed = any(earlier.get(name) != value for name, value in data.items())
        revision = earlier.get("revision", 0) + is_changed
        call.state[self._draft_key] = {**data, "revision": revision, "is_ready": True}
        place = self.tool_name("place_order")
        if placed:
            return f"Order {placed['number']} is not cancelled until you call {place}."
        needs = "a name"
        if order.area:
            needs += ", the address and its zip code" if order.area.zips else " and the address"
        words = f"{order.read_back(self._menu)} This is not placed yet: {place} needs {needs}."
        if unpaid := [extra for line in order.lines for extra in self._menu.unpaid_extras(line)]:
            words += f" A note adds no {spoken_list(unpaid)}: if wanted, set it again under extras."
        return words

    @tool(writes=True, resumable=True)
    async def place_order(
        self,
        name: ShortText,
        call: Call,
        address: ShortText | None = None,
        zip: ShortText | None = None,
    ) -> SwaigFunctionResult:
        """Place the order that was read back, or its change. Delivery needs address and zip."""
        order = self._agreed(call)
        address, zip = given(address), given(zip)
        if order.area and not (address or zip) and (placed := await self._placed(call)):
            address, zip = placed["address"], placed["zip"]
        customer = customer_of(order, name, address, zip, can_deliver=bool(self.config.delivery))
        customer["phone"] = call.person
        today, parties = self.agent.now().date(), self._text_parties(call)
        # An action goes through the platform alone, so it also serves without REST credentials.
        by_action = not SignalWireAccount.of(self.agent.env).is_complete

        def keep(store: Transaction) -> KeptOrder:
            kept = keep_order(store, call, order, customer, self._menu, today)
            if kept.is_news and parties and not by_action and store.may_text(*parties):
                store.send_text(to=parties[0], from_=parties[1], body=self._text(kept), call=call)
            return kept

        kept = await self.data.transaction(keep)
        call.state[self._key] = kept.data
        reply = SwaigFunctionResult(kept.words)
        if kept.is_news and parties and by_action:
            reply.send_sms(to=parties[0], from_=parties[1], body=self._text(kept))
        return reply

    @property
    def _key(self) -> str:
        return "order" if self.id == self.name else self.id

    @property
    def _draft_key(self) -> str:
        """This is the state key of the order that was read back.

        What is only read back stays apart, so that nothing takes it for a placed order.
        """
        return f"_{self._key}_draft"

    async def _placed(self, call: Call) -> Any:
        """Return the order that staff have. After an outage, the call's state may lack it."""
        return await self.data.get(order_key(call))

    def _placing(self, arguments: dict[str, Any], call: Call) -> object:
        """Return the write's effect. It has the revision, since going back is a change too."""
        draft = call.state.get(self._draft_key, {})
        return [self.id, draft.get("revision"), draft.get("is_ready"), arguments]

    def _agreed(self, call: Call) -> Order:
        """Return the order that was read back, if today's menu still gives its total."""
        draft, set_order = call.state.get(self._draft_key, {}), self.tool_name("set_order")
        if not draft.get("is_ready"):
            raise ToolError(f"Nothing was placed. Call {set_order} with the whole order first.")
        order = self._priced(read_items(draft["items"]), draft["delivery"], call)
        if str(order.total) != draft["total"]:
            raise ToolError(
                f"Nothing was placed, because prices have changed. Call {set_order} again."
            )
        return order

    def _text_parties(self, call: Call) -> tuple[str, str] | None:
        """Return the recipient and the sender of the confirmation, if there is to be one."""
        person, own = lines_of(call)
        to = self.config.confirm and for_texts(person, self.agent.region, receiving=True)
        sender = to and for_texts(own, self.agent.region, receiving=False)
        return (to, sender) if to and sender else None

    def _text(self, kept: KeptOrder) -> str:
        return self.agent.sign(kept.words)[:LONGEST_SMS]

    def _priced(self, items: list[AskedItem], delivery: bool, call: Call) -> Order:
        """Check the hours, each line and the terms of delivery, and report all faults at once."""
        followed = KeepsHours.among(call.agent.skills).values()
        hours, now = self._own_hours or next(iter(followed), None), self.agent.now()
        if items and hours and not hours.is_open(now):
            raise ToolError(f"No order can be taken or changed: we are {hours.status(now)}.")
        lines, faults = [], []
        for item in items:
            try:
                note = item.note and call.for_staff(item.note)
                lines.append(self._menu.price(item.model_copy(update={"note": note})))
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
