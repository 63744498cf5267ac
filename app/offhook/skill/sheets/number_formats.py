"""This module writes a number, date or time as an Excel number format displays it."""

import calendar
import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

BUILT_IN_FORMATS = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    **dict.fromkeys([5, 6, 42], "$#,##0;($#,##0)"),
    **dict.fromkeys([7, 8, 44], "$#,##0.00;($#,##0.00)"),
    9: "0%",
    10: "0.00%",
    12: "# ?/?",
    13: "# ??/??",
    # Formats 14 and 22 follow the reader's country, so they are left to be written year first.
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    **dict.fromkeys([37, 38, 41], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40, 43], "#,##0.00;(#,##0.00)"),
    45: "mm:ss",
    46: "[h]:mm:ss",
}

_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_LONGEST_FORMAT = 255  # Excel allows no more.
_PLACES = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)

Value = bool | float | date | time | timedelta


class _Section(NamedTuple):
    """A format has up to four sections: for positive numbers, negative ones, zero and text."""

    tokens: tuple[str, ...]
    condition: tuple[str, float] | None


@lru_cache(maxsize=4096, typed=True)
def display(value: Value, number_format: str = "General") -> str:
    """Write a cell's value as the spreadsheet shows it."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        if number_format == "General":
            return _general(value)
        return " ".join(_number(value, _sections(number_format)).split())
    tokens = _sections(number_format)[0].tokens
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("ss" in tokens)
    if number_format == "General":
        return re.sub(r"(?<=\d\d:\d\d):00$", "", str(value).partition(".")[0])
    return _moment(value, tokens).strip()


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section((), None)]
    for token in _TOKEN.findall(number_format[:_LONGEST_FORMAT]):
        if token == ";":
            sections.append(_Section((), None))
        elif condition := _CONDITION.fullmatch(token):
            sections[-1] = sections[-1]._replace(condition=(condition[1], float(condition[2])))
        else:
            sections[-1] = sections[-1]._replace(tokens=(*sections[-1].tokens, token))
    return sections[:3]


def _literal(token: str) -> str:
    """Give the text that a token shows. Padding and colours show none."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:].removesuffix('"') if token[0] == '"' else token[1]
    return "" if len(token) > 1 and token[0] in "[_*" else token


def _general(number: float) -> str:
    """Write a number with Excel's 15 digits, and never with an exponent."""
    if number == int(number) and abs(number) < 1e15:
        return str(int(number))
    return f"{Decimal(f'{number:.15g}'):f}"


def _number(number: float, sections: list[_Section]) -> str:
    sign = "-" * (number < 0)
    if any(section.condition for section in sections):
        fitting = (
            section
            for section in sections
            if not section.condition
            or _COMPARISONS[section.condition[0]](number, section.condition[1])
        )
        tokens = next(fitting, _Section(("General",), None)).tokens
    elif number < 0 and len(sections) > 1:
        tokens = sections[1].tokens
        # A minus that shows only as red type would be lost in text.
        sign *= bool(tokens) and not set("-(") & set("".join(map(_literal, tokens)))
    else:
        tokens = sections[2 if number == 0 and len(sections) > 2 else 0].tokens
    size = abs(number)
    if any(token.lower() in ("e+", "e-") for token in tokens):
        return _general(number)
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places:
        shown = (_general(size) if t.lower() in ("general", "@") else _literal(t) for t in tokens)
        return sign + "".join(shown)
    if "/" in tokens[places[0] : places[-1] + 2] and "?" in tokens:
        whole, part = divmod(Fraction(size).limit_denominator(99), 1)
        return sign + (" ".join(str(piece) for piece in (whole, part) if piece) or "0")
    return sign + _digits(size, tokens, places)


def _digits(number: float, tokens: tuple[str, ...], places: list[int]) -> str:
    """Put a number's digits into the places of a format, such as "$#,##0.00" or "000-0000"."""
    point = tokens.index(".") if "." in tokens else len(tokens)
    before = [index for index in places if index < point]
    after = [index for index in places if index > point]
    commas = [index for index, token in enumerate(tokens) if token == ","]
    thousands = sum(index > places[-1] for index in commas)
    exact = Decimal(f"{number:.15g}").scaleb(2 * tokens.count("%") - 3 * thousands)
    rounded = exact.quantize(Decimal(1).scaleb(-len(after)), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(sum(tokens[index] == "0" for index in before))
    fraction = fraction.rstrip("0").ljust(sum(tokens[index] == "0" for index in after), "0")
    shown = ["" if token in (*_PLACES, ",") else _literal(token) for token in tokens]
    if before and any(before[0] < index < before[-1] for index in commas):
        shown[before[0]] = f"{int(whole):,}" if whole else ""
    elif before:
        for index in reversed(before[1:]):
            whole, shown[index] = whole[:-1], whole[-1:]
        shown[before[0]] = whole
    if point < len(tokens):
        shown[point] = ("" if before else whole) + "." * bool(fraction)
    for index, digit in zip(after, fraction, strict=False):
        shown[index] = digit
    return "".join(shown)


def _moment(value: date | time, tokens: tuple[str, ...]) -> str:
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    moment = value + timedelta(milliseconds=500)  # A stored 9:00 can be 8:59:59.999.
    codes = [token.lower() for token in tokens]
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else moment.hour
    units = [index for index, code in enumerate(codes) if code[0] in "ymdhs"]
    shown = list(map(_literal, tokens))
    for order, index in enumerate(units):
        code = codes[index]
        follows_hour = order > 0 and codes[units[order - 1]][0] == "h"
        before_second = order + 1 < len(units) and codes[units[order + 1]][0] == "s"
        if code[0] == "y":
            shown[index] = str(moment.year)[-2 if len(code) < 3 else 0 :]
        elif len(code) > 2 and code[0] in "md":
            day, month = calendar.day_name[moment.weekday()], calendar.month_name[moment.month]
            shown[index] = (day if code[0] == "d" else month)[: 3 if len(code) == 3 else None]
        else:
            month_or_minute = moment.minute if follows_hour or before_second else moment.month
            numbers = {"d": moment.day, "h": hour, "m": month_or_minute, "s": moment.second}
            shown[index] = str(numbers[code[0]]).zfill(len(code))
    half = "AM" if moment.hour < 12 else "PM"
    return "".join(half if c in ("am/pm", "a/p") else s for c, s in zip(codes, shown, strict=True))
