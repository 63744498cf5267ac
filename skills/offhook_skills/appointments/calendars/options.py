"""This module holds the `calendar:` option, which says where somebody's calendar is."""

import re
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from offhook import OneOrMore, Options

_CALDAV_PROVIDERS = {
    "icloud": "https://caldav.icloud.com/",
    "fastmail": "https://caldav.fastmail.com/dav/",
}
_KEYS_OF_PROVIDER = {
    "caldav": ("username", "password", "name"),
    "google": ("credentials",),
    "microsoft": ("tenant", "client_id", "client_secret"),
}


class CalendarOptions(Options):
    """These options name one calendar that takes bookings, feeds of busy time, or both."""

    caldav: str | None = Field(
        None, description="A CalDAV calendar's or server's address, or `icloud` or `fastmail`."
    )
    username: str | None = Field(None, description="The CalDAV login.")
    password: SecretStr | None = Field(None, description="The CalDAV login's app password.")
    name: str | None = Field(None, description="Which of the login's calendars to use.")
    google: str | None = Field(None, description="A Google calendar's id.")
    credentials: Path | None = Field(
        None, description="A service account's key file; GOOGLE_APPLICATION_CREDENTIALS if unset."
    )
    microsoft: str | None = Field(None, description="The address of a Microsoft 365 mailbox.")
    tenant: str | None = Field(None, description="The directory's id; AZURE_TENANT_ID if unset.")
    client_id: str | None = Field(None, description="The app's id; AZURE_CLIENT_ID if unset.")
    client_secret: SecretStr | None = Field(
        None, description="The app's secret; AZURE_CLIENT_SECRET if unset."
    )
    ics: OneOrMore[SecretStr] = Field([], description="Addresses of feeds that hold busy time.")
    email: OneOrMore[str] = Field(
        [], description="The person's addresses, by which their declined invitations are known."
    )

    @field_validator("username", "password", "name", "google", "microsoft", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """Trim a value, since a pasted one often ends in a space or a line break."""
        return value.strip() if isinstance(value, str) else value

    @field_validator("caldav")
    @classmethod
    def _is_a_server(cls, given: str) -> str:
        url = _CALDAV_PROVIDERS.get(given.strip().lower(), given.strip())
        if not _is_an_address(url):
            raise ValueError(
                "should be icloud, fastmail or an address like https://dav.example.com"
            )
        if urlsplit(url).username is not None:
            raise ValueError("put the login in username and password, and not in the address")
        return url

    @field_validator("ics", mode="before")
    @classmethod
    def _are_feeds(cls, given: Any) -> Any:
        urls = []
        for url in given if isinstance(given, list | tuple) else [given]:
            typed = url.get_secret_value() if isinstance(url, SecretStr) else str(url)
            urls.append(re.sub(r"(?i)^webcals?://", "https://", typed.strip()))
        if not all(map(_is_an_address, urls)):
            raise ValueError("should be an address that starts with https:// or webcal://")
        return urls

    @model_validator(mode="after")
    def _names_one_provider(self) -> Self:
        chosen = [provider for provider in _KEYS_OF_PROVIDER if getattr(self, provider)]
        if len(chosen) > 1:
            raise ValueError(f"give {chosen[0]} or {chosen[1]}; only ics can go beside another")
        if not chosen and not self.ics:
            raise ValueError("give one of caldav, google, microsoft or ics")
        for provider, keys in _KEYS_OF_PROVIDER.items():
            for key in keys:
                if provider not in chosen and getattr(self, key) is not None:
                    raise ValueError(f"{key} is an option of {provider}, which is not given")
        if self.password and not self.username:
            raise ValueError("password needs a username")
        return self


def _is_an_address(url: str) -> bool:
    import httpx

    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return address.scheme in ("http", "https") and bool(address.host)
