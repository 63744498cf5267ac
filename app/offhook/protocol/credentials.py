"""This module tells who is asking: the operator, or the platform on behalf of one call.

Call credentials need no storage. The password is a signed token that names its call by a digest,
and the user name carries the call's parties, which later requests from the platform lack.
"""

import binascii
import hmac
import struct
from base64 import urlsafe_b64decode
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from math import inf
from time import time
from urllib.parse import quote

import msgspec

from offhook.protocol.requests import Parties

HANDOFF_SECONDS = 300

_CLAIMS = struct.Struct(">BI11s")  # GrantKind, expiry, digest of the call's id.
_TOKEN_LENGTH = 43
_NO_PARTIES = b"call"
_LONGEST_PARTIES = 120
_URL_SAFE = bytes.maketrans(b"+/", b"-_")

_MOST_REMEMBERED = 4_096
_LONGEST_REMEMBERED = 512


class GrantKind(IntEnum):
    """This says what credentials open."""

    OPERATOR = 0
    CALL = 1
    """This opens the webhooks for one call."""
    UNBOUND = 2
    """This opens the webhooks for any call of one agent."""
    HANDOFF = 3
    """This opens one agent's document, for one call."""


_FOR_ANY_CALL = (GrantKind.OPERATOR, GrantKind.UNBOUND)


class Grant(msgspec.Struct, frozen=True, gc=False):
    """This is what a request's credentials allow, and until when."""

    kind: int
    digest: bytes = b""
    parties: Parties | None = None
    expiry: float = inf

    def call_among(self, *ids: str | None) -> str | None:
        """Return the id among a body's that this grant is for.

        That is "" if the grant is good for any call, and None if it is for none of them.
        """
        if self.kind in _FOR_ANY_CALL:
            return next(filter(None, ids), "")
        for id in ids:
            if id and _digest(id) == self.digest:
                return id
        return None


_OPERATOR = Grant(GrantKind.OPERATOR)


def read_basic(header: bytes | None) -> bytes:
    """Return the `user:password` in an Authorization header, or nothing if there is none."""
    if not header or header[:6].lower() != b"basic ":
        return b""
    try:
        return binascii.a2b_base64(header[6:])
    except binascii.Error:
        return b""


class Keys:
    """These make the credentials of calls, and check those and the operator's."""

    def __init__(self, user: str, password: str, token_key: str) -> None:
        self.user = user
        self.password = password
        self._operator = f"{user}:{password}".encode()
        self._signer = blake2b(key=blake2b(token_key.encode()).digest(), digest_size=16)
        self._genuine: dict[tuple[bytes, str], Grant] = {}

    @property
    def callback_key(self) -> bytes:
        """This key signs the URLs of callbacks, and opens nothing else."""
        signer = self._signer.copy()
        signer.update(b"callbacks")
        return signer.digest()

    def issue(
        self, kind: GrantKind, agent: str, call_id: str, parties: Parties, seconds: int
    ) -> bytes:
        """Return `user:password` for a URL. Every character of it is URL-safe."""
        user = _pack(parties)
        claims = _CLAIMS.pack(kind, min(int(time()) + seconds, 2**32 - 1), _digest(call_id))
        return b"%s:%s" % (user, self._token(agent, user, claims))

    def check(self, header: bytes | None, agent: str) -> Grant | None:
        """Return what an Authorization header allows at this moment, if anything.

        All of a call's requests carry the same header, so a genuine one is verified only once.
        """
        if not header:
            return None
        grant = self._genuine.get((header, agent))
        if grant is None:
            if (grant := self._verify(header, agent)) is None:
                return None
            if len(self._genuine) >= _MOST_REMEMBERED:
                self._genuine.clear()
            if len(header) <= _LONGEST_REMEMBERED:
                self._genuine[header, agent] = grant
        return grant if grant.expiry >= time() else None

    def _verify(self, header: bytes, agent: str) -> Grant | None:
        login = read_basic(header)
        if hmac.compare_digest(login, self._operator):
            return _OPERATOR
        user, _, token = login.partition(b":")
        if len(token) != _TOKEN_LENGTH:
            return None
        try:
            claims = urlsafe_b64decode(token + b"=")[: _CLAIMS.size]
            kind, expiry, digest = _CLAIMS.unpack(claims)
        except (binascii.Error, struct.error):
            return None
        if not hmac.compare_digest(token, self._token(agent, user, claims)):
            return None
        return Grant(kind, digest, _unpack(user), expiry)

    def _token(self, agent: str, user: bytes, claims: bytes) -> bytes:
        signer = self._signer.copy()
        signer.update(b"%s%s:%s" % (claims, user, agent.encode()))
        return _for_url(claims + signer.digest())


@lru_cache(maxsize=_MOST_REMEMBERED)
def _digest(call_id: str) -> bytes:
    return blake2b(call_id.encode(), digest_size=11).digest()


def _pack(parties: Parties) -> bytes:
    text = f"{'1' if parties.outbound else '0'}{parties.caller}\n{parties.dialled}".encode()
    # Long SIP addresses are left to the call's record, to keep the URL short.
    if not parties.dialled or len(text) > _LONGEST_PARTIES:
        return _NO_PARTIES
    return _for_url(text)


def _for_url(data: bytes) -> bytes:
    """Return URL-safe base64, without padding."""
    return binascii.b2a_base64(data).translate(_URL_SAFE, b"=\n")


def _unpack(user: bytes) -> Parties | None:
    if user == _NO_PARTIES:
        return None
    text = urlsafe_b64decode(user + b"==").decode()
    caller, _, dialled = text[1:].rpartition("\n")
    return Parties(caller, dialled, text[0] == "1")


def with_login(url: str, login: str) -> str:
    return url.replace("://", f"://{login}@", 1)


def operator_url(base: str, keys: Keys) -> str:
    return with_login(base, f"{quote(keys.user, safe='')}:{quote(keys.password, safe='')}")
