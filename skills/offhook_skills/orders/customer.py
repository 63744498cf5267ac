"""This module checks who an order is for, and where it goes."""

from offhook import ToolError
from offhook.skill.fields import is_left_out, spoken_as_digits
from offhook_skills.orders.names import match_key
from offhook_skills.orders.options import DeliveryArea, compact
from offhook_skills.orders.order import Order

_NO_ADDRESS = ("pickup", "pick up", "for pickup", "collection", "takeout", "carryout")


def customer_of(
    order: Order, name: str, address: str | None, zip: str | None, *, can_deliver: bool
) -> dict[str, str | None]:
    """Return the details to keep with the order, or raise a `ToolError` that says what to ask."""
    area = order.area if order.lines else None
    address = None if match_key(address or "") in _NO_ADDRESS else given(address)
    needed = {"name": given(name)}
    if area:
        needed |= {"address": address, "zip code": zip} if area.zips else {"address": address}
    if lacking := [what for what, text in needed.items() if not text]:
        raise ToolError(f"Nothing was placed. Ask for the {' and the '.join(lacking)}.")
    # The caller would wait for a delivery that the kitchen does not know of.
    if can_deliver and order.lines and not area and address:
        raise ToolError(
            "Nothing was placed: this order is priced for pickup. For delivery, set the order"
            " again with delivery: true. Otherwise leave the address out."
        )
    return {
        "name": name.strip(),
        "address": address if area else None,
        "zip": _served(area, zip) if area and zip else None,
    }


def given(text: str | None) -> str | None:
    """Return an argument's text, or None if the model only filled the place."""
    return None if text is None or is_left_out(text) else text.strip()


def _served(area: DeliveryArea, code: str) -> str:
    if area.covers(code):
        return code
    if area.covers(heard := compact(spoken_as_digits(code))):
        return heard
    if not area.could_be_whole(heard):
        raise ToolError(
            f'Nothing was placed: "{code}" is not a whole zip code. Check it, and give it as text.'
        )
    raise ToolError(f"Nothing was placed: we do not deliver to {code}. Offer pickup.")
