"""This module reads a menu from a YAML, CSV or Excel file. It blocks."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from offhook.skill.fields import is_left_out, read_yes_no
from offhook.skill.sheets import Row, Sheet, read_grids, read_sheet
from offhook_skills.orders.menu_yaml import read_yaml_menu
from offhook_skills.orders.money import read_price
from offhook_skills.orders.names import match_key
from offhook_skills.orders.options import MenuEntry

MOST_ROWS = 50_000

_HEADER_ROWS = 10
_COLUMNS = {
    "name": r"(?:menu )?(?:item|dish|product)(?: name)?|name",
    "price": r"price(?: \(?(?:[$€£]|[a-z]{3})\)?)?",
    "size": r"size",
    "extras": r"extras?|toppings|add ?ons",
    "aliases": r"alias(?:es)?|also called|other names",
    "description": r"description|ingredients",
    "sold_out": r"sold out|out of stock",
    "available": r"available|in stock",
    "section": r"category|section",
}
_SIZE_COLUMN = re.compile(
    r"(?:(?:extra |x ?)?(?:small|large)|medium|regular|[sml]|x{1,2}l|half|whole|full|single"
    r"|double|slice|personal|family|cup|bowl|glass|bottle|pint"
    r"|[0-9]{1,2} ?(?:\"|in|inch|oz|cm))(?: price)?"
)
_OVER_SIZES = re.compile(r"^(?:price|size)s? (?:\((?:[$€£]|[a-z]{3})\) |[$€£] )?")
_EXTRA = re.compile(r"(?P<name>.*?\S)[\s:=(]+(?P<price>\+?[$€£]?\s?[0-9][0-9.,]*\s?€?)\)?")
_BETWEEN_ENTRIES = re.compile(r"[;|\n]|,(?![0-9])")


def read_menu(path: Path, language: str) -> tuple[dict[str, MenuEntry], list[str]]:
    """Return the menu and any warnings, or raise `ValueError` with the line and the cause."""
    warnings: list[str]
    if path.suffix.lower() in (".yaml", ".yml"):
        entries, warnings = read_yaml_menu(path, language), []
    else:
        entries, warnings = _read_table(_menu_sheet(path, language))
    menu = {}
    for name, (line, entry) in entries.items():
        try:
            menu[name] = MenuEntry.model_validate(entry)
        except ValidationError as error:
            [first, *_] = error.errors()
            where = ".".join([name, *map(str, first["loc"])])
            raise ValueError(
                f"line {line}: {where}: {first['msg'].removeprefix('Value error, ')}"
            ) from None
    return menu, warnings


def _menu_sheet(path: Path, language: str) -> Sheet:
    """Find the sheet that holds the menu. A workbook may have notes on its other tabs."""
    grids = read_grids(path, language=language)
    if any(len(grid.rows) > MOST_ROWS for grid in grids):
        raise ValueError(f"a menu is limited to {MOST_ROWS:,} rows")
    if len(grids) < 2:
        return read_sheet(path, language=language)
    menus = [grid.name for grid in grids if any(map(_names_prices, grid.rows[:_HEADER_ROWS]))]
    if len(menus) != 1:
        raise ValueError(
            "put the whole menu on one tab, with an Item column and a Price column. The tabs are: "
            + ", ".join(grid.name for grid in grids)
        )
    sheet = read_sheet(path, menus[0], language=language)
    others = ", ".join(grid.name for grid in grids if grid.name != sheet.name)
    sheet.warnings.append(f"these tabs have no Price column, and are not read: {others}")
    return sheet


def _names_prices(row: Row) -> bool:
    roles, sizes = _read_columns(row)
    return "price" in roles or bool(sizes)


def _read_columns(columns: Row) -> tuple[list[str], dict[int, str]]:
    """Give each column's role, and the size whose price each of the others holds."""
    headings = [" ".join(re.sub("[_?-]", " ", column.lower()).split()) for column in columns]
    roles = [
        next((r for r, names in _COLUMNS.items() if re.fullmatch(names, name)), "")
        for name in headings
    ]
    sizes = {
        n: size.removesuffix(" price")
        for n, name in enumerate(headings)
        if _SIZE_COLUMN.fullmatch(size := _OVER_SIZES.sub("", name))
    }
    return roles, sizes


