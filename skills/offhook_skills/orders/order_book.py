"""This module keeps each call's one order, and tells staff about it."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from offhook import Call, Transaction
from offhook_skills.orders.menu import Menu
from offhook_skills.orders.order import Order

_FIRST_NUMBER = 101
# The inbox keeps the order. This copy only lets the same call change it.
_KEPT = timedelta(days=2)


class KeptOrder(NamedTuple):
    """This is an order as it is stored, with the words that confirm it."""

    data: dict[str, Any]
    words: str
    is_news: bool


def order_key(call: Call) -> str:
    return f"order/{call.id}"


def keep_order(
    store: Transaction, call: Call, order: Order, customer: dict[str, Any], menu: Menu, today: date
) -> KeptOrder:
    """Store the order in place of the call's earlier one. The same order again changes nothing."""
    key = order_key(call)
    earlier = store.get(key)
    number = earlier["number"] if earlier else _next_number(store, today)
    data = {"number": number, **order.as_data(), **customer, "cancelled": not order.lines}
    details = f" {order.read_back(menu)}" if order.lines else ""
    details += f" It goes to {data['address']}." if data["address"] else ""
    if data == earlier:
        state = "placed like this" if order.lines else "cancelled"
        return KeptOrder(data, f"Order {number} was already {state}.{details}", is_news=False)
    news = "is cancelled" if not order.lines else "is changed" if earlier else "is placed"
    store.set(key, data, person=call.person, expires=_KEPT)
    title = f"Order {number} for {data['name']}" + (f" {news}" if earlier else "")
    if order.lines:
        title += ": delivery" if order.area else ": pickup"
    store.add_to_inbox("order", title, _shown(order, data, menu), key=key, call=call)
    store.emit("order.changed" if earlier else "order.placed", data, call=call)
    return KeptOrder(data, f"Order {number} {news}.{details}", is_news=True)


def _next_number(store: Transaction, today: date) -> int:
    number: int = store.get(f"number/{today}", _FIRST_NUMBER)
    store.set(f"number/{today}", number + 1, expires=_KEPT)
    return number


def _shown(order: Order, data: dict[str, Any], menu: Menu) -> dict[str, Any]:
    """Return the details of the inbox item as ready text, with one line for each item."""
    shown = {
        "name": data["name"],
        "items": [str(line) for line in order.lines],
        "total": order.lines and menu.money(order.total),
        "address": data["address"],
        "zip": data["zip"],
    }
    return {name: value for name, value in shown.items() if value}
