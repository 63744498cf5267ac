"""This module sends a deployment requests as SignalWire does, and explains those that fail."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

import httpx
import msgspec

from offhook.config.environment import Settings
from offhook.diagnostics.findings import SetupError
from offhook.protocol import signature
from offhook.protocol.credentials import Keys

_SECONDS = 20
_LARGEST_REPLY = 8 * 1024 * 1024
_CHALLENGE = 'Basic realm="Offhook"'

_RENEW = "Renew the certificate, reload the proxy, and check that machine's clock."
_OTHER_NAME = "Get a certificate for this host name, or correct SWML_PROXY_URL_BASE."
# By OpenSSL's code for why a certificate was refused.
_CERTIFICATE_FIXES = {9: _RENEW, 10: _RENEW, 62: _OTHER_NAME, 64: _OTHER_NAME}
_UNTRUSTED = "Use a certificate from a public authority, and serve its whole chain (fullchain.pem)."
_PROXY_CANNOT_REACH = "Start Offhook, and check the address and port that the proxy forwards to."
_STATUS_FIXES = {
    401: "The proxy has a login of its own. Turn it off: Offhook checks credentials itself.",
    403: "A firewall or bot filter refuses the request. Let SignalWire's requests through.",
    404: "Check the URL and its path prefix. If the server runs a folder, name that folder here "
    "too, and look in its log for an agent that did not load.",
    413: "Let the proxy take bodies of 32 MB (nginx: client_max_body_size 32m).",
    502: _PROXY_CANNOT_REACH,
    503: _PROXY_CANNOT_REACH,
    504: _PROXY_CANNOT_REACH,
    530: "The tunnel is down. Start it, and use the address that it prints.",
}


class UnreachableError(SetupError):
    """This means that no connection was made, or it gave no answer."""


class TlsError(SetupError):
    """This means that the certificate was refused, or that the handshake failed."""


@dataclass(frozen=True)
class DeploymentReply:
    """This is what the public address answered."""

    url: str
    """This is the address that was asked, without its login."""
    status: int
    headers: httpx.Headers
    body: bytes
    certificate: Mapping[str, Any] | None
    seconds: float

    @property
    def json(self) -> Any:
        """This is the decoded body, or None if it is not JSON."""
        try:
            return msgspec.json.decode(self.body)
        except ValueError:
            return None

    @property
    def error(self) -> str:
        """This is Offhook's reason for a refusal."""
        return str(body.get("error", "")) if isinstance(body := self.json, dict) else ""

    @property
    def is_challenge(self) -> bool:
        return self.status == 401 and self.headers.get("www-authenticate") == _CHALLENGE

    def fault(self) -> SetupError:
        """Say what is wrong, given that this is not the answer that was due."""
        if 300 <= self.status < 400:
            return SetupError(
                f"{self.url} redirects to {self.headers.get('location', 'another address')}.",
                "SignalWire follows no redirect. Use the final address, or remove the redirect.",
            )
        if self.status == 403 and "signature" in self.error:
            return SetupError(
                f"{self.url} refuses the request's signature, or the lack of one.",
                "Give this command and the server the same SIGNALWIRE_SIGNING_KEY, and set the "
                "server's SWML_PROXY_URL_BASE to the public URL.",
            )
        if self.error and self.status != 404:
            return SetupError(
                f"{self.url} answers {self.status}: {self.error[:200]}", "See its log."
            )
        fix = _STATUS_FIXES.get(self.status, "Point this address at Offhook, or correct the URL.")
        return SetupError(
            f"{self.url} answers {self.status}, and not as Offhook's agent would.", fix
        )


class DeploymentClient:
    """This reaches a deployment at its public address, and signs requests if it has the key."""

    def __init__(self, client: httpx.AsyncClient, signing_key: str | None) -> None:
        self._client = client
        self.signing_key = signing_key

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["DeploymentClient"]:
        # A connection for each request, so that a balancer spreads them over the replicas.
        limits = httpx.Limits(max_keepalive_connections=0)
        async with httpx.AsyncClient(limits=limits, timeout=None) as client:  # noqa: S113
            key = settings.signing_key
            yield cls(client, key.get_secret_value() if key else None)

    async def get(self, url: str) -> DeploymentReply:
        return await self._send("GET", url)

    async def post(
        self, url: str, body: object, login: tuple[str, str] | None = None, *, signed: bool = True
    ) -> DeploymentReply:
        content = msgspec.json.encode(body)
        headers = {"Content-Type": "application/json"}
        if signed and self.signing_key:
            for name, digest in signature.HEADERS.items():
                headers[name.decode()] = signature.sign(self.signing_key, url, content, digest)
        return await self._send("POST", url, content=content, headers=headers, auth=login)

    async def fetch_document(self, url: str, keys: Keys) -> DeploymentReply:
        """Fetch for no call, which leaves no record. Only an Offhook is shown the password."""
        reply = await self.post(url, {})
        if not reply.is_challenge:
            raise reply.fault()
        reply = await self.post(url, {}, (keys.user, keys.password))
        if reply.status == 401:
            raise SetupError(
                f"{url} refuses the operator's login.",
                "Run this where the server runs, with its variables and database, and restart a "
                "server whose password has changed. A proxy must pass the Authorization header on.",
            )
        if reply.status != 200:
            raise reply.fault()
        return reply

    async def _send(self, method: str, url: str, **options: Any) -> DeploymentReply:
        began = monotonic()
        try:
            async with asyncio.timeout(_SECONDS), self._client.stream(method, url, **options) as r:
                tls = r.extensions["network_stream"].get_extra_info("ssl_object")
                certificate = tls and tls.getpeercert()
                body = bytearray()
                async for chunk in r.aiter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise SetupError(f"{url} answers with over 8 MiB.", "Check the URL.")
            took = monotonic() - began
            return DeploymentReply(url, r.status_code, r.headers, bytes(body), certificate, took)
        except TimeoutError:
            problem = f"{url} did not answer within {_SECONDS} s."
            raise UnreachableError(
                problem, "Open the port in the firewall, and check DNS."
            ) from None
        except (httpx.InvalidURL, UnicodeError) as error:
            raise SetupError(f"{url} is not a usable URL: {error}.", "Correct it.") from None
        except httpx.HTTPError as error:
            raise _explain(url, error) from None


def _explain(url: str, error: httpx.HTTPError) -> SetupError:
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = f"The certificate of {url} is refused: {cause.verify_message.rstrip('.')}."
            return TlsError(problem, _CERTIFICATE_FIXES.get(cause.verify_code, _UNTRUSTED))
        if isinstance(cause, ssl.SSLError) and cause.errno == ssl.SSL_ERROR_SSL:
            return TlsError(
                f"{url} did not complete a TLS handshake ({cause.reason}).",
                "Offhook itself speaks plain HTTP. Use the address of a TLS proxy or tunnel, and "
                "look in that one's log for why it has no certificate.",
            )
        if isinstance(cause, socket.gaierror):
            problem = f"The host name in {url} is not in DNS."
            return UnreachableError(problem, "Correct it, or add its record and wait a minute.")
    return UnreachableError(
        f"{url} gave no answer ({type(error).__name__}).",
        "Start Offhook and its proxy or tunnel, and open the port in the firewall.",
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