def _read_header(sheet: Sheet) -> tuple[list[str], dict[int, str]]:
    """Read the columns' names. What their whole names do not give, their short names may."""
    roles, sizes = _read_columns(sheet.columns)
    short_roles, short_sizes = _read_columns(sheet.short_names)
    if not (sizes or "price" in roles + short_roles):
        sizes = short_sizes
    if len(set(sizes.values())) < len(sizes):
        raise ValueError("two columns are for the same size; keep one price for each size")
    taken = {*roles, "price"} if sizes else set(roles)
    pairs = zip(roles, short_roles, strict=True)
    return [role or ("" if short in taken else short) for role, short in pairs], sizes


def _read_table(sheet: Sheet) -> tuple[dict[str, tuple[int, Any]], list[str]]:
    roles, sizes = _read_header(sheet)
    if "name" not in roles or not ("price" in roles or sizes):
        found = ", ".join(sheet.columns)
        raise ValueError(
            f"it needs an Item column, and a Price column or one for each size. It has: {found}"
        )
    if repeated := next((role for role in roles if role and roles.count(role) > 1), None):
        raise ValueError(f"two columns could both be the {repeated}; rename one")
    warnings = list(sheet.warnings)
    if unread := [
        column for n, column in enumerate(sheet.columns) if not roles[n] and n not in sizes
    ]:
        warnings.append(f"these columns are not read: {', '.join(unread)}")
    entries: dict[str, tuple[int, Any]] = {}
    spellings: dict[str, str] = {}
    unmarked: list[str] = []
    name = ""
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        cells = {
            role: cell.strip() for role, cell in zip(roles, row, strict=True) if cell.strip(" -")
        }
        prices = {size: row[n] for n, size in sizes.items() if _has_price(row[n])}
        if "price" in cells:
            prices[cells.get("size", "")] = cells["price"]
        # People write an item's name only beside the first of its sizes.
        name = cells.get("name", name if "size" in cells else "")
        if match_key(name) in ("total", "subtotal", "grand total"):
            continue
        if not (prices and name):
            if prices or name:
                warnings.append(
                    f"line {line} has no {'price' if name else 'name'}, and is left out"
                )
            continue
        if "available" in roles and "available" not in cells:
            unmarked.append(str(line))
        try:
            name = spellings.setdefault(match_key(name), name)
            _add_row(entries.setdefault(name, (line, {}))[1], cells, prices)
        except ValueError as error:
            raise ValueError(f"line {line}: {name}: {error}") from None
    if unmarked:
        lines = ", ".join(unmarked[:10])
        warnings.append(f"an empty cell counts as available, as on line {lines}; write no if not")
    return entries, warnings


def _add_row(entry: dict[str, Any], cells: dict[str, str], prices: dict[str, str]) -> None:
    if cells.get("available", "").lower() == "x":
        raise ValueError("an x could mean that it is available, or that it is not; write yes or no")
    is_sold_out = _is_marked(cells.get("sold_out", "no")) or not _is_marked(
        cells.get("available", "yes")
    )
    extras = dict(map(_extra, _listed(cells.get("extras", ""))))
    if entry.setdefault("sold_out", is_sold_out) != is_sold_out:
        raise ValueError("only some of its sizes are sold out; take those rows out instead")
    if extras and entry.setdefault("extras", extras) != extras:
        raise ValueError("its extras differ from size to size; list each size as its own item")
    for size, price in prices.items():
        held, key = (entry.setdefault("sizes", {}), size) if size else (entry, "price")
        if held.setdefault(key, read_price(price)) != read_price(price):
            raise ValueError("it is listed twice, with different prices")
    entry["aliases"] = [*entry.get("aliases", ()), *_listed(cells.get("aliases", ""))]
    entry["description"] = entry.get("description") or cells.get("description")


def _has_price(cell: str) -> bool:
    return not is_left_out(cell.strip(" -\u2013\u2014"))


def _is_marked(cell: str) -> bool:
    try:
        return cell.lower() in ("x", "\u2713", "sold out") or read_yes_no(cell)
    except ValueError:
        raise ValueError(f'"{cell}" should be yes or no') from None


def _listed(cell: str) -> list[str]:
    parts = [] if is_left_out(cell) else _BETWEEN_ENTRIES.split(cell)
    return [part.strip() for part in parts if part.strip()]


def _extra(text: str) -> tuple[str, str]:
    if found := _EXTRA.fullmatch(text):
        return found["name"], found["price"]
    if re.search(r"[$€£]|[0-9][.,][0-9]", text):
        raise ValueError(f'write the extra "{text}" as its name and then its price')
    return text, "0"
