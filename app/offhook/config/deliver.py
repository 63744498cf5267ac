"""This module defines the `deliver:` list, which says where calls and events go."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from offhook.protocol.model import OneOrMore
from offhook.skill.events import CALL_COMPLETED, EVENT_TYPE
from offhook.skill.oauth2_options import OAuth2Options
from offhook.skill.options import FromEnv, Options, TemplateText
from offhook.telemetry.secrets import keep_secret

_ADDRESS = re.compile(r"[^\s@<>,]+@[^\s@<>,]+")
_STANDARD_SECRET = re.compile(r"whsec_[A-Za-z0-9+/]+={0,2}")


def _address(text: str) -> str:
    if len(_ADDRESS.findall(text)) != 1 or "\n" in text.strip():
        raise ValueError("should be one email address; write several as a list")
    return text.strip()


EmailAddress = Annotated[str, AfterValidator(_address)]


def _event_type(name: str) -> str:
    if not EVENT_TYPE.fullmatch(name):
        raise ValueError("should be the type of an event, such as call.completed")
    return name


def _http_address(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should start with https:// or http://")
    return url


HttpAddress = Annotated[SecretStr, AfterValidator(_http_address)]


class Receiver(Options):
    """These are the options that every kind of destination has."""

    events: OneOrMore[Annotated[str, AfterValidator(_event_type)]] = Field(
        [CALL_COMPLETED], min_length=1, description="The events that it gets."
    )
    when: TemplateText | None = Field(
        None, description="A template. The event is sent only if that is true."
    )

    @property
    def label(self) -> str:
        """This names the receiver for the operator, without any secret."""
        raise NotImplementedError

    @property
    def address(self) -> str:
        """This tells the receiver from any other. It may be a secret."""
        return self.label

    @property
    def templates(self) -> dict[str, Any]:
        """These are the options that hold templates, by their names in the YAML."""
        options = {"when": "when", "json": "json_", "text": "text"}
        values = {name: getattr(self, field, None) for name, field in options.items()}
        return {name: value for name, value in values.items() if value is not None}

    def each(self) -> list[Self]:
        return [self]


class Webhook(Receiver):
    """This destination gets each event as a JSON POST."""

    url: HttpAddress = Field(description="Gets each event as a JSON POST.")
    secret: SecretStr | None = Field(
        None, description="Signs each delivery, as Standard Webhooks specifies."
    )
    headers: dict[str, str] = {}
    json_: dict[str, Any] | list[Any] | TemplateText | None = Field(
        None, alias="json", description="A body of your own, whose texts are templates."
    )

    @property
    def label(self) -> str:
        return urlsplit(self.address).netloc.rpartition("@")[2]  # Its path may be a secret.

    @property
    def address(self) -> str:
        return self.url.get_secret_value()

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

    to: OneOrMore[EmailAddress] = Field(min_length=1)
    from_: Annotated[EmailAddress | None, FromEnv("SMTP_FROM", required=False)] = Field(
        None, alias="from", description="By default, the first recipient."
    )
    host: Annotated[str | None, FromEnv("SMTP_HOST")] = None
    port: Annotated[int, FromEnv("SMTP_PORT", required=False)] = Field(587, gt=0, le=65535)
    username: Annotated[str | None, FromEnv("SMTP_USERNAME", "SMTP_USER", required=False)] = None
    password: Annotated[SecretStr | None, FromEnv("SMTP_PASSWORD", required=False)] = None
    security: Annotated[
        Literal["starttls", "tls", "none"] | None, FromEnv("SMTP_SECURITY", required=False)
    ] = Field(None, description="By default tls on port 465, none on loopback, else starttls.")
    oauth2: OAuth2Options | None = Field(None, description="Logs in with a token, not a password.")

    @property
    def label(self) -> str:
        return ", ".join(self.to)

    def each(self) -> list[Self]:
        sender = self.from_ or self.to[0]
        return [self.model_copy(update={"to": [to], "from_": sender}) for to in self.to]


class Slack(Receiver):
    """This destination gets each event as a message in a Slack channel."""

    url: HttpAddress = Field(description="The channel's incoming webhook.")
    text: TemplateText | None = Field(None, description="A template in place of the usual words.")

    @property
    def label(self) -> str:
        return "Slack"

    @property
    def address(self) -> str:
        return f"slack {self.url.get_secret_value()}"


class Sms(Receiver):
    """This destination gets each event as a text message."""

    to: OneOrMore[str] = Field(min_length=1, description="One phone number, or a list.")
    from_: str | None = Field(
        None, alias="from", description="The sending number; by default the agent's own."
    )
    text: TemplateText | None = Field(None, description="A template in place of the usual words.")

    @property
    def label(self) -> str:
        return ", ".join(self.to)

    def each(self) -> list[Self]:
        return [self.model_copy(update={"to": [to]}) for to in self.to]


class Destination(Options):
    """This is one entry of the list."""

    webhook: Webhook | None = None
    email: Email | None = None
    slack: Slack | None = None
    sms: Sms | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(receiver is not None for _, receiver in self) != 1:
            raise ValueError('each entry holds one of "webhook", "email", "slack" and "sms"')
        return self

    def each(self) -> list[Self]:
        """Return a destination for each recipient, so that a retry reaches no other again."""
        return [self.model_copy(update={self.kind: one}) for one in self.receiver.each()]

    @property
    def kind(self) -> str:
        return next(kind for kind, receiver in self if receiver)

    @property
    def receiver(self) -> Receiver:
        receiver: Receiver = getattr(self, self.kind)
        return receiver

    @property
    def key(self) -> str:
        """This identifies the destination in the store without revealing it."""
        receiver = self.receiver
        parts = [receiver.address]
        # One address may stand in several entries. The key of a plain one must never change.
        if receiver.events != [CALL_COMPLETED]:
            parts += sorted(receiver.events)
        if templates := receiver.templates:
            parts.append(repr(templates))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
