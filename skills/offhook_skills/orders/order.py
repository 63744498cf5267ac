"""This module adds an order up, and puts it into words."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

from offhook_skills.orders.menu import Menu, OrderLine
from offhook_skills.orders.money import to_cents
from offhook_skills.orders.options import DeliveryArea


@dataclass(frozen=True)
class Order:
    """These are priced lines, with the terms that apply to them. Without lines it is cancelled."""

    lines: list[OrderLine]
    tax_rate: Decimal
    area: DeliveryArea | None
    """This is None for an order that the caller picks up."""

    @property
    def subtotal(self) -> Decimal:
        return to_cents(sum((line.price for line in self.lines), Decimal(0)))

    @property
    def fee(self) -> Decimal:
        return to_cents(self.area.fee if self.area and self.lines else Decimal(0))

    @property
    def tax(self) -> Decimal:
        """This is worked out once, on the whole order, so no line's rounding can add a cent."""
        taxed = self.subtotal + (self.fee if self.area and self.area.taxed else 0)
        return to_cents(taxed * self.tax_rate)

    @property
    def total(self) -> Decimal:
        return self.subtotal + self.fee + self.tax

    @property
    def summary(self) -> str:
        return "; ".join(map(str, self.lines))

    def read_back(self, menu: Menu) -> str:
        parts = {"tax": self.tax, "delivery": self.fee}
        added = " and ".join(
            f"{menu.money(amount)} {name}" for name, amount in parts.items() if amount
        )
        total = menu.money(self.total) + (f", with {added}" if added else "")
        return f"{self.summary}. For {'delivery' if self.area else 'pickup'}, the total is {total}."

    def as_data(self) -> dict[str, Any]:
        """Return the order as JSON data. Amounts are text, so that they stay exact."""
        amounts = {"subtotal": self.subtotal, "tax": self.tax, "fee": self.fee, "total": self.total}
        return {
            "items": [asdict(line) | {"price": str(line.price)} for line in self.lines],
            "summary": self.summary,
            "delivery": self.area is not None,
            **{name: str(amount) for name, amount in amounts.items()},
        }
