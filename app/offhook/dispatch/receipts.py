"""This module writes and reads the receipts that tell a resend from a repeat.

Requests carry no id, and honest repeats come seconds apart. But the platform echoes global data,
so a write's reply leaves a receipt there. A later request without that receipt never got the
reply, and one with it comes from a model which knows that the write was done.

Each receipt has a key of its own, since parallel replies would overwrite a shared one.
"""

from collections.abc import Mapping
from typing import Any

from offhook.store.ledger import Write

RECEIPT_PREFIX = "offhook_receipt_"

# This ends the receipt of a result that was sent into the call without its actions.
_ACTIONS_OWED = "-late"


def receipt_for(write: Write, *, actions_owed: bool = False) -> dict[str, str]:
    return {
        _key(write.effect or write.fingerprint): number_of(write) + _ACTIONS_OWED * actions_owed
    }


def offer_for(asked: Write, earlier: str) -> dict[str, str]:
    """Return the receipt for an offer to run `asked`, although write number `earlier` was done."""
    return {_key(asked.effect or asked.fingerprint, "again_"): earlier}


def number_of(write: Write) -> str:
    return write.id[:8]


class Receipts:
    """These are the receipts that one request carries."""

    def __init__(self, global_data: Mapping[str, Any]) -> None:
        self._data = global_data

    @property
    def all(self) -> frozenset[str]:
        return frozenset(f"{k} {v}" for k, v in self._data.items() if k.startswith(RECEIPT_PREFIX))

    def numbers_for(self, write: Write) -> list[str]:
        """Return the numbers on the receipts for writes that do the same as this one."""
        keys = (_key(digest) for digest in (write.effect, write.fingerprint) if digest)
        return [str(self._data[key])[:8] for key in keys if self._data.get(key)]

    def owe_actions(self, write: Write) -> bool:
        return self._holds(receipt_for(write, actions_owed=True))

    def include_offer(self, asked: Write, earlier: str) -> bool:
        return self._holds(offer_for(asked, earlier))

    def _holds(self, receipt: dict[str, str]) -> bool:
        return all(self._data.get(key) == value for key, value in receipt.items())


def without_receipts(global_data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in global_data.items() if not key.startswith(RECEIPT_PREFIX)}


def is_receipt(action: Mapping[str, Any]) -> bool:
    data = action.get("set_global_data")
    return isinstance(data, dict) and bool(data) and not without_receipts(data)


def _key(digest: str, kind: str = "") -> str:
    return RECEIPT_PREFIX + kind + digest[:10]
