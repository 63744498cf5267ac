"""This module runs `offhook doctor`'s checks. No request names a call, so none leaves a record."""

import ssl
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx
import msgspec

from offhook.config.environment import Settings
from offhook.config.problems import ConfigError
from offhook.diagnostics import deployment
from offhook.diagnostics.account import examine_account
from offhook.diagnostics.deployment_client import DeploymentClient, DeploymentReply, TlsError
from offhook.diagnostics.findings import Finding, SetupError
from offhook.loading.agent import Agent
from offhook.loading.agent_files import name_problem
from offhook.protocol.credentials import Keys
from offhook.simulator.harness import Harness
from offhook.store.database import StoreUnavailable
from offhook.store.migrations import NewerFormat

_DAY = 86_400
_FETCH_SECONDS = 5
_REPLICAS_TRIED = 4
_LONG_REPORT = 2 * 1024 * 1024
_SIGNATURES = {"action": "get_signature", "functions": []}
_DATABASE_FIX = (
    "Start the database and check OFFHOOK_DATABASE_URL. For SQLite, free disk space and make "
    "OFFHOOK_DATA_DIR writable. The server's log gives the cause."
)


class _ServedFunction(msgspec.Struct):
    """This is one tool of the served document."""

    function: str


class _ServedDefaults(msgspec.Struct):
    """This says where the served document sends tool calls."""

    web_hook_url: str


class _ServedSwaig(msgspec.Struct):
    """This is the `SWAIG` object of the served document."""

    defaults: _ServedDefaults
    functions: list[_ServedFunction] = []


class _ServedAi(msgspec.Struct):
    """This is the `ai` verb of the served document."""

    prompt: dict[str, Any]
    post_prompt_url: str
    swaig: _ServedSwaig = msgspec.field(name="SWAIG")


async def examine(config: Path, settings: Settings) -> AsyncIterator[Finding]:
    """Run every check that the failures before it leave possible."""
    paths = deployment.agent_paths(config)
    base = keys = None
    skills: set[str] = set()
    async with DeploymentClient.open(settings) as client:
        try:
            url = deployment.public_url(settings)
            yield _address(url)
            yield _tls(await client.get(f"{url}/health"))
            base = url
        except SetupError as fault:
            yield Finding.of("TLS" if isinstance(fault, TlsError) else "Address", fault)
        if base:
            yield await _store(client, base)
        try:
            keys = await deployment.operator_keys(settings)
        except SetupError as fault:
            yield Finding.of("Auth", fault)
        except (StoreUnavailable, NewerFormat) as error:
            yield Finding("FAIL", "Store", f"It cannot be used from here. {error}", _DATABASE_FIX)

        for path, file in paths.items():
            label = f"{path.strip('/')}: " if config.is_dir() else ""
            if label and (problem := name_problem(file, path.strip("/"))):
                yield Finding("FAIL", f"{label}Config", str(problem), "Rename the file.")
                continue
            try:
                agent = await _load(file)
            except ConfigError as error:
                agent = None
                yield Finding("FAIL", f"{label}Config", str(error), "Correct it and save.")
            skills.update(skill.name for skill in (agent.skills.values() if agent else ()))
            for finding in _keys_and_warnings(agent, label) if agent else ():
                yield finding
            if base and keys:
                async for finding in _call(client, base + path, keys, agent, label):
                    yield finding
    async for finding in examine_account(settings, skills):
        yield finding


def _address(url: str) -> Finding:
    if deployment.is_local(url):
        fault = deployment.out_of_reach(url)
        return Finding("warn", "Address", fault.problem, fault.fix)
    return Finding("ok", "Address", url)


def _tls(reply: DeploymentReply) -> Finding:
    if not reply.certificate:
        return Finding("warn", "TLS", "There is none.", "Go live on an https:// address.")
    start, end = (ssl.cert_time_to_seconds(reply.certificate[k]) for k in ("notBefore", "notAfter"))
    left = end - time.time()
    until = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(end))
    # Some certificates last only days, and are renewed with a third of that left.
    if left < min(14 * _DAY, (end - start) / 5):
        return Finding("warn", "TLS", f"The certificate expires on {until}.", "Renew it now.")
    return Finding("ok", "TLS", f"The certificate is trusted, and valid until {until}.")


async def _store(client: DeploymentClient, base: str) -> Finding:
    try:
        reply = await client.get(f"{base}/ready")
    except SetupError as fault:
        return Finding.of("Store", fault)
    if reply.json == {"status": "ok"}:
        return Finding("ok", "Store", "The server can write to its database.")
    if reply.json == {"status": "database unavailable"}:
        return Finding("FAIL", "Store", "The server cannot write to its database.", _DATABASE_FIX)
    return Finding.of("Store", reply.fault())


async def _load(file: Path) -> Agent:
    async with Harness(config=file) as harness:
        return harness.agent


