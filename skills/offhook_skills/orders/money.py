"""This module reads and rounds amounts of money, which are always exact decimals."""

import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

_CENT = Decimal("0.01")
_SIGN = r"(?:[A-Z]{0,2}[$€£]|[A-Z]{3})?"
_AMOUNT = re.compile(
    rf"\+?{_SIGN}\s*(?:(?P<plain>[0-9]{{0,7}}[.,][0-9]{{1,2}}|[0-9]{{1,7}})"
    rf"|(?P<commas>[0-9]{{1,3}},[0-9]{{3}}\.[0-9]{{2}})"
    rf"|(?P<dots>[0-9]{{1,3}}[. ][0-9]{{3}},[0-9]{{2}}))"
    rf"\s*{_SIGN}"
)
_PERCENTAGE = re.compile(r"([0-9]{1,2}(?:[.,][0-9]{1,4})?)\s*%")
_EURO_REGIONS = "AT BE BG CY DE EE ES FI FR GR HR IE IT LT LU LV MT NL PT SI SK"


def read_price(given: object) -> Decimal:
    """Read 9.5, $9.50 or 9,50 €. An amount such as 1,250 could be two things, and is refused."""
    text = " ".join(str(given).split())
    if text.lower() == "free":
        return to_cents(Decimal(0))
    if not (found := _AMOUNT.fullmatch(text)):
        raise ValueError(f'"{text[:40]}" should be a price, such as 9.50 or 1250.00')
    digits = found["commas"].replace(",", "") if found["commas"] else found["plain"]
    digits = digits or re.sub("[. ]", "", found["dots"])
    return to_cents(Decimal(digits.replace(",", ".")))


def _read_rate(given: object) -> Decimal:
    if found := _PERCENTAGE.fullmatch(str(given).strip()):
        return Decimal(found[1].replace(",", ".")) / 100
    if str(given).strip() != "0":
        raise ValueError("should be a percentage with its sign, such as 8.25%")
    return Decimal(0)


def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(_CENT, ROUND_HALF_UP)


def usual_symbol(region: str) -> str:
    return "£" if region == "GB" else "€" if region in _EURO_REGIONS.split() else "$"


Price = Annotated[Decimal, BeforeValidator(read_price), WithJsonSchema({"type": "number"})]
Rate = Annotated[Decimal, BeforeValidator(_read_rate), WithJsonSchema({"type": "string"})]
