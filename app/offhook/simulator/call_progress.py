"""This module holds what the platform remembers of a call."""

from typing import Any

import msgspec


class CallProgress(msgspec.Struct):
    """This is plain data, so a call can be stored and carried on by another process."""

    global_data: dict[str, Any] = {}
    meta_data: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    """Scripts set these, such as `connect_result`."""
    toggled: dict[str, bool] = {}
    context: str = ""
    step: str = ""
    ended: str | None = None
    """Once the agent's part is over, this is one of the keys of `wording.ENDINGS`."""
    prompt: str = ""
    greeting: str = ""
