"""This module holds what every agent of a runtime shares."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from offhook.loading.registry import SkillRegistry
from offhook.outbound.client import HttpClient
from offhook.store.store import Store


@dataclass(frozen=True)
class SharedResources:
    """This is what every agent of a runtime shares."""

    store: Store
    registry: SkillRegistry = field(default_factory=SkillRegistry)
    http: HttpClient = field(default_factory=HttpClient)
    clock: Callable[[], float] = time.time
    env: Mapping[str, str] | None = None
    """This takes the place of the process's variables and the `.env` files."""
    is_observed: bool = False
    """This says whether a harness wants to see every event."""
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Configs are read in turn, so that every replica gives a disputed number to the same one."""
