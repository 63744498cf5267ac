"""This module fills in the YAML's `${VARIABLES}`, and decides which values are secrets."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from offhook.config.yaml import Node
from offhook.skill.options import Filled
from offhook.telemetry.secrets import keep_secret

# Any other `${...}` belongs to the platform.
_VARIABLE = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api|access)?(?:key|token)|secret|pass(?:word|wd|phrase)?|(?<=_)pwd|pat|appid"
    r"|auth|authorization|cookie|credentials?|signature)$|(?:^|[_-])(?:secret|password|api_key)[_-]",
    re.IGNORECASE,
)
# These keys name something, and open nothing.
_PLAIN_KEY = re.compile(
    r"(?:^|[_-])(?:project|issue|space|board|team|queue|table|row|record|field|sort|primary|foreign"
    r"|partition|routing|cache|object|lookup|idempotency|public|publishable)[_-]key$",
    re.IGNORECASE,
)
# A service may take its key in a header of any name, so only these values are taken for plain.
_PLAIN_VALUE = re.compile(
    r"(?:[A-Z][a-z]+\b[ .,'-]*)+[0-9]*|[^\W\d_]{1,15}"
    r"|[\w.,'&-]{1,15}(?: [\w.,'&-]{1,15})+|[0-9.-]{1,10}"
    r"|\+[0-9]+|\S+@\S+\.\w+|https?://\S+|(?:application|text)/\S+"
)
_LOGIN_HEADER = re.compile(r"login|session|auth(?!or\b)|token|secret", re.IGNORECASE)
_URL_SECRET = re.compile(
    r"(?:://|\bsips?:)[^\s/:@]*:([^\s/@]+)@|[?&](?:api_?key|key|(?:access_)?token|secret)=([^\s&#]+)"
)
CODE_OPTION = "handler_code"
"""This option holds Python, into which nothing is filled."""
# Under these keys, values go to another service as they are written.
_SENT_WITH_REQUESTS = {"headers", "env", "query", "auth"}


def is_secret_name(name: str) -> bool:
    """Say whether a variable, header or option of this name holds a credential."""
    return _SECRET_NAME.search(name) is not None and not _PLAIN_KEY.search(name)


def _is_credential(variable: str, value: str) -> bool:
    """Say whether a variable holds a credential.

    `DESK_KEY=SUPPORT` is only a word, but `DESK_PASSWORD=support` is a weak password.
    """
    is_word = value.isalpha() and len(value) < 10
    is_vague = re.search("(?<!API_)(?<!ACCESS_)(?<!SECRET_)(?<![A-Z])(?:KEY|AUTH)$", variable)
    return is_secret_name(variable) and not (is_word and is_vague)


def keep_url_secrets(text: str) -> None:
    """Keep the passwords and keys inside any URLs in the text secret."""
    for password, key in _URL_SECRET.findall(text):
        if "{" not in (found := password or key):
            keep_secret(found, unquote(found))


def fill_known(text: str, env: Mapping[str, str]) -> str:
    """Fill in the variables that are set or have a default. The rest may be part of a password."""
    return _VARIABLE.sub(
        lambda m: env.get(m[1], m[0]) if m[2] is None else env.get(m[1]) or m[2], text
    )


def fill_in(
    node: Node, env: Mapping[str, str], key: str = "", parent: str = ""
) -> Iterator[tuple[Node, str]]:
    """Fill in every variable under the node, and yield each one that is not set."""
    if isinstance(node.value, dict):
        for name, child in node.value.items():
            if name != CODE_OPTION:
                yield from fill_in(child, env, str(name), key)
    elif isinstance(node.value, list):
        for child in node.value:
            yield from fill_in(child, env, key, parent)
    elif isinstance(node.value, str):
        holds_secret = is_secret_name(key) and (parent in _SENT_WITH_REQUESTS or key != "key")
        if not isinstance(node.value, Filled) and _VARIABLE.search(node.value):
            is_header = parent == "headers"
            is_login = is_header and _LOGIN_HEADER.search(key) is not None
            yield from _fill_text(node, env, holds_secret or is_login, is_header)
        if holds_secret and parent in _SENT_WITH_REQUESTS and "{{" not in node.value:
            keep_secret(node.value, node.value.rpartition(" ")[2])  # "Bearer abc", and "abc".
        keep_url_secrets(node.value)


def _fill_text(
    node: Node, env: Mapping[str, str], is_secret: bool, is_header: bool
) -> Iterator[tuple[Node, str]]:
    pieces = _VARIABLE.split(node.value)
    parts = [pieces[0]]
    for name, default, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if name not in env and default is None:
            yield node, name
        value = env.get(name, "")
        if (
            is_secret
            or _is_credential(name, value)
            or (is_header and not _PLAIN_VALUE.fullmatch(value))
        ):
            keep_secret(value)
        parts += env.get(name) or default or "", after
    node.value = Filled.join_parts(parts)
