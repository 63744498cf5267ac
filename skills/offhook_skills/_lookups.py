"""This module holds the lookup skills' shared arguments, and makes their text fit to speak."""

import html
import re
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints, WithJsonSchema

from offhook import Skill, redact

UnstatedLimits = WithJsonSchema({"type": "string"})
"""This keeps a text's generous limits out of its description, which the model reads every turn."""

QueryText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400), UnstatedLimits
]

_BREAK = re.compile(r"</?(?:br|p|div|li|tr|td|th|h[1-6])(?:\s[^<>]*)?/?>", re.IGNORECASE)
# Narrow enough to spare "a < b" and "<desk@example.com>".
_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9]*(?:\s[^<>]*)?/?>")
_ENTITY = re.compile(r"&#?\w{1,31};")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_EMPHASIS = re.compile(r"^#{1,6} |(?<![\w*])\*\*(?=\w)|(?<=[^\s*])\*\*(?![\w*])|`", re.MULTILINE)
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{2,8})*")


def _lowered(value: object) -> object:
    return value.strip().lower() or None if isinstance(value, str) else value


AnyCase = BeforeValidator(_lowered)
"""This marks an optional choice, so that "Walking" is "walking" and an empty one is left out."""


def speakable(text: str | None, limit: int = 300) -> str:
    """Return one line without HTML or Markdown, cut at a word if it is long."""
    # Masked before it is cut, since half a key would no longer be recognised.
    whole = redact(text or "")
    text = _TAG.sub("", _BREAK.sub(" ", whole[: limit * 10]))
    if any(mark in text for mark in "[#*`"):  # These two patterns are slow, and seldom needed.
        text = _EMPHASIS.sub("", _LINK.sub(r"\1", text))
    text = redact(" ".join(_ENTITY.sub(lambda found: html.unescape(found[0]), text).split()))
    if len(text) <= limit and len(whole) <= limit * 10:
        return text
    return (text[:limit].rpartition(" ")[0] or text[:limit]) + "..."


def sentence(text: str) -> str:
    return text if not text or text.rstrip("\"')").endswith((".", "!", "?")) else f"{text}."


def language_of(skill: Skill) -> str:
    """Return the agent's language as a tag that services accept.

    The platform's "multi" is not one.
    """
    return skill.agent.language if _LANGUAGE.fullmatch(skill.agent.language) else "en"
