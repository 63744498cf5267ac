"""This module builds the header of HTTP's Basic authentication."""

from base64 import b64encode

from offhook.telemetry.secrets import keep_secret


def basic_auth(user: str, password: str) -> str:
    """Return the value of an `Authorization` header. The login is kept secret from here on."""
    login = f"{user}:{password}"
    keep_secret(login)
    return "Basic " + b64encode(login.encode()).decode()
