"""This module defines the `deliver:` list, which says where calls and events go."""

import hashlib
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from offhook.protocol.model import OneOrMore
from offhook.skill.events import CALL_COMPLETED, EVENT_TYPE
from offhook.skill.options import FromEnv, Options
from offhook.telemetry.redaction import keep_secret

_ADDRESS = re.compile(r"[^\s@<>,]+@[^\s@<>,]+")
_STANDARD_SECRET = re.compile(r"whsec_[A-Za-z0-9+/]+={0,2}")


def _address(text: str) -> str:
    if len(_ADDRESS.findall(text)) != 1 or "\n" in text.strip():
        raise ValueError("should be one email address; write several as a list")
    return text.strip()


Address = Annotated[str, AfterValidator(_address)]


def _event_type(name: str) -> str:
    if not EVENT_TYPE.fullmatch(name):
        raise ValueError("should be the type of an event, such as call.completed")
    return name


class Receiver(Options):
    """These are the options that every kind of destination has."""

    events: OneOrMore[Annotated[str, AfterValidator(_event_type)]] = Field(
        [CALL_COMPLETED], min_length=1, description="The events that it gets."
    )


class Webhook(Receiver):
    """This destination gets each event as a JSON POST."""

    url: SecretStr = Field(description="Gets each call as a JSON POST.")
    secret: SecretStr | None = Field(
        None, description="Signs each delivery, as Standard Webhooks specifies."
    )
    headers: dict[str, str] = {}

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        parts = urlsplit(url.get_secret_value())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("should start with https:// or http://")
        return url

    @field_validator("secret")
    @classmethod
    def _is_usable(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value()
        if not text or (text.startswith("whsec_") and not _STANDARD_SECRET.fullmatch(text)):
            raise ValueError("should be whsec_ followed by base64, or any other text")
        keep_secret(text.removeprefix("whsec_"))
        return secret


class Email(Receiver):
    """This destination gets each event as a plain-text mail."""

    to: OneOrMore[Address] = Field(min_length=1)
    from_: Annotated[Address | None, FromEnv("SMTP_FROM", required=False)] = Field(
        None, alias="from", description="By default, the first recipient."
    )
    host: Annotated[str | None, FromEnv("SMTP_HOST")] = None
    port: Annotated[int, FromEnv("SMTP_PORT", required=False)] = Field(587, gt=0, le=65535)
    username: Annotated[str | None, FromEnv("SMTP_USERNAME", "SMTP_USER", required=False)] = None
    password: Annotated[SecretStr | None, FromEnv("SMTP_PASSWORD", required=False)] = None
    security: Annotated[
        Literal["starttls", "tls", "none"] | None, FromEnv("SMTP_SECURITY", required=False)
    ] = Field(None, description="By default tls on port 465, none on loopback, else starttls.")


class Destination(Options):
    """This is one entry of the list."""

    webhook: Webhook | None = None
    email: Email | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.webhook) == bool(self.email):
            raise ValueError('each entry holds either "webhook" or "email"')
        return self

    def each(self) -> list[Self]:
        """One for each recipient, so that a retry never mails the others again."""
        if not (email := self.email):
            return [self]
        sender = email.from_ or email.to[0]
        alone = (email.model_copy(update={"to": [to], "from_": sender}) for to in email.to)
        return [self.model_copy(update={"email": one}) for one in alone]

    @property
    def kind(self) -> str:
        return "webhook" if self.webhook else "email"

    @property
    def events(self) -> list[str]:
        receiver = self.webhook or self.email
        return receiver.events if receiver else []

    @property
    def label(self) -> str:
        """For the operator's eyes. A webhook's path may be a secret, so only its host shows."""
        if self.webhook:
            return urlsplit(self.webhook.url.get_secret_value()).netloc.rpartition("@")[2]
        return ", ".join(self.email.to if self.email else ())

    @property
    def key(self) -> str:
        """Identifies this destination in the store without revealing it."""
        address = self.webhook.url.get_secret_value() if self.webhook else self.label
        if self.events != [CALL_COMPLETED]:  # One address may stand in several entries.
            address += " " + " ".join(sorted(self.events))
        return hashlib.sha256(address.encode()).hexdigest()[:16]
