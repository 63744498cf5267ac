"""This module logs in to Google's APIs as a service account."""

import time
from pathlib import Path

import msgspec

from offhook.errors import OptionError
from offhook.outbound.client import HttpClient
from offhook.outbound.oauth2 import OAuth2

_TOKEN_URL = "https://oauth2.googleapis.com/token"
_ASSERTION_SECONDS = 3600


class _KeyFile(msgspec.Struct):
    """This is the part of a service account's JSON key that signs in."""

    client_email: str
    private_key: str
    private_key_id: str = ""
    token_uri: str = _TOKEN_URL


def google_service_account(http: HttpClient, key_file: Path, scope: str) -> OAuth2:
    """Return a source of tokens for a JSON key. A file that is no key raises `OptionError`."""
    import jwt
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        account = msgspec.json.decode(key_file.read_text("utf-8-sig"), type=_KeyFile)
        key = load_pem_private_key(account.private_key.encode(), None)
    except OSError as error:
        raise OptionError(f"Google's key file cannot be read: {error.strerror}") from None
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise OptionError(f"{key_file.name} is not the JSON key of a Google service account")

    def sign() -> str:
        now = int(time.time())
        claims = {"iss": account.client_email, "scope": scope, "aud": _TOKEN_URL, "iat": now}
        headers = {"kid": account.private_key_id} if account.private_key_id else None
        return jwt.encode(claims | {"exp": now + _ASSERTION_SECONDS}, key, "RS256", headers)

    return OAuth2(http, account.token_uri, assertion=sign)
