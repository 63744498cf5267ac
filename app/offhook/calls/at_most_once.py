"""This module keeps a delivery from going twice to a receiver that cannot recognise a repeat."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from time import time

from offhook.skill.jobs import JobError
from offhook.store import texts
from offhook.store.database import Database


@asynccontextmanager
async def at_most_once(database: Database, id: str, doubt: str) -> AsyncIterator[None]:
    """Store a claim on the id before the message leaves, or raise `JobError` if one exists.

    Only a `JobError` that is not `final` takes the claim back, so it must mean that nothing was
    sent. `doubt` tells staff what may have happened to a message that was cut short.
    """
    if not await database.write(partial(texts.claim, text_id=id, now=time())):
        raise JobError(f"Offhook was interrupted while it sent this. {doubt}", final=True)
    try:
        yield
    except JobError as error:
        if not error.final:
            await database.write(partial(texts.release, text_id=id))
        raise
