"""This module checks who sent a webhook's request: its credentials and SignalWire's signature."""

from collections.abc import Container

from offhook.loading.host import AgentHost
from offhook.protocol import signature
from offhook.protocol.credentials import Grant, operator_url
from offhook.web.public_url import local_path, public_base
from offhook.web.served_runtime import ServedRuntime
from offhook.web.webhook_request import Refusal, WebhookRequest


class WebhookAuth:
    """This holds the server's keys, and checks requests against them."""

    def __init__(self, served: ServedRuntime, path_prefix: str) -> None:
        self._keys = served.keys
        self._public_url = served.settings.public_url
        self._path_prefix = path_prefix
        self._signing_key = served.settings.signing_key
        self._requires_signatures = served.settings.require_signatures

    def grant(
        self, host: AgentHost, request: WebhookRequest, kinds: Container[int]
    ) -> Grant | None:
        """Return what the request's credentials allow, if they are of one of these kinds."""
        grant = self._keys.check(request.headers.get(b"authorization"), host.id)
        return grant if grant and grant.kind in kinds else None

    def check_signature(
        self,
        request: WebhookRequest,
        body: bytes,
        *,
        required: bool = False,
        is_message: bool = False,
    ) -> None:
        """Refuse a wrong signature, or a missing one if it is required. Without a key, all pass."""
        if self._signing_key is None:
            return
        # The platform's docs and its SDK disagree on whether other requests are signed.
        if not (required or self._requires_signatures or signature.is_signed(request.headers)):
            return
        if not self.has_valid_signature(request, body, is_message=is_message):
            request.log_line.cause = f"signature missing or not for {self._url_of(request)}"
            raise Refusal(403, "The signature is missing or wrong.")

    def has_valid_signature(
        self, request: WebhookRequest, body: bytes, *, is_message: bool = False
    ) -> bool:
        key, url = self._signing_key, self._url_of(request)
        query = f"?{request.query_string.decode('latin-1')}" if request.query_string else ""
        # A final slash changes the signature, and is not always passed on as it was sent.
        urls = [url + query, f"{url}/{query}"]
        if is_message:  # Unlike a call's, a text's signature covers the login in its URL.
            urls += [operator_url(spelling, self._keys) for spelling in urls]
        return key is not None and signature.verify(
            key.get_secret_value(), urls, body, request.headers
        )

    def _url_of(self, request: WebhookRequest) -> str:
        return public_base(self._public_url, request) + local_path(self._path_prefix, request)
