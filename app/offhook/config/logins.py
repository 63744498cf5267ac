"""This module gives the server's logins, which the operator sets or the store generates."""

from pydantic import SecretStr

from offhook.config.environment import Settings
from offhook.protocol.credentials import Keys
from offhook.store.store import Store
from offhook.telemetry.secrets import keep_secret

ADMIN_USER = "admin"


async def load_keys(settings: Settings, store: Store) -> Keys:
    password = await _set_or_generated(settings.password, store, "operator_password")
    keep_secret(f"{settings.user}:{password}")  # The password alone may be too short to mask.
    return Keys(
        settings.user, password, await _set_or_generated(settings.token_key, store, "token_key")
    )


async def admin_password(settings: Settings, store: Store) -> str:
    return await _set_or_generated(settings.admin_password, store, "admin_password")


async def _set_or_generated(value: SecretStr | None, store: Store, name: str) -> str:
    return value.get_secret_value() if value else await store.secret(name)
