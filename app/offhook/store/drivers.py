"""This module holds what differs between SQLite and PostgreSQL. Queries use `?` marks on both."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Collection, Sequence, Sized
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from offhook.store.full_text import FTS5, GIN, FullText

Row = tuple[Any, ...]
Rule = tuple[str, *tuple[Any, ...]]
"""This is a condition in SQL, followed by the values of its marks."""

# Few distinct statement shapes keep both drivers' statement caches small.
_ROWS_PER_STATEMENT = (256, 32, 4, 1)
_OLDEST_SQLITE = (3, 35)
_BUSY_MS = 2_000
_CHECKPOINT = "PRAGMA wal_checkpoint(TRUNCATE)"


class Connection(Protocol):
    """This is one open connection. Every query is a function of one."""

    driver: "Driver"

    def run(self, query: str, *values: Any) -> list[Row]:
        """Run one statement and return its rows."""

    def close(self) -> None: ...


class Driver(Protocol):
    """This opens connections to one kind of database, and knows its dialect."""

    name: str
    begin: str
    """This starts a transaction that will write."""
    lock_schema: str
    """This makes replicas that start together migrate one at a time."""
    lock_name: str
    """This makes transactions that give the same name take turns."""
    has_table: str
    skip_locked: str
    blob: str
    bytewise: str
    """This makes a text column sort by its bytes, whatever the database's locale."""
    json_object: str
    row_id: str
    full_text: FullText
    writers: int
    readers: int
    errors: tuple[type[Exception], ...]
    """The driver raises these when the database cannot be used."""

    def connect(self) -> Connection: ...

    def tune(self, sql: Connection) -> None:
        """Set a connection up, once the data is known to be in a format that may be changed."""

    def empty_log(self, sql: Connection) -> bool:
        """Drop the log's copies of erased data, and say whether that could be done."""


def marks(values: Sized) -> str:
    """Return a `?` for each value, with commas between them."""
    return ",".join("?" * len(values))


def all_of(rules: Sequence[Rule]) -> Rule:
    values = (value for _, *values in rules for value in values)
    return (" AND ".join(condition for condition, *_ in rules), *values)


def among_agents(agent: str, agents: Collection[str] | None) -> Rule:
    """Pick the rows of the chosen `agent`, or of any, among the `agents` that a user may see."""
    if agent:
        agents = [agent] if agents is None or agent in agents else []
    if agents is None:
        return ("1 = 1",)
    return (f"agent IN ({marks(agents)})", *agents) if agents else ("1 = 0",)


def insert_many(sql: Connection, insert: str, rows: Sequence[Row], after: str = "") -> None:
    """Insert many rows per statement. Row by row, each would wait its turn for the GIL."""
    done = 0
    for size in _ROWS_PER_STATEMENT:
        while len(rows) - done >= size:
            values = ",".join([f"({marks(rows[0])})"] * size)
            sql.run(f"{insert} VALUES {values} {after}", *chain(*rows[done : done + size]))
            done += size


def has_wal_reset_bug(version: tuple[int, int, int]) -> bool:
    """Say whether this SQLite can lose a commit that overlaps another connection's checkpoint.

    See https://sqlite.org/wal.html#the_wal_reset_bug for the releases that have the fix.
    """
    first_fixed = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))
    return version < first_fixed


class _SqliteConnection:
    """This is one connection to SQLite.

    With `turns`, each write and checkpoint holds a lock on that folder, so none overlap.

    SQLite's own lock does not do, since it is released before the checkpoint that ends a commit.
    """

    def __init__(self, driver: Driver, turns: Path | None) -> None:
        self.driver = driver
        self._connection = sqlite3.connect(
            driver.name, timeout=_BUSY_MS / 1000, isolation_level=None
        )
        self._turns = os.open(turns, os.O_RDONLY) if turns else -1
        self._needs_turn = (driver.begin, _CHECKPOINT) if turns else ()
        self._has_turn = False

    def run(self, query: str, *values: Any) -> list[Row]:
        if query in self._needs_turn:
            fcntl.flock(self._turns, fcntl.LOCK_EX)
            self._has_turn = True
        try:
            return self._connection.execute(query, values).fetchall()
        finally:
            if self._has_turn and not self._connection.in_transaction:
                fcntl.flock(self._turns, fcntl.LOCK_UN)
                self._has_turn = False

    def close(self) -> None:
        self._connection.close()
        if self._needs_turn:
            self._needs_turn = ()
            os.close(self._turns)


