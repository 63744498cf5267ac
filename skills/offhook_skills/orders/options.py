"""This module defines a menu and a delivery area, as the YAML describes them."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from offhook import OneOrMore, Options, SkillConfig
from offhook.skill.hours import Holidays, Week
from offhook_skills.orders.money import Price, Rate

# YAML reads a size such as 12, or a postal code, as a number.
MenuName = Annotated[str, BeforeValidator(lambda name: str(name).strip()), Field(min_length=1)]


def _free_if_listed(extras: Any) -> Any:
    return dict.fromkeys(extras, 0) if isinstance(extras, list) else extras


class MenuEntry(Options):
    """This is one thing on the menu. A bare number stands for its price."""

    price: Price | None = Field(None, description="Its price, if it has no sizes.")
    sizes: dict[MenuName, Price] = Field({}, description="The price of each size.")
    extras: Annotated[dict[MenuName, Price], BeforeValidator(_free_if_listed)] = Field(
        {}, description="What each extra adds to the price. Those in a plain list are free."
    )
    aliases: OneOrMore[MenuName] = Field([], description="Other names that callers use for it.")
    description: str | None = Field(None, description="What it is, for the model.")
    sold_out: bool = Field(False, description="Whether it cannot be ordered for now.")

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | MenuEntry) else {"price": value}

    @model_validator(mode="after")
    def _has_one_kind_of_price(self) -> Self:
        if (self.price is None) == (not self.sizes):
            raise ValueError('give either a "price" or "sizes"')
        return self


class DeliveryArea(Options):
    """This says where orders are delivered, and on what terms."""

    zips: OneOrMore[MenuName] = Field([], description="The postal codes served. By default, any.")
    fee: Price = Field(Decimal(0), description="What delivery costs.")
    minimum: Price = Field(Decimal(0), description="The least that the items must come to.")
    taxed: bool = Field(False, description="Whether the fee is taxed too.")

    def covers(self, code: str) -> bool:
        """Say whether a postal code is in the area.

        A listed code also covers its longer forms, such as 60614-1234 and SW1A 1AA.
        """
        whole = compact(code)
        forms = {whole, whole[:5] if whole.isdigit() and len(whole) == 9 else whole}
        if not whole.isdigit() and len(whole) > 4:
            forms.add(whole[:-3])
        return not self.zips or any(compact(one) in forms for one in self.zips)

    def could_be_whole(self, code: str) -> bool:
        """Say whether a postal code is long enough.

        Where all codes are numbers, a short one was misheard, or has lost a leading zero.
        """
        listed, given = [compact(one) for one in self.zips], compact(code)
        if not all(map(str.isdigit, listed)):
            return True
        return given.isdigit() and len(given) in {*map(len, listed), 9}


def compact(code: str) -> str:
    """Spell a postal code in capitals, with no spaces or punctuation."""
    return "".join(filter(str.isalnum, code.upper()))


MenuOrFile = Annotated[
    Annotated[dict[MenuName, MenuEntry], Tag("items")] | Annotated[Path, Tag("file")],
    Discriminator(lambda menu: "file" if isinstance(menu, str | Path) else "items"),
]


class OrdersConfig(SkillConfig):
    """These are the options of the `orders` skill."""

    menu: MenuOrFile = Field(description="The items by name, or a YAML, CSV or Excel file.")
    sold_out: OneOrMore[MenuName] = Field([], description="Items and extras that have run out.")
    tax: Rate = Field(Decimal(0), description="Added to the items' prices, such as 8.25%.")
    delivery: DeliveryArea | None = Field(None, description="Without it, orders are picked up.")
    currency: str | None = Field(None, description="The symbol. By default $, £ or €, by region.")
    hours: Week | None = Field(
        None, description="When orders are taken. By default, business_hours."
    )
    holidays: Holidays = Field([], description="Days that differ from its own `hours`.")
    confirm: bool = Field(False, description="Text the caller the order and its number.")
    in_prompt: bool | None = Field(
        None, description="Whether the menu is in the prompt. By default, if it is small."
    )
