"""This module lets a test say how people and services behave when a script reaches them."""

from typing import Literal

from offhook.protocol.model import Model


class Phone(Model):
    """This is what happens when one number or SIP address rings."""

    answers: bool = True
    presses: str = "1"
    """These keys answer a `prompt`. An answering machine presses none, which is `""`."""


class FarEnds(Phone):
    """This is the world beyond the agent. By default everyone answers and everything works.

    Its own `answers` and `presses` hold for every phone that is not listed in `phones`.
    """

    phones: dict[str, Phone] = {}
    caller_presses: str = ""
    caller_leaves_message: bool = True
    caller_hangs_up_during: Literal["connect", "prompt", "record", "pay"] | None = None
    text_result: Literal["success", "failed"] = "success"
    pay_result: str = "success"
    after_declining: Literal["next", "failed", "connected"] = "next"
    """SignalWire does not document what follows a `hangup` inside `confirm`. The other phones
    may still be tried, or the `connect` may end at once as failed, or as connected."""

    def phone(self, address: str) -> Phone:
        return self.phones.get(address, self)
