"""This module runs queries on background threads. Writes that wait together share a commit."""

import asyncio
import threading
from asyncio import Future
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from offhook.store.drivers import Connection, Driver
from offhook.store.migrations import MIGRATIONS, migrate, stored_format

T = TypeVar("T")
Query = Callable[[Connection], T]

PATIENCE = 5.0
"""A request waits this many seconds for the database."""

_LARGEST_GROUP = 256


class StoreUnavailable(Exception):
    """The database is down, full or not answering."""


class CallKey(NamedTuple):
    """This names one call of one agent, which is what state and records belong to."""

    call_id: str
    agent: str


class _Request(NamedTuple):
    """This is a query that waits for a thread."""

    query: Query[Any]
    call: CallKey | None
    future: Future[Any]

    def finish(self, result: object = None, error: Exception | None = None) -> None:
        """Pass the outcome from the query's thread to the event loop that waits for it."""
        with suppress(RuntimeError):  # That loop has closed.
            self.future.get_loop().call_soon_threadsafe(_resolve, self.future, result, error)


def _resolve(future: Future[Any], result: object, error: Exception | None) -> None:
    if future.done():  # Its caller has given up.
        return
    if error is not None:
        future.set_exception(error)
    else:
        future.set_result(result)


class Database:
    """This runs queries, each of which is a function of a connection.

    A query may run twice, so it must change nothing outside the database.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.has_failed = False
        self.is_hanging = False
        """This says whether the latest wait for the database ran out."""
        self.is_migrating = False
        self.has_migrated = False
        self._writes = _ConnectionThreads(self, driver.writers, commits=True)
        self._reads = (
            _ConnectionThreads(self, driver.readers, commits=False) if driver.readers else None
        )

    def start_write(self, query: Query[T], call: CallKey | None = None) -> Future[T]:
        """Queue a transaction. One that touches a single call names it, and may share a commit."""
        return self._writes.submit(query, call)

    async def write(self, query: Query[T], call: CallKey | None = None) -> T:
        """Return once the change is durable."""
        return await self._wait(self.start_write(query, call))

    async def read(self, query: Query[T], patience: float = PATIENCE) -> T:
        return await self._wait((self._reads or self._writes).submit(query, None), patience)

    async def close(self) -> None:
        for threads in filter(None, (self._reads, self._writes)):
            await asyncio.to_thread(threads.close)

    async def _wait(self, future: Future[T], patience: float = PATIENCE) -> T:
        timer = future.get_loop().call_later(patience, self._give_up, future, patience)
        try:
            result = await future
        finally:
            timer.cancel()
        self.is_hanging = False
        return result

    def _give_up(self, future: Future[Any], patience: float) -> None:
        """Stop waiting for a query. If it has not started yet, it never will."""
        if not future.done():
            self.is_hanging = self.is_hanging or patience == PATIENCE
            message = f"{self.driver.name} did not answer in {patience:g} seconds"
            future.set_exception(StoreUnavailable(message))


class _ConnectionThreads:
    """These threads share a queue. Each has its own connection, opened when it is needed."""

    def __init__(self, database: Database, count: int, *, commits: bool) -> None:
        self._database = database
        self._driver = database.driver
        self._commits = commits
        self._queue: SimpleQueue[_Request | None] = SimpleQueue()
        self._local = threading.local()
        self._threads = [
            threading.Thread(target=self._serve, name="offhook-store", daemon=True)
            for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, query: Query[T], call: CallKey | None) -> Future[T]:
        future: Future[T] = asyncio.get_running_loop().create_future()
        self._queue.put(_Request(query, call, future))
        return future

    def close(self) -> None:
        self._queue.put(None)
        for thread in self._threads:
            thread.join(PATIENCE)

    def _serve(self) -> None:
        self._local.sql = None
        while requests := self._take():
            requests = [request for request in requests if not request.future.done()]
            # Every transaction locks calls in the same order, so replicas cannot deadlock.
            if group := sorted(
                (request for request in requests if request.call),
                key=lambda request: request.call or (),
            ):
                self._settle(group)
            for request in requests:
                if not request.call:
                    self._settle([request])
        self._disconnect()

    def _take(self) -> list[_Request]:
        requests: list[_Request] = []
        with suppress(Empty):
            while len(requests) < (_LARGEST_GROUP if self._commits else 1):
                request = self._queue.get(block=not requests)
                if request is None:
                    self._queue.put(None)  # The other threads stop on it too.
                    break
                requests.append(request)
        return requests

    def _settle(self, requests: list[_Request]) -> None:
        try:
            results = self._run(requests)
        except self._driver.errors as error:
            self._disconnect()
            self._database.has_failed = True
            cause = " ".join(str(error).split())
            for request in requests:
                request.finish(error=StoreUnavailable(f"{self._driver.name}: {cause}"))
        except Exception as error:
            if len(requests) == 1:
                requests[0].finish(error=error)
                return
            for request in requests:  # One query's fault costs only that query.
                self._settle([request])
        else:
            for request, result in zip(requests, results, strict=True):
                request.finish(result)

    def _run(self, requests: list[_Request]) -> list[Any]:
        reused = self._local.sql is not None
        sql = self._local.sql or self._connect()
        try:
            if self._commits:
                sql.run(self._driver.begin)
            results = [request.query(sql) for request in requests]
        except self._driver.errors:
            if not reused:
                raise
            # The connection may have died while idle. Nothing is committed, so try a new one.
            self._disconnect()
            return self._run(requests)
        except Exception:
            if self._commits:
                sql.run("ROLLBACK")
            raise
        if self._commits:
            sql.run("COMMIT")
        return results

    def _connect(self) -> Connection:
        sql, database = self._driver.connect(), self._database
        try:
            if 0 < stored_format(sql, self._driver) < len(MIGRATIONS):
                database.is_migrating = database.has_migrated = True
            migrate(sql, self._driver)
        except Exception:
            sql.close()
            raise
        finally:
            database.is_migrating = False
        self._local.sql = sql
        return sql

    def _disconnect(self) -> None:
        sql, self._local.sql = self._local.sql, None
        if sql:
            with suppress(*self._driver.errors):
                sql.close()
