"""This module checks the configured destinations, and makes them ready to dial."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from offhook import OptionError, Peers, did_you_mean
from offhook.skill.hours import KeepsHours, Schedule
from offhook_skills.swml_transfer.addresses import configured_address, is_script
from offhook_skills.swml_transfer.options import VOICEMAIL, TransferDestination

PhoneParameters = dict[str, Any]
"""These are the parameters with which the `connect` verb rings one phone."""

# The URL of another agent lasts five minutes, and the announcement takes some of that.
_LONGEST_RINGING_BEFORE_AGENT = 240
_LONGEST_CHAIN = 10

CONFIRM_SECONDS = 60
"""The person who answers has this long to hear the whisper and to press 1."""


def folded(name: str) -> str:
    """Return a name without its case, spaces or punctuation."""
    return re.sub(r"[\s_.,'\u2019\"-]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True, eq=False)
class Route:
    """This is one destination: phones that ring, a script, another agent or voicemail."""

    options: TransferDestination
    script: str = ""
    """This is the URL of a SWML document."""
    turns: Sequence[Sequence[PhoneParameters]] = ()
    """For each turn of its rota, these are the phones that ring together."""
    own_hours: Schedule | None = None
    at: tuple[str | int, ...] = ()
    """This is the way to it in the YAML, whether `patterns` is a list or a mapping."""
    is_voicemail: bool = False

    def phones(self, now: datetime) -> Sequence[PhoneParameters]:
        rota = self.options.rota
        return self.turns[rota.turn_at(now) if rota else 0] if self.turns else ()

    @property
    def addresses(self) -> list[str]:
        return [self.script, *(phone["to"] for turn in self.turns for phone in turn)]

    def schedule(self, peers: Peers) -> Schedule | None:
        # This is looked up for each call: a reload may keep this skill and replace that one.
        followed = peers.skills.get(self.options.follows or "")
        return followed.opening_hours if isinstance(followed, KeepsHours) else self.own_hours


class Routes:
    """This holds the routes by their names. Building it raises `OptionError`."""

    def __init__(
        self, patterns: Sequence[TransferDestination], region: str, zone: ZoneInfo
    ) -> None:
        self.all = [_route(index, entry, region, zone) for index, entry in enumerate(patterns)]
        self._named: dict[str, Route] = {}
        for route in self.all:
            for name in (route.options.name, *route.options.aliases):
                if self._named.setdefault(folded(name), route) is not route:
                    raise _fault(route.at, "name", f'two destinations are named "{name}"')
        if any(folded(entry.fallback or "") == VOICEMAIL for entry in patterns):
            built_in = TransferDestination(name=VOICEMAIL, destination=[VOICEMAIL])
            self._named.setdefault(VOICEMAIL, Route(built_in, is_voicemail=True))
        for route in self.all:
            self._check_fallback(route)
        for route in self.all:
            self._check_chain(route)

    def find(self, name: str) -> Route | None:
        return self._named.get(folded(name))

    def chain(self, first: Route) -> Iterator[Route]:
        """Yield the route and its fallbacks. Two that fall back on each other each ring once."""
        tried: list[Route] = []
        route: Route | None = first
        while route and route not in tried:
            yield route
            tried.append(route)
            route = self.find(route.options.fallback) if route.options.fallback else None

    def _check_fallback(self, route: Route) -> None:
        name = route.options.fallback
        if name and not self.find(name):
            hint = did_you_mean(name, [VOICEMAIL, *(other.options.name for other in self.all)])
            message = f"the fallback must be the name of another destination{hint}"
            raise _fault(route.at, "fallback", message)

    def _check_chain(self, first: Route) -> None:
        ringing = 0
        for place, route in enumerate(self.chain(first)):
            if place > _LONGEST_CHAIN:
                raise _fault(first.at, "fallback", f"more than {_LONGEST_CHAIN} fallbacks follow")
            if route.options.agent and ringing > _LONGEST_RINGING_BEFORE_AGENT:
                raise _fault(
                    first.at,
                    "fallback",
                    f"phones may ring for {_LONGEST_RINGING_BEFORE_AGENT} seconds in all before a"
                    " fallback to an agent; lower ring_seconds",
                )
            ringing += route.options.ring_seconds if route.turns else 0
            ringing += CONFIRM_SECONDS if route.options.whisper or route.options.accept else 0


def _route(index: int, options: TransferDestination, region: str, zone: ZoneInfo) -> Route:
    at = ("patterns", index, options.name)
    hours = Schedule(options.hours, options.holidays, zone) if options.hours else None
    written = (
        options.rota.turns if options.rota else [options.destination] * bool(options.destination)
    )
    turns = [[_address(text, options, region, at) for text in turn] for turn in written]
    everyone = [address for turn in turns for address in turn]
    if everyone and not any(map(is_script, everyone)):
        phones = [[_phone(address, options, region, at) for address in turn] for turn in turns]
        return Route(options, "", phones, hours, at)
    if len(everyone) > 1 or options.rota:
        raise _fault(
            at, "destination", "only phones and SIP addresses can ring together or in turn"
        )
    if options.whisper or options.accept:
        raise _fault(
            at, "whisper" if options.whisper else "accept", "only a phone can be asked first"
        )
    return Route(options, "".join(everyone), (), hours, at)


def _address(text: str, options: TransferDestination, region: str, at: Sequence[str | int]) -> str:
    if address := configured_address(text, region):
        return address
    raise _fault(
        at,
        "rota" if options.rota else "destination",
        f'the destination of "{options.name}" should be a whole number like +12025550111, a'
        ' sip: address or a URL. For another agent of this server, write "agent: NAME"',
    )


def _phone(
    address: str, options: TransferDestination, region: str, at: Sequence[str | int]
) -> PhoneParameters:
    caller_id = options.from_ and configured_address(options.from_, region)
    if options.from_ and not caller_id:
        raise _fault(at, "from", '"from" should be a whole number like +12025550100')
    phone = {
        "to": address,
        "from": caller_id,
        "timeout": options.ring_seconds,
        "username": options.username,
        "password": options.password and options.password.get_secret_value(),
    }
    return {name: value for name, value in phone.items() if value}


def _fault(at: Sequence[str | int], option: str, message: str) -> OptionError:
    return OptionError(message, *at, option)
