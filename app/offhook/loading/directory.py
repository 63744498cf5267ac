"""This module gives each id and each phone number to one agent, and finds the agent by either."""

from collections.abc import Sequence
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from offhook.config.agent import AgentConfig
from offhook.config.problems import Problem
from offhook.config.source import Source
from offhook.loading.agent_files import address_fault, id_taken

Holder = TypeVar("Holder")
_Key = tuple[Literal["id", "number"], str]


class AddressClaim(NamedTuple):
    """This is an id or a number that a config asks for, and the place where it does."""

    key: _Key
    file: str
    line: int


def claims_of(id: str, config: AgentConfig, source: Source) -> list[AddressClaim]:
    id_line = source.find(["id"]).line if config.id else 0
    numbers = (
        AddressClaim(("number", number), source.name, source.find(["numbers", index]).line)
        for index, number in enumerate(config.numbers)
    )
    return [AddressClaim(("id", id), source.name, id_line), *numbers]


def address_problems(claims: Sequence[AddressClaim]) -> list[Problem]:
    """Return why an agent with these claims cannot be served from a folder, if it cannot."""
    (_, id), file, line = claims[0]
    fault = address_fault(id)
    return [Problem(file, line, fault)] if fault else []


class AgentDirectory(Generic[Holder]):
    """This knows which agent has each id and each number.

    Claims follow what each file says now, and routes follow what has loaded. A refused edit
    therefore loses no call, and two agents can still swap their numbers.
    """

    def __init__(self) -> None:
        self.by_id: dict[str, Holder] = {}
        self.by_number: dict[str, Holder] = {}
        self._held: dict[_Key, AddressClaim] = {}
        self._claims: dict[Holder, list[AddressClaim]] = {}
        self._refused: dict[Holder, list[AddressClaim]] = {}
        self._routes: dict[Holder, Sequence[AddressClaim]] = {}

    def claim(self, holder: Holder, claims: Sequence[AddressClaim]) -> list[Problem]:
        """Replace a holder's claims. If another has any of them, it gains none."""
        before = {claim.key for claim in self._claims.get(holder, ())}
        self.release(holder)
        taken = [claim for claim in claims if claim.key in self._held]
        problems = [_conflict(claim, self._held[claim.key]) for claim in taken]
        if taken:
            self._refused[holder] = taken
        self._claims[holder] = [claim for claim in claims if not taken or claim.key in before]
        self._held |= {claim.key: claim for claim in self._claims[holder]}
        return problems

    def release(self, holder: Holder) -> None:
        """Let others claim what this holder had. It keeps its routes until one does."""
        self._refused.pop(holder, None)
        for claim in self._claims.pop(holder, ()):
            self._held.pop(claim.key, None)

    def unblocked(self) -> list[Holder]:
        """Return those who were refused something that is now free."""
        return [
            holder
            for holder, claims in self._refused.items()
            if not any(claim.key in self._held for claim in claims)
        ]

    def route(self, holder: Holder, claims: Sequence[AddressClaim]) -> None:
        """Send requests for these, and no longer for any others, to this holder."""
        tables = {"id": self.by_id, "number": self.by_number}
        for (kind, value), *_ in self._routes.pop(holder, ()):
            if tables[kind].get(value) is holder:
                del tables[kind][value]
        for (kind, value), *_ in claims:
            tables[kind][value] = holder
            self._routes[holder] = claims


def _conflict(claim: AddressClaim, earlier: AddressClaim) -> Problem:
    (kind, value), other = claim.key, Path(earlier.file).name
    number_taken = f"{other} has the number {value} too; remove it from one of the two"
    return Problem(claim.file, claim.line, id_taken(value, other) if kind == "id" else number_taken)