def _keys_and_warnings(agent: Agent, label: str) -> list[Finding]:
    lacking = {skill: " and ".join(names) for skill, names in agent.missing_env.items()}
    keys = [
        Finding(
            "FAIL",
            f"{label}Keys",
            f"{skill} lacks {names}.",
            f"Set {names} in .env, or turn {skill} off.",
        )
        for skill, names in lacking.items()
    ]
    warnings = [
        Finding("warn", f"{label}Config", str(warning))
        for warning in agent.warnings
        if not any(warning.message.startswith(f"{skill}: not configured") for skill in lacking)
    ]
    return [*warnings, *(keys or [Finding("ok", f"{label}Keys", "No skill lacks one.")])]


async def _call(
    client: DeploymentClient, url: str, keys: Keys, agent: Agent | None, label: str
) -> AsyncIterator[Finding]:
    """Go through a call's requests in order, as far as they succeed."""
    check = f"{label}Auth"
    try:
        fetched = await client.fetch_document(url, keys)
        yield await _auth(client, url, keys, check)
        check = f"{label}Document"
        ai = _ai_of(fetched)
        yield _document(ai, fetched, agent, check)
        check = f"{label}Webhooks"
        swaig, report = f"{url}swaig", f"{url}post_prompt"
        swaig_login = _login_for(swaig, ai.swaig.defaults.web_hook_url)
        report_login = _login_for(report, ai.post_prompt_url)
        await _try_swaig(client, swaig, swaig_login)
        await _try_report(client, report, report_login)
        yield Finding("ok", check, "They lead back here, and take tool calls and long reports.")
    except SetupError as fault:
        yield Finding.of(check, fault)


async def _auth(client: DeploymentClient, url: str, keys: Keys, check: str) -> Finding:
    if not client.signing_key:
        return Finding("ok", check, "The login is required, and accepted.")
    unsigned = await client.post(url, {}, (keys.user, keys.password), signed=False)
    if unsigned.status == 200:
        fix = "Set SIGNALWIRE_SIGNING_KEY for the server too, and restart it."
        return Finding("warn", check, "The server takes requests with no signature.", fix)
    return Finding("ok", check, "The login and a signature are required, and accepted.")


def _ai_of(fetched: DeploymentReply) -> _ServedAi:
    try:
        verbs = fetched.json["sections"]["main"]
        return msgspec.convert(
            next((verb["ai"] for verb in verbs if "ai" in verb), None), _ServedAi
        )
    except (LookupError, TypeError, msgspec.ValidationError):
        raise SetupError(
            f"{fetched.url} does not answer with an agent's SWML.",
            "Have the proxy pass replies on unchanged.",
        ) from None


def _document(ai: _ServedAi, fetched: DeploymentReply, agent: Agent | None, check: str) -> Finding:
    served = {function.function for function in ai.swaig.functions}
    if fetched.seconds > _FETCH_SECONDS:
        text = f"It took {fetched.seconds:.1f} s, and SignalWire waits about {_FETCH_SECONDS}."
        return Finding("FAIL", check, text, "Check the load on the server and its proxy.")
    if agent and (differing := served ^ {*agent.tools, *agent.hooks}):
        text = f"The server and this YAML differ in these tools: {', '.join(sorted(differing))}."
        return Finding("warn", check, text, "Deploy this YAML, or see the log for a failed reload.")
    return Finding("ok", check, f"It is SWML for an agent. Tools: {len(served)}.")


def _login_for(expected: str, given: str) -> tuple[str, str]:
    """Return the login in a webhook URL, provided that the URL is beside its document."""
    try:
        url = httpx.URL(given)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.copy_with(userinfo=b"") != httpx.URL(expected):
        raise SetupError(
            f"The document sends SignalWire to {given}, not {expected}. Nothing was sent there.",
            "Set the server's SWML_PROXY_URL_BASE to the public URL, and restart it.",
        )
    return url.username, url.password


async def _try_swaig(client: DeploymentClient, url: str, login: tuple[str, str]) -> None:
    for _ in range(_REPLICAS_TRIED):
        reply = await client.post(url, _SIGNATURES, login)
        if not (reply.status == 200 and isinstance(reply.json, list)):
            raise _webhook_fault(reply)


async def _try_report(client: DeploymentClient, url: str, login: tuple[str, str]) -> None:
    # Offhook refuses this only after it has accepted the login, the signature and the size.
    reply = await client.post(url, {"padding": " " * _LONG_REPORT}, login)
    if not (reply.status == 400 and "call_id" in reply.error):
        raise _webhook_fault(reply)


def _webhook_fault(reply: DeploymentReply) -> SetupError:
    if not reply.is_challenge:
        return reply.fault()
    return SetupError(
        f"{reply.url} refuses the credentials that the document gave for it.",
        "Give every replica the same OFFHOOK_DATABASE_URL and SIGNALWIRE_SWAIG_SECRET.",
    )
