"""This module works out and makes the change that points a phone number at an agent."""

from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

import phonenumbers

from offhook.config.environment import Settings
from offhook.diagnostics import deployment
from offhook.diagnostics.deployment_client import DeploymentClient, UnreachableError
from offhook.diagnostics.findings import SetupError
from offhook.diagnostics.number_router import NumberRouter
from offhook.protocol.credentials import Keys, operator_url
from offhook.signalwire.resources import SWML_HANDLER, OwnedNumber, masked


@dataclass(frozen=True)
class LinkPlan:
    """This is where a number points now, and where it should."""

    number: OwnedNumber
    address: str
    """This is the agent's public URL."""
    keys: Keys
    doubt: str
    """This says why the agent could not be tried from here, if it could not."""
    with_texts: bool
    old_url_for_texts: str | None

    @property
    def address_for_texts(self) -> str:
        return f"{self.address.rstrip('/')}/sms"

    @property
    def texts_destination(self) -> str:
        """This says where texts go now, without a key that another service's URL may hold."""
        number = self.number
        url = self.old_url_for_texts or number.message_request_url
        handler = number.message_handler or number.messaging_handler_resource_id
        return masked(url) if url else handler or "nothing"

    @property
    def moves_calls(self) -> bool:
        now = self.number.call_handler, self.number.call_relay_script_url
        return now != (SWML_HANDLER, operator_url(self.address, self.keys))

    @property
    def moves_texts(self) -> bool:
        wanted = operator_url(self.address_for_texts, self.keys)
        return self.with_texts and self.old_url_for_texts != wanted


async def plan_link(
    typed: str, config: Path, agent: str | None, settings: Settings, *, with_texts: bool
) -> LinkPlan:
    """Look everything up, and change nothing."""
    wanted = e164(typed)
    base = deployment.public_url(settings)
    if deployment.is_local(base):
        raise deployment.out_of_reach(base)
    address = base + deployment.path_of_agent(config, agent)
    keys = await deployment.operator_keys(settings)
    async with aclosing(NumberRouter(settings.account)) as numbers:
        number = await numbers.find(wanted)
        with_texts = with_texts and "sms" in number.capabilities
        old_url = await numbers.url_for_texts(number) if with_texts else None
    doubt = await _try_agent(address, keys, settings)
    return LinkPlan(number, address, keys, doubt, with_texts, old_url)


async def make_link(link: LinkPlan, settings: Settings) -> None:
    async with aclosing(NumberRouter(settings.account)) as numbers:
        if link.moves_calls:
            await numbers.point(link.number, operator_url(link.address, link.keys))
        if link.moves_texts:
            try:
                url = operator_url(link.address_for_texts, link.keys)
                await numbers.point_texts(link.number, url)
            except SetupError as fault:
                problem = f"Calls come here, but texts do not. {fault.problem}"
                raise SetupError(problem, fault.fix) from None


def e164(typed: str) -> str:
    """Return a number as SignalWire lists it. One with no country code is North American."""
    try:
        number = phonenumbers.parse(typed, "US")
    except phonenumbers.NumberParseException:
        number = None
    reason = number and phonenumbers.is_possible_number_with_reason(number)
    if number is None or reason != phonenumbers.ValidationResult.IS_POSSIBLE:
        fix = "Write it with its country code, as in +12025550100."
        raise SetupError(f'"{typed}" is not a whole phone number.', fix)
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


async def _try_agent(address: str, keys: Keys, settings: Settings) -> str:
    """Fetch the agent's document.

    A wrong answer would fail every call, and is raised. No answer may be only our network.
    """
    async with DeploymentClient.open(settings) as client:
        try:
            await client.fetch_document(address, keys)
        except UnreachableError as fault:
            return fault.problem
    return ""
