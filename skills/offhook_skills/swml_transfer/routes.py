"""The configured destinations, checked and ready to dial."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from offhook import OptionError, Peers, did_you_mean
from offhook.skill.hours import KeepsHours, Schedule
from offhook_skills.swml_transfer.addresses import configured_address, is_script
from offhook_skills.swml_transfer.options import Destination

# The URL of another agent lasts five minutes, and the announcement takes some of that.
_LONGEST_RINGING_BEFORE_AGENT = 240
_LONGEST_CHAIN = 10


def folded(name: str) -> str:
    """A name without its case, spaces or punctuation."""
    return re.sub(r"[\s_.,'\u2019\"-]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True, eq=False)
class Route:
    options: Destination
    address: str
    """Empty for another agent, whose URL differs for each call."""
    connect: dict[str, Any] | None
    """The parameters of the `connect` verb, if it is something that rings."""
    own_hours: Schedule | None = None
    at: tuple[str | int, ...] = ()
    """The way to it in the YAML, whether `patterns` is a list or a mapping."""

    def schedule(self, peers: Peers) -> Schedule | None:
        # Looked up for each call: a reload may keep this skill and replace that one.
        followed = peers.skills.get(self.options.follows or "")
        return followed.opening_hours if isinstance(followed, KeepsHours) else self.own_hours


class Routes:
    """Raises `OptionError`."""

    def __init__(self, patterns: Sequence[Destination], region: str, zone: ZoneInfo) -> None:
        self.all = [_route(index, entry, region, zone) for index, entry in enumerate(patterns)]
        self._named: dict[str, Route] = {}
        for route in self.all:
            for name in (route.options.name, *route.options.aliases):
                if self._named.setdefault(folded(name), route) is not route:
                    raise _fault(route.at, "name", f'two destinations are named "{name}"')
        for route in self.all:
            self._check_fallback(route)
        for route in self.all:
            self._check_chain(route)

    def find(self, name: str) -> Route | None:
        return self._named.get(folded(name))

    def chain(self, first: Route) -> Iterator[Route]:
        """The route and its fallbacks. Two that fall back on each other each ring once."""
        tried: list[Route] = []
        route: Route | None = first
        while route and route not in tried:
            yield route
            tried.append(route)
            route = self.find(route.options.fallback) if route.options.fallback else None

    def _check_fallback(self, route: Route) -> None:
        name = route.options.fallback
        if name and not self.find(name):
            hint = did_you_mean(name, (other.options.name for other in self.all))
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
            ringing += route.options.ring_seconds if route.connect else 0


def _route(index: int, options: Destination, region: str, zone: ZoneInfo) -> Route:
    at = ("patterns", index, options.name)
    hours = Schedule(options.hours, options.holidays, zone) if options.hours else None
    if not options.destination:
        return Route(options, "", None, hours, at)
    if not (address := configured_address(options.destination, region)):
        raise _fault(
            at,
            "destination",
            f'the destination of "{options.name}" should be a whole number like +12025550111, a'
            ' sip: address or a URL. For another agent of this server, write "agent: NAME"',
        )
    if is_script(address):
        return Route(options, address, None, hours, at)
    caller_id = options.from_ and configured_address(options.from_, region)
    if options.from_ and not caller_id:
        raise _fault(at, "from", '"from" should be a whole number like +12025550100')
    connect = {
        "to": address,
        "from": caller_id,
        "timeout": options.ring_seconds,
        "username": options.username,
        "password": options.password and options.password.get_secret_value(),
    }
    return Route(options, address, {k: v for k, v in connect.items() if v}, hours, at)


def _fault(at: Sequence[str | int], option: str, message: str) -> OptionError:
    return OptionError(message, *at, option)
