"""Works out and makes the change that points a phone number at an agent."""

from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

import phonenumbers

from offhook.config.environment import Settings
from offhook.diagnostics import deployment
from offhook.diagnostics.faults import Fault
from offhook.diagnostics.numbers import SWML_HANDLER, Number, Numbers
from offhook.diagnostics.visitor import Unreachable, Visitor
from offhook.loading.agent_files import agent_id
from offhook.protocol.credentials import Keys, operator_url


@dataclass(frozen=True)
class Link:
    number: Number
    address: str
    """The agent's public URL."""
    keys: Keys
    doubt: str
    """Why the agent could not be tried from here, if it could not."""

    @property
    def is_made(self) -> bool:
        now = self.number.call_handler, self.number.call_relay_script_url
        return now == (SWML_HANDLER, operator_url(self.address, self.keys))


async def plan_link(typed: str, config: Path, agent: str | None, settings: Settings) -> Link:
    """Look everything up, and change nothing."""
    wanted = e164(typed)
    base = deployment.public_url(settings)
    if deployment.is_local(base):
        raise deployment.out_of_reach(base)
    address = base + _path(config, agent)
    keys = await deployment.operator_keys(settings)
    async with aclosing(Numbers(settings.account)) as numbers:
        number = await numbers.find(wanted)
    return Link(number, address, keys, await _try_agent(address, keys, settings))


async def make_link(link: Link, settings: Settings) -> None:
    async with aclosing(Numbers(settings.account)) as numbers:
        await numbers.point(link.number, operator_url(link.address, link.keys))


def e164(typed: str) -> str:
    """A number as SignalWire lists it. One with no country code is taken as North American."""
    try:
        number = phonenumbers.parse(typed, "US")
    except phonenumbers.NumberParseException:
        number = None
    reason = number and phonenumbers.is_possible_number_with_reason(number)
    if number is None or reason != phonenumbers.ValidationResult.IS_POSSIBLE:
        fix = "Write it with its country code, as in +12025550100."
        raise Fault(f'"{typed}" is not a whole phone number.', fix)
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _path(config: Path, agent: str | None) -> str:
    paths = {path.strip("/") or agent_id(config): path for path in deployment.agent_paths(config)}
    if agent is None and len(paths) == 1:
        return next(iter(paths.values()))
    if agent in paths:
        return paths[agent]
    fix = f"Pass --agent with one of: {', '.join(paths)}."
    if agent is None:
        raise Fault(f"{config} holds {len(paths)} agents.", fix)
    raise Fault(f'{config} has no agent "{agent}".', fix)


async def _try_agent(address: str, keys: Keys, settings: Settings) -> str:
    """A wrong answer would fail every call, and is raised. No answer may be only our network."""
    async with Visitor.open(settings) as visitor:
        try:
            await visitor.fetch_document(address, keys)
        except Unreachable as fault:
            return fault.problem
    return ""