class Sqlite:
    """This is a file in `folder`, or with no folder a database in the process's memory."""

    begin = "BEGIN IMMEDIATE"
    lock_schema = "SELECT 1"
    has_table = "SELECT 1 FROM sqlite_master WHERE name = ?"
    skip_locked = ""
    blob = "BLOB"
    bytewise = ""
    json_object = "json_object"
    lock_name = "SELECT ?"
    row_id = "INTEGER"
    full_text = FTS5
    writers = 1
    errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder.absolute() / "offhook.db"
        self.name = str(self._file or ":memory:")
        # A database in memory belongs to one connection, so its writer reads too.
        self.readers = 3 if folder else 0

    def connect(self) -> Connection:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise sqlite3.NotSupportedError(
                f"Offhook needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
                " Use a newer Python, or the Docker image."
            )
        if self._file and not self._file.exists():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files this file's mode.
                os.close(os.open(self._file, os.O_CREAT | os.O_EXCL, 0o600))
        takes_turns = self._file and has_wal_reset_bug(sqlite3.sqlite_version_info)
        return _SqliteConnection(self, self._file.parent if self._file and takes_turns else None)

    def tune(self, sql: Connection) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            sql.run(f"PRAGMA {pragma}")

    def empty_log(self, sql: Connection) -> bool:
        """Empty the write-ahead log, and say whether that worked.

        Writes wait while a checkpoint waits for readers, so it makes several short tries.
        """
        sql.run("PRAGMA busy_timeout = 50")
        try:
            for _ in range(10):
                is_blocked = sql.run(_CHECKPOINT)[0][0]
                if not is_blocked:
                    return True
                time.sleep(0.1)
            return False
        finally:
            sql.run(f"PRAGMA busy_timeout = {_BUSY_MS}")

    def back_up(self, copy: Path) -> None:
        """Make a new file with the data as it stands at one moment, or none at all."""
        with closing(sqlite3.connect(f"{Path(self.name).as_uri()}?mode=rw", uri=True)) as source:
            copy.touch(mode=0o600, exist_ok=False)
            try:
                source.execute("VACUUM INTO ?", [str(copy.absolute())])
            except BaseException:
                copy.unlink()
                raise


class _PostgresConnection:
    """This connection keeps nothing in its session unless it is sure to have one to itself."""

    def __init__(self, driver: Driver, url: str) -> None:
        import psycopg

        self.driver = driver
        self._connection = psycopg.connect(
            url, autocommit=True, connect_timeout=3, tcp_user_timeout=10_000, keepalives_idle=10
        )
        # A pooler such as PgBouncer makes up a process id, and shares sessions among its clients.
        if self.run("SELECT pg_backend_pid()") != [(self._connection.info.backend_pid,)]:
            self._connection.prepare_threshold = None

    def run(self, query: str, *values: Any) -> list[Row]:
        # PostgreSQL's text cannot hold a NUL, and a caller's text must never fail a write.
        clean = [v.replace("\0", "") if isinstance(v, str) else v for v in values]
        cursor = self._connection.execute(query.replace("%", "%%").replace("?", "%s"), clean)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def close(self) -> None:
        self._connection.close()


class Postgres:
    """This is a PostgreSQL database, reached directly or through a pooler."""

    name = "PostgreSQL"
    # A replica that freezes must not keep other replicas waiting on its row locks.
    begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '15s'"
    lock_schema = "SELECT pg_advisory_xact_lock(6334665)"
    has_table = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
    skip_locked = "FOR UPDATE SKIP LOCKED"
    blob = "BYTEA"
    bytewise = 'COLLATE "C"'
    json_object = "json_build_object"
    lock_name = "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))"
    row_id = "BIGINT"
    full_text = GIN
    writers = 3
    readers = 3

    def __init__(self, url: str) -> None:
        import psycopg

        self._url = url
        self.errors: tuple[type[Exception], ...] = (psycopg.Error,)

    def connect(self) -> Connection:
        return _PostgresConnection(self, self._url)

    def tune(self, sql: Connection) -> None:
        """Leave the session as it is, since a pooler may lend it to other programs."""

    def empty_log(self, sql: Connection) -> bool:
        """Do nothing, since only PostgreSQL itself decides when its log is recycled."""
        return False
