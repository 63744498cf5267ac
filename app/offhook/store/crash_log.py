"""This module logs a crash without the private values of the call that it happened in.

A job, or a tool that uses no state, has not read those values, yet its error may quote one.
"""

import traceback
from functools import partial

from offhook.store.calls import read_private
from offhook.store.database import Database, StoreUnavailable
from offhook.telemetry.log import log
from offhook.telemetry.private_values import PrivateValues

_PATIENCE_SECONDS = 1


async def log_crash(
    database: Database, event: str, error: BaseException, *, call_id: str, **about: object
) -> None:
    """Log the traceback. If the private values cannot be read, it goes without its message."""
    try:
        query = partial(read_private, call_ids=[call_id])
        stored = await database.read(query, _PATIENCE_SECONDS) if call_id else {}
    except StoreUnavailable:
        shown = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
    else:
        private = stored.get(call_id, PrivateValues()).in_conversation()
        shown = private.mask_text("".join(traceback.format_exception(error)))
    log.error(event, exception=shown, call_id=call_id, **about)
