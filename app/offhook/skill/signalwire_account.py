"""This module holds the options that give a skill access to SignalWire's REST API."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr

from offhook.outbound.basic_auth import basic_auth
from offhook.outbound.client import HttpClient
from offhook.signalwire.client import SignalWireClient
from offhook.skill.options import FromEnv, Options, OptionsOrigin


class SignalWireAccount(Options):
    """These options name a SignalWire account.

    Mix them into the `Config` of a skill that calls it.
    """

    space: Annotated[str | None, FromEnv("SIGNALWIRE_SPACE")] = Field(
        None, description="The space's name or host, such as example.signalwire.com."
    )
    project_id: Annotated[str | None, FromEnv("SIGNALWIRE_PROJECT_ID")] = Field(
        None, description="The project's id."
    )
    api_key: Annotated[SecretStr | None, FromEnv("SIGNALWIRE_TOKEN", "SIGNALWIRE_API_TOKEN")] = (
        Field(None, description="An API token of that project.")
    )

    @classmethod
    def of(cls, env: Mapping[str, str]) -> Self:
        """Return the account that these variables name. In a skill, pass `self.agent.env`."""
        return cls.model_validate({}, context=OptionsOrigin(Path(), env))

    @property
    def is_complete(self) -> bool:
        return bool(self.space and self.project_id and self.api_key)

    @property
    def space_url(self) -> str:
        space = (self.space or "").strip().rstrip("/")
        if "://" in space:
            return space
        return f"https://{space}" if "." in space else f"https://{space}.signalwire.com"

    @property
    def authorization(self) -> str:
        token = self.api_key.get_secret_value() if self.api_key else ""
        return basic_auth((self.project_id or "").strip(), token.strip())

    def client(self, http: HttpClient) -> SignalWireClient:
        """Return a client for this project. In a skill, `http` is `self.agent.http`."""
        return SignalWireClient(self.space_url, self.authorization, http)
