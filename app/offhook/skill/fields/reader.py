"""Turns what the model gives for a field into its one proper form, or says why it cannot."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from time import thread_time
from typing import Annotated, Any

import regex
from pydantic import PlainValidator, WithJsonSchema

from offhook.skill.fields.dates import read_date, say_date
from offhook.skill.fields.phones import read_phone
from offhook.skill.fields.spec import ValueSpec
from offhook.skill.fields.spoken import read_email, read_number, read_yes_no

LONGEST_TEXT = 10_000
MOST_ITEMS = 200

_LONGEST_SPOKEN = 300
_MATCH_SECONDS = 0.02
_LIST_SECONDS = 0.1
_JOINER = regex.compile(r"_|(?<=\p{L})-(?=\p{L})")
_JSON_TYPES = ("integer", "number", "boolean", "array")
_HOW_TO_GIVE = {
    "date": "in the caller's own English words, such as tomorrow or March 3, or as YYYY-MM-DD",
    "phone": "a phone number with its area code",
    "email": "an email address",
}


class Reader:
    """Making one raises `ValueError` for rules that contradict each other or their type."""

    def __init__(self, spec: ValueSpec, region: str, now: Callable[[], datetime]) -> None:
        self._spec = spec
        self._region = region
        self._now = now
        self._pattern = regex.compile(spec.expression) if spec.expression else None
        self._items = spec.type == "array" and Reader(spec.items or ValueSpec(), region, now)
        self._allowed = [self._rule("enum", text) for text in spec.allowed or ()]
        self._first_bounds = self._read_bounds()
        for least, most in (self._first_bounds, (spec.min_length, spec.max_length)):
            if least is not None and most is not None and least > most:
                raise ValueError("the minimum is above the maximum")

    @property
    def is_closed(self) -> bool:
        """Whether the YAML lists every value that it can have."""
        if self._items:
            return self._items.is_closed
        return bool(self._allowed) or self._spec.type == "boolean"

    def schema(self, description: str | None = None) -> dict[str, Any]:
        spec = self._spec
        schema: dict[str, Any] = {"type": spec.type if spec.type in _JSON_TYPES else "string"}
        unit = "Items" if self._items else "Length"
        schema |= {f"min{unit}": spec.min_length, f"max{unit}": spec.max_length}
        if spec.type != "date":
            schema["minimum"], schema["maximum"] = self._bounds()
        if spec.type == "string":
            schema["pattern"] = spec.expression
        schema["enum"] = self._allowed or None
        schema["items"] = self._items.schema() if self._items else None
        how = _HOW_TO_GIVE.get(spec.type)
        schema["description"] = (
            f"{description} ({how})" if description and how else description or how
        )
        return {key: value for key, value in schema.items() if value is not None}

    def annotation(self, description: str, default: Any = None) -> Any:
        """The field as a type, for `Parameters.typed`."""
        schema = self.schema(description) | ({} if default is None else {"default": default})
        return Annotated[Any, PlainValidator(self.read), WithJsonSchema(schema)]

    def read(self, given: Any) -> Any:
        """A JSON value. The message of a `ValueError` follows the field's name."""
        if self._items:
            return self._read_list(self._items, given)
        value = self._convert(_as_text(given))
        if self._allowed:
            return self._choose(value)
        least, most = self._bounds()
        if least is not None and value < least:
            raise ValueError(_beyond(least, "at least", "on or after"))
        if most is not None and value > most:
            raise ValueError(_beyond(most, "at most", "on or before"))
        if isinstance(value, str):
            self._check_length(len(value), "characters", LONGEST_TEXT)
            self._check_pattern(value)
        return value.isoformat() if isinstance(value, date) else value

    def say(self, value: Any) -> str:
        """A value that `read` gave, for the model to read back to the caller."""
        if self._items and isinstance(value, list):
            return ", ".join(map(self._items.say, value))
        if isinstance(value, bool):
            return "yes" if value else "no"
        if self._spec.type == "date":
            with suppress(ValueError):  # Another tool may have saved it, in any form.
                return say_date(date.fromisoformat(str(value)))
        return str(value)

    def _convert(self, text: str, *, is_rule: bool = False) -> Any:
        kind = self._spec.type
        if kind in ("string", "choice"):
            return text
        if len(text) > _LONGEST_SPOKEN:
            raise ValueError(f"should have at most {_LONGEST_SPOKEN} characters")
        match kind:
            case "boolean":
                return read_yes_no(text)
            case "email":
                return read_email(text)
            case "phone":
                return read_phone(text, self._region)
            case "date":
                today, latest = self._now().date(), None if is_rule else self._bounds()[1]
                return read_date(text, today, past=latest is not None and latest <= today)
        number = read_number(text)
        if kind == "integer" and not isinstance(number, int):
            raise ValueError("should be a whole number")
        return number

    def _rule(self, name: str, text: str) -> Any:
        try:
            return self._convert(text, is_rule=True)
        except ValueError as error:
            raise ValueError(f'{name}: "{text}" {error}') from None

    def _bounds(self) -> tuple[Any, Any]:
        """Those of a date are read each time, since `today` moves."""
        return self._read_bounds() if self._spec.type == "date" else self._first_bounds

    def _read_bounds(self) -> tuple[Any, Any]:
        least, most = self._spec.minimum, self._spec.maximum
        return (
            None if least is None else self._rule("minimum", str(least)),
            None if most is None else self._rule("maximum", str(most)),
        )

    def _choose(self, value: Any) -> Any:
        if value in self._allowed:
            return value
        said = _folded(value)
        alike = [choice for choice in self._allowed if _folded(choice) == said]
        if len(alike) != 1:
            raise ValueError(f"should be one of: {', '.join(map(str, self._allowed))}")
        return alike[0]

    def _read_list(self, items: "Reader", given: Any) -> list[Any]:
        if isinstance(given, str) and given.lstrip().startswith("["):
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                raise ValueError("should be a list") from None
        given = given if isinstance(given, list) else [given]
        self._check_length(len(given), "items", MOST_ITEMS)
        values, ends = [], thread_time() + _LIST_SECONDS
        for place, item in enumerate(given, 1):
            if thread_time() > ends:
                raise ValueError("takes too long to check; give fewer items")
            try:
                values.append(items.read(item))
            except ValueError as error:
                raise ValueError(f"item {place} {error}") from None
        return values

    def _check_length(self, length: int, unit: str, limit: int) -> None:
        least, most = self._spec.min_length or 0, self._spec.max_length or limit
        if length < least:
            raise ValueError(f"should have at least {least:,} {unit}")
        if length > most:
            raise ValueError(f"should have at most {most:,} {unit}")

    def _check_pattern(self, text: str) -> None:
        if not self._pattern:
            return
        try:
            # The timeout counts the whole process's time, so other threads are kept waiting.
            found = self._pattern.search(text, timeout=_MATCH_SECONDS, concurrent=False)
        except TimeoutError:
            found = None
        if not found:
            raise ValueError(f"does not match the pattern {self._pattern.pattern}")


def is_blank(given: Any) -> bool:
    """Models send null or empty text for a value that they do not have."""
    return given is None or (isinstance(given, str) and not given.strip())


def _as_text(given: Any) -> str:
    if is_blank(given):
        raise ValueError("is empty")
    if isinstance(given, dict | list):
        raise ValueError("should be a single value")
    return given.strip() if isinstance(given, str) else json.dumps(given)


def _folded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return " ".join(_JOINER.sub(" ", value[:LONGEST_TEXT].casefold().removesuffix(".")).split())


def _beyond(bound: Any, for_numbers: str, for_dates: str) -> str:
    if isinstance(bound, date):
        return f"should be {for_dates} {say_date(bound)}"
    return f"should be {for_numbers} {bound}"
