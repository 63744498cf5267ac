"""This module holds the options of an OAuth2 login."""

from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from offhook.outbound.client import HttpClient
from offhook.outbound.oauth2 import OAuth2, TokenStorage
from offhook.skill.options import Options


class OAuth2Options(Options):
    """These options log in with client credentials, or with a refresh token if one is given."""

    token_url: str = Field(description="The provider's token endpoint.")
    client_id: str = Field(description="The application's id.")
    client_secret: SecretStr = Field(description="The application's secret.")
    scope: str | None = Field(None, description="The scopes to ask for, separated by spaces.")
    refresh_token: SecretStr | None = Field(
        None, description="A user's refresh token. If the provider replaces it, Offhook follows."
    )

    @field_validator("token_url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("should look like https://login.example.com/oauth2/token")
        return url

    def source(self, http: HttpClient, storage: TokenStorage | None = None) -> OAuth2:
        """Return a source of tokens. In a skill, pass `self.agent.http` and `self.data`."""
        refresh_token = self.refresh_token.get_secret_value() if self.refresh_token else ""
        # A value that was pasted, or read from a file, often ends in a line break.
        return OAuth2(
            http,
            self.token_url,
            client_id=self.client_id.strip(),
            client_secret=self.client_secret.get_secret_value().strip(),
            scope=self.scope,
            refresh_token=refresh_token.strip() or None,
            storage=storage,
        )
