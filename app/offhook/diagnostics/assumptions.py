"""This module runs `offhook doctor --live`: one real turn, and what it shows of the platform.

Offhook rests on four assumptions that only SignalWire can confirm. Each is reported as held,
refuted or not tested.
"""

from collections.abc import AsyncIterator, Collection, Iterable

from offhook.calls import platform_fixes
from offhook.calls.live_chats import CHECK_TOOL, ChatObservations, ChatProgress, ObservedRequest
from offhook.config.environment import Settings
from offhook.diagnostics.findings import Finding, SetupError
from offhook.diagnostics.live_chat import REPORT_SECONDS, LiveChat
from offhook.phrases import spoken_list

_MESSAGE = (
    f"This is an automatic test of the line. Call {CHECK_TOOL} now, and do as its result says. "
    "Use no other tool."
)
_LONGEST_QUOTE = 200
_LOGIN_FAULTS = {
    "for another call": ("named another call than its login is for", platform_fixes.OTHER_CALL),
    "wrong": ("came with a login that the server does not know", platform_fixes.WRONG_LOGIN),
    "missing": ("came without the login in its URL", platform_fixes.MISSING_LOGIN),
}


async def examine_platform(address: str, settings: Settings, caller: str) -> AsyncIterator[Finding]:
    """Hold a chat of one turn with the agent at this address, and judge each assumption."""
    progress, has_ended = ChatProgress(ChatObservations(), [], False), False
    try:
        async with LiveChat.open(address, settings, caller, has_check_tool=True) as chat:
            await chat.begin()
            try:
                answer = " ".join((await chat.say(_MESSAGE)).split())[:_LONGEST_QUOTE]
                yield Finding("ok", "Turn", f'In call {chat.id}, the agent said: "{answer}"')
            except SetupError as error:
                yield Finding.of("Turn", error)
            progress = await chat.progress()
            await chat.hang_up()
            progress, has_ended = await chat.wait_for_report(), True
    except SetupError as error:
        yield Finding.of("Conversation", error)
    requests = progress.observed.requests
    for finding in _failed_tool_calls(requests):
        yield finding
    yield _credentials(requests)
    yield _echo(progress.observed)
    yield _signatures(requests)
    yield _report(progress, has_ended)


def refusals(observed: ChatObservations) -> list[Finding]:
    """Say why the server has refused a chat's requests, if it has."""
    refused = [seen for seen in observed.requests if seen.status == 403]
    findings = _credentials(observed.requests), _signatures(refused)
    refuted = [finding for finding in findings if finding.level == "FAIL"]
    return refuted + _failed_tool_calls(observed.requests)


def _failed_tool_calls(requests: Iterable[ObservedRequest]) -> list[Finding]:
    """Name the failures that neither a login nor a signature explains."""
    statuses = {seen.status for seen in requests if seen.purpose == "tool call"}
    return [
        Finding("FAIL", "Tools", f"The server answered a tool call with {status}.", "See its log.")
        for status in sorted(statuses - {200, 401, 403})
    ]


def _credentials(observed: Iterable[ObservedRequest]) -> Finding:
    requests = [seen for seen in observed if seen.purpose != "fetch"]  # It has only a ticket.
    accepted = [seen for seen in requests if seen.login == "accepted"]
    answered = {seen.purpose for seen in accepted}
    for login, (what, fix) in _LOGIN_FAULTS.items():
        refused = [seen for seen in requests if seen.login == login]
        if login == "missing":  # The platform may send its login only after a challenge.
            refused = [seen for seen in refused if seen.purpose not in answered]
        if refused:
            return _refuted("Credentials", f"The {_named(refused)} {what}.", fix)
    if not accepted:
        return _untested("Credentials", "No tool call or report arrived.")
    return _held("Credentials", f"The {_named(accepted)} came with this call's own login.")


def _echo(observed: ChatObservations) -> Finding:
    if observed.is_echoed is None:
        return _untested("Echo", f"It takes two calls of {CHECK_TOOL}, and fewer got through.")
    if observed.is_echoed:
        return _held("Echo", "Global data that one reply set came back in the next tool call.")
    text = "Global data that one reply set was missing from the next tool call."
    return _refuted("Echo", f"{text}\n{platform_fixes.WITHOUT_RECEIPTS}", platform_fixes.NO_ECHO)


def _signatures(requests: Collection[ObservedRequest]) -> Finding:
    admitted = [seen for seen in requests if seen.login == "accepted"]
    valid, missing, wrong, unchecked = (
        [seen for seen in admitted if seen.signature == state]
        for state in ("valid", "missing", "wrong", "unchecked")
    )
    if unchecked:
        return _untested("Signatures", "The server has no SIGNALWIRE_SIGNING_KEY.")
    if refused := [seen for seen in missing if seen.status == 403]:
        text = f"The {_named(refused)} had no signature, and the server requires one."
        return _refuted("Signatures", text, platform_fixes.MISSING_SIGNATURE)
    if wrong:
        text = f"The signature of the {_named(wrong)} does not fit the server's key and URL."
        return _refuted("Signatures", text, platform_fixes.WRONG_SIGNATURE)
    if not valid:
        return _untested("Signatures", "No signed request arrived. A phone call's may be signed.")
    text = f"The {_named(valid)} had a valid signature."
    return _held("Signatures", f"{text} The {_named(missing)} had none." if missing else text)


def _report(progress: ChatProgress, has_ended: bool) -> Finding:
    if progress.is_reported:
        return _held("Report", "It came, and is on the call's record.")
    if not has_ended:
        return _untested("Report", "The conversation did not run to its end.")
    statuses = {seen.status for seen in progress.observed.requests if seen.purpose == "report"}
    if refusals := statuses - {200}:
        text = f"It came, and the server answered {max(refusals)}."
        return _refuted("Report", text, "Correct the failures above, or see the server's log.")
    return _refuted("Report", f"None came within {REPORT_SECONDS} s.", platform_fixes.NO_REPORTS)


def _named(requests: Iterable[ObservedRequest]) -> str:
    purposes = {seen.purpose for seen in requests}
    return spoken_list(
        (name for name in ("fetch", "tool call", "report") if name in purposes), "and"
    )


def _held(check: str, text: str) -> Finding:
    return Finding("ok", check, f"Held. {text}")


def _refuted(check: str, text: str, fix: str) -> Finding:
    return Finding("FAIL", check, f"Refuted. {text}", fix)


def _untested(check: str, text: str) -> Finding:
    return Finding("note", check, f"Not tested. {text}")
