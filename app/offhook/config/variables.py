"""`${VARIABLES}` in the YAML, and which of its values are secrets."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from offhook.config.yaml import Node
from offhook.skill.options import Filled
from offhook.telemetry.redaction import keep_secret

# Any other `${...}` belongs to the platform.
_VARIABLE = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api|access)?(?:key|token)|secret|pass(?:word|wd|phrase)?|(?<=_)pwd|pat|appid"
    r"|auth|authorization|cookie|credentials?|signature)$|(?:^|[_-])(?:secret|password|api_key)[_-]",
    re.IGNORECASE,
)
_URL_SECRET = re.compile(
    r"(?:://|\bsips?:)[^\s/:@]*:([^\s/@]+)@|[?&](?:api_?key|key|(?:access_)?token|secret)=([^\s&#]+)"
)
_CODE = "handler_code"
# Under these keys, values go to another service as they are written.
_SENT_WITH_REQUESTS = {"headers", "env", "query", "auth"}


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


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
            if name != _CODE:
                yield from fill_in(child, env, str(name), key)
    elif isinstance(node.value, list):
        for child in node.value:
            yield from fill_in(child, env, key, parent)
    elif isinstance(node.value, str):
        holds_secret = is_secret_name(key) and (parent in _SENT_WITH_REQUESTS or key != "key")
        if _VARIABLE.search(node.value):
            yield from _fill_text(node, env, holds_secret or parent == "headers")
        if holds_secret and parent in _SENT_WITH_REQUESTS and "{{" not in node.value:
            keep_secret(node.value, node.value.rpartition(" ")[2])  # "Bearer abc", and "abc".
        keep_url_secrets(node.value)


def _fill_text(node: Node, env: Mapping[str, str], secret: bool) -> Iterator[tuple[Node, str]]:
    pieces = _VARIABLE.split(node.value)
    parts = [pieces[0]]
    for name, default, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if name not in env and default is None:
            yield node, name
        if secret or is_secret_name(name):
            keep_secret(env.get(name))
        parts += env.get(name) or default or "", after
    node.value = Filled.join_parts(parts)
