"""This module checks who an order is for, and where it goes."""

from offhook import ToolError
from offhook.skill.fields import is_blank, is_placeholder
from offhook_skills.orders.order import Order


def customer_of(
    order: Order, name: str, address: str | None, zip: str | None, *, can_deliver: bool
) -> dict[str, str | None]:
    """Return the details to keep with the order, or raise a `ToolError` that says what to ask."""
    area = order.area if order.lines else None
    needed: dict[str, str | None] = {"name": name}
    if area:
        needed |= {"address": address, "zip code": zip} if area.zips else {"address": address}
    if lacking := [what for what, text in needed.items() if not _is_given(text)]:
        raise ToolError(f"Nothing was placed. Ask for the {' and the '.join(lacking)}.")
    if area and zip and not area.covers(zip):
        raise ToolError(f"Nothing was placed: we do not deliver to {zip}. Offer pickup.")
    # The caller would wait for a delivery that the kitchen does not know of.
    if can_deliver and order.lines and not area and _is_given(address):
        raise ToolError(
            "Nothing was placed: this order is priced for pickup. For delivery, set the order"
            " again with delivery: true. Otherwise leave the address out."
        )
    return {
        "name": name.strip(),
        "address": address if area else None,
        "zip": zip if area else None,
    }


def _is_given(text: str | None) -> bool:
    return not (is_blank(text) or is_placeholder(text or ""))
