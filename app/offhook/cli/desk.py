"""This module opens the admin's desk for a command. Whoever can run commands is the admin."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from offhook.cli.common import fail, load_settings, need_store, open_store, run

if TYPE_CHECKING:
    from offhook.calls.desk import Desk

T = TypeVar("T")


def with_desk(config: Path | None, work: Callable[["Desk"], Awaitable[T]]) -> T:
    from offhook.calls.desk import ADMIN, Desk, DeskError

    settings = load_settings(config)
    need_store(settings)

    async def opened() -> T:
        async with open_store(settings) as store:
            return await work(Desk(ADMIN, store))

    try:
        return run(opened())
    except DeskError as error:
        fail(str(error))


def read_party(typed: str) -> str:
    """Return a person's number without its spacing, or their SIP address."""
    digits = re.sub(r"[\s().-]", "", typed)
    if not (re.fullmatch(r"\+?[0-9]+", digits) or re.search(r"\w@\w", typed)):
        fail("Give a number with its country code, such as +12025550143, or a SIP address.")
    return typed if "@" in typed else digits
