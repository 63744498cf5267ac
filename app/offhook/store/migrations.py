"""This module brings stored data up to date. Migration N takes format N to format N + 1."""

from contextlib import closing
from functools import cache

from offhook.store.drivers import Connection, Driver, Sqlite
from offhook.store.formats import format_1, format_2

MIGRATIONS = (format_1.SCRIPT, format_2.SCRIPT)
"""In each script, a semicolon at the end of a line ends a statement."""

_DIALECT = ("blob", "bytewise", "json_object", "row_id", "full_text")


class NewerFormat(Exception):
    """This means that the data was written by a later release."""


def stored_format(sql: Connection, driver: Driver) -> int:
    """Read the data's format without changing anything, and refuse one that is too new."""
    if not sql.run(driver.has_table, "offhook_format"):
        return 0
    [(version,)] = sql.run("SELECT COALESCE(MAX(version), 0) FROM offhook_format")
    if version > len(MIGRATIONS):
        raise NewerFormat(
            f"{driver.name} holds data in format {version}, from a newer release; this one reads"
            f" up to format {len(MIGRATIONS)}. Nothing was changed. Upgrade Offhook."
        )
    return int(version)


def migrate(sql: Connection, driver: Driver) -> None:
    """Bring a connection's database up to date, all or nothing."""
    found = stored_format(sql, driver)
    driver.tune(sql)
    if found == len(MIGRATIONS):
        return
    sql.run(driver.begin)
    sql.run(driver.lock_schema)
    found = stored_format(sql, driver)  # Another replica may have got there first.
    sql.run("CREATE TABLE IF NOT EXISTS offhook_format (version INTEGER PRIMARY KEY)")
    dialect = {word: getattr(driver, word) for word in _DIALECT}
    for version, script in enumerate(MIGRATIONS[found:], found + 1):
        for statement in script.format(**dialect).split(";\n"):
            sql.run(statement)
        sql.run("INSERT INTO offhook_format VALUES (?)", version)
    sql.run("COMMIT")


@cache
def table_columns() -> dict[str, dict[str, int]]:
    """Return Offhook's tables, oldest first, with each column's place in the primary key, or 0.

    They are read from an empty store, since a real one may share its schema with other programs.
    """
    driver = Sqlite(None)
    with closing(driver.connect()) as sql:
        migrate(sql, driver)
        names = sql.run("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
        query = "SELECT name, pk FROM pragma_table_info(?)"
        return {name: dict(sql.run(query, name)) for (name,) in names}


def tables_with(*columns: str) -> list[str]:
    """Return the tables that have all these columns."""
    return [name for name, known in table_columns().items() if known.keys() >= set(columns)]
