"""This module takes a call's summary apart, and finds the name that the caller gave."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from offhook.telemetry.private_values import MASK

_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_OBJECTS = 50
_LABEL = re.compile(r"(?im)(?:^[#* ]*(?:json|outcomes?)[:* ]*\s*)?(?:```\w*\s*)?\Z")
_MARKUP = re.compile(r"(?m)```\w*|\*\*|^#{1,6} ")
_LONGEST_LABEL = 40

# A pet, a product or a member of staff has a name too, so only these keys are the caller's.
_WHOLE_NAME = re.compile(r"(?:caller|customer|client|patient|contact|guest|your)?s?(?:full)?name")
_NAME_PARTS = (("firstname", "givenname"), ("lastname", "familyname", "surname"))
_ABOUT_THE_CALLER = re.compile(r"gathered|info|answers|details|caller|customer|patient|contact")
_LONGEST_NAME = 100


def split_summary(summary: str) -> tuple[str, dict[str, Any] | None]:
    """Return a summary's prose, without Markdown's marks, and the JSON objects in it as one."""
    prose: list[str] = []
    data: dict[str, Any] = {}
    done = 0
    for start in islice(_OBJECT_START.finditer(summary), _MOST_OBJECTS):
        if start.start() < done:
            continue
        try:
            _, end = json.JSONDecoder().raw_decode(summary, start.start())
            data |= msgspec.json.decode(summary[start.start() : end])
        except (ValueError, RecursionError):
            break  # What follows is inside a broken object, and would be read out of its place.
        before = summary[done : start.start()]
        prose.append(before[:-_LONGEST_LABEL] + _LABEL.sub("", before[-_LONGEST_LABEL:]))
        done = end
    pieces = (_MARKUP.sub("", piece).strip() for piece in (*prose, summary[done:]))
    return "\n".join(filter(None, pieces)), data or None


def given_name(sources: Iterable[Any]) -> str:
    """Return the caller's name from the first of these JSON objects that has it."""
    for values in (part for source in sources for part in _parts(source)):
        texts = {
            re.sub("[^a-z]", "", key.lower()): " ".join(value.split())
            for key, value in values.items()
            if isinstance(value, str) and value.strip() and MASK not in value
        }
        whole = next((text for key, text in texts.items() if _WHOLE_NAME.fullmatch(key)), "")
        parts = (texts[key] for keys in _NAME_PARTS for key in keys if key in texts)
        if name := whole or " ".join(parts):
            return name[:_LONGEST_NAME]
    return ""


def _parts(source: Any) -> Iterator[dict[str, Any]]:
    if isinstance(source, dict):
        for key, value in source.items():
            if isinstance(value, dict) and _ABOUT_THE_CALLER.search(key):
                yield value
        yield source
