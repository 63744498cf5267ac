"""This module checks the SignalWire account for what stops most first calls and texts.

It looks at the token's scopes, trial mode and 10DLC registration. No request changes anything.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

import phonenumbers

from offhook.config.environment import Settings
from offhook.diagnostics.findings import Finding, SetupError
from offhook.outbound.client import HttpClient
from offhook.signalwire.client import SignalWireClient
from offhook.signalwire.errors import SignalWireError
from offhook.signalwire.resources import OwnedNumber, masked
from offhook.skill.signalwire_account import SignalWireAccount

WHERE_CREDENTIALS_ARE = "SignalWire's dashboard has them under API Credentials."
LEAVE_TRIAL = "In SignalWire's dashboard, add a card and pay in at least $5."

_NEEDED_FOR = {
    "Numbers": "`offhook link` cannot point a number here",
    "Voice": "the result of a slow write cannot be sent into its call",
    "Messaging": "Offhook cannot send confirmations, reminders or other texts",
    "Chat": "`offhook chat --live` and `offhook doctor --live` cannot run",
    "DataSphere": "the datasphere skills cannot search with this token",
}
_TRIAL = "An account in trial mode takes calls only from numbers that you have verified."
_10DLC = "A US local number cannot text until it is in a registered 10DLC campaign."
_REGISTER = (
    "If the agent sends texts, register a brand and a campaign under Messaging Campaigns in the "
    "dashboard, and add the number to it. Allow about a week."
)
_MOST_NAMED = 5


def require_credentials(account: SignalWireAccount) -> None:
    if not account.is_complete:
        raise SetupError(
            "SignalWire's API credentials are not all set.",
            "Set SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN. "
            + WHERE_CREDENTIALS_ARE,
        )


def is_unverified(error: SignalWireError) -> bool:
    """Say whether the chat API refused because the account is unverified.

    It explains itself to such an account, and to nobody else that it refuses.
    """
    return error.status == 401 and error.message != "Unauthorized"


async def examine_account(settings: Settings, skills: Collection[str]) -> AsyncIterator[Finding]:
    """Check the account of a server whose agents have these skills."""
    try:
        require_credentials(settings.account)
    except SetupError as error:
        text = f"{error.problem} The account was not checked.\n{_TRIAL}\n{_10DLC}"
        yield Finding("note", "Account", text, error.fix)
        return
    http = HttpClient()
    try:
        async for finding in _examine(settings.account.client(http), settings, skills):
            yield finding
    finally:
        await http.close()


async def _examine(
    client: SignalWireClient, settings: Settings, skills: Collection[str]
) -> AsyncIterator[Finding]:
    searches = any(name.startswith("datasphere") for name in skills)
    scopes = [scope for scope in _NEEDED_FOR if searches or scope != "DataSphere"]
    errors = await asyncio.gather(*(_error_for(client, scope) for scope in scopes))
    failed = {scope: error for scope, error in zip(scopes, errors, strict=True) if error}
    if len(failed) == len(scopes):
        yield _unusable(client, failed["Numbers"])
        return
    granted = ", ".join(scope for scope in scopes if scope not in failed)
    yield Finding("ok", "Account", f"The token is accepted, and has these scopes: {granted}.")
    unverified = failed.pop("Chat") if "Chat" in failed and is_unverified(failed["Chat"]) else None
    for scope, error in failed.items():
        yield _lacking(scope, error)
    numbers = None
    with suppress(SignalWireError):
        numbers = await client.list_numbers()
    yield _trial(numbers, unverified)
    yield await _registration(client, numbers, settings.public_url)


async def _error_for(client: SignalWireClient, scope: str) -> SignalWireError | None:
    try:
        await client.try_scope(scope)
    except SignalWireError as error:
        return error
    return None


def _unusable(client: SignalWireClient, error: SignalWireError) -> Finding:
    fix = "Check SIGNALWIRE_SPACE and the network."
    if error.status in (401, 403):
        fix = (
            "Check SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN, and the "
            f"token's scopes. {WHERE_CREDENTIALS_ARE}"
        )
    return Finding("FAIL", "Account", f"{client.space_url}: {error.cause}", fix)


def _lacking(scope: str, error: SignalWireError) -> Finding:
    if error.status not in (401, 403):
        return Finding("note", scope, f"This scope could not be checked. {error.cause}")
    text = f"The token lacks this scope, so {_NEEDED_FOR[scope]}."
    return Finding("warn", scope, text, f"Edit the token under API Credentials, and tick {scope}.")


def _trial(numbers: list[OwnedNumber] | None, unverified: SignalWireError | None) -> Finding:
    """Judge whether the account is in trial mode.

    No request says so, but an account that is has at most one number.
    """
    if unverified:
        text = f"The account is not verified, and may be in trial mode. {unverified.cause}"
        return Finding("warn", "Trial", f"{text}\n{_TRIAL}", LEAVE_TRIAL)
    if numbers and len(numbers) > 1:
        return Finding("ok", "Trial", "The project has more numbers than trial mode allows.")
    text = f"SignalWire does not say whether this account is in trial mode.\n{_TRIAL}"
    return Finding("note", "Trial", text, LEAVE_TRIAL)


async def _registration(
    client: SignalWireClient, numbers: list[OwnedNumber] | None, public_url: str | None
) -> Finding:
    """Check the numbers that point at this server, or all of them while none does."""
    unchecked = Finding("note", "Texts", f"Registration could not be checked.\n{_10DLC}", _REGISTER)
    if numbers is None:
        return unchecked
    ours = [
        number
        for number in numbers
        if f"{masked(number.call_relay_script_url or '')}/".startswith(f"{public_url}/")
    ]
    local = {number.number for number in ours or numbers if _needs_campaign(number)}
    if not local:
        return Finding("ok", "Texts", "No number needs 10DLC registration.")
    try:
        lacking = sorted(local - await client.numbers_in_campaigns())
    except SignalWireError:
        return unchecked
    if not lacking:
        return Finding("ok", "Texts", "Each US local number is in an active 10DLC campaign.")
    more = f" and {len(lacking) - _MOST_NAMED} more" if len(lacking) > _MOST_NAMED else ""
    text = f"No active campaign has {', '.join(lacking[:_MOST_NAMED])}{more}.\n{_10DLC}"
    return Finding("warn", "Texts", text, _REGISTER)


def _needs_campaign(number: OwnedNumber) -> bool:
    if "sms" not in number.capabilities or number.number_type == "toll-free":
        return False
    try:
        return phonenumbers.region_code_for_number(phonenumbers.parse(number.number)) == "US"
    except phonenumbers.NumberParseException:
        return False
