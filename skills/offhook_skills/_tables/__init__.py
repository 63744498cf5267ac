"""This package holds the table that the data skills share, and finds the one that a tool means."""

from collections.abc import Mapping
from zlib import crc32

from offhook import Call, ToolError
from offhook.skill.sheets import looks_like_csv
from offhook_skills._tables.reading import parse
from offhook_skills._tables.table import DataTable, DecimalMark, NotNumbers

__all__ = ["DataTable", "DecimalMark", "NotNumbers", "open_table"]

_CURRENT = "csv_table"
"""This is the key in the call's state that says which table was parsed last, and how."""


def _inputs(call: Call) -> dict[str, str]:
    """Give the texts in the data of a `create_agent` run, by name."""
    data = call.global_data.get("data")
    named = data if isinstance(data, Mapping) else {"data": data}
    return {name: text for name, text in named.items() if isinstance(text, str)}


def open_table(
    call: Call, source: str | None, decimal: DecimalMark | None = None, *, keep: bool = False
) -> DataTable:
    """Read CSV text or a named input. The default is the table kept last, or the only one."""
    named = _inputs(call)
    current = call.state.get(_CURRENT, {})
    source = source or current.get("source")
    if not source:
        tables = [name for name, text in named.items() if looks_like_csv(text)]
        if len(tables) != 1:
            choices = f", or one of: {', '.join(tables)}" if tables else ""
            raise ToolError(f"Give csv: the CSV text{choices}.")
        [source] = tables
    if source not in named and "\n" not in source and "\r" not in source:
        hint = f" The inputs are: {', '.join(named)}." if named else ""
        raise ToolError(f"csv should be CSV text with a header line and rows under it.{hint}")
    text = named.get(source, source)
    # In a resumed run, the same name may hold another table.
    checksum = crc32(text.encode(errors="replace"))
    if current.get("checksum") == checksum:
        decimal = decimal or current["decimal"]
    table = parse(text, decimal)
    if keep:
        call.state[_CURRENT] = {"source": source, "checksum": checksum, "decimal": table.decimal}
    return table
