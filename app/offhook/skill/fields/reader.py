"""This module turns what the model gives for a field into its proper form, or says why not."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from time import thread_time
from typing import Annotated, Any

import regex
from pydantic import PlainValidator, WithJsonSchema

from offhook.skill.fields.answers import is_blank, is_placeholder, read_yes_no
from offhook.skill.fields.dates import read_date, say_date
from offhook.skill.fields.emails import read_email
from offhook.skill.fields.languages import check_length, fold
from offhook.skill.fields.numbers import read_number
from offhook.skill.fields.phones import read_phone, read_spoken_phone
from offhook.skill.fields.spec import FieldSpec, ValueSpec
from offhook.skill.fields.times import read_time, say_time

LONGEST_TEXT = 10_000
MOST_ITEMS = 200

_MATCH_SECONDS = 0.02
_LIST_SECONDS = 0.1
_JOINER = regex.compile(r"_|(?<=\p{L})-(?=\p{L})")
_TYPED_CLOCK = regex.compile(r"(?:[7-9]|1[0-2]):[0-5][0-9]")
_JSON_TYPES = ("integer", "number", "boolean", "array")
_HOW_TO_GIVE = {
    "date": "in the caller's own words, such as tomorrow or March 3, or as YYYY-MM-DD",
    "time": "a time of day, with AM or PM if the caller made that clear",
    "phone": "a phone number with its area code",
    "email": "an email address",
}


class Reader:
    """A reader checks the values of one field, and describes the field to the model.

    Making one raises `ValueError` for rules that contradict each other or their type. It reads
    English, and also Spanish or French if that is the `language`.
    """

    def __init__(
        self, spec: ValueSpec, region: str, now: Callable[[], datetime], language: str = "en"
    ) -> None:
        self._spec = spec
        self._region = region
        self._now = now
        self._language = language
        self._default = getattr(spec, "default", None)  # A custom tool's parameter may have one.
        self._pattern = regex.compile(spec.expression) if spec.expression else None
        self._items = spec.type == "array" and Reader(
            spec.items or ValueSpec(), region, now, language
        )
        self._allowed = [self._rule("enum", text) for text in spec.allowed or ()]
        self._first_bounds = self._read_bounds()
        for least, most in (self._first_bounds, (spec.min_length, spec.max_length)):
            if least is not None and most is not None and least > most:
                raise ValueError("the minimum is above the maximum")

    @property
    def is_closed(self) -> bool:
        """This tells whether the YAML lists every value that it can have."""
        if self._items:
            return self._items.is_closed
        return bool(self._allowed) or self._spec.type == "boolean"

    def schema(self, description: str | None = None) -> dict[str, Any]:
        """Describe the field in JSON Schema."""
        spec = self._spec
        schema: dict[str, Any] = {"type": spec.type if spec.type in _JSON_TYPES else "string"}
        unit = "Items" if self._items else "Length"
        schema |= {f"min{unit}": spec.min_length, f"max{unit}": spec.max_length}
        if spec.type not in ("date", "time"):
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
        """Give the field as a type, for `Parameters.typed`."""
        schema = self.schema(description) | ({} if default is None else {"default": default})
        return Annotated[Any, PlainValidator(self.read), WithJsonSchema(schema)]

    def is_missing(self, given: Any) -> bool:
        """Tell whether the model gave nothing, or only a word such as "null" or "unknown"."""
        if not isinstance(given, str) or is_blank(given):
            return is_blank(given)
        spec = self._spec
        if not is_placeholder(given.strip(), spec.name if isinstance(spec, FieldSpec) else ""):
            return False
        # A word that the operator offers, as a choice or as a parameter's default, is a value.
        offered = [*((spec.items or spec).allowed or ()), self._default]
        return _folded(given) not in map(_folded, offered)

    def read(self, given: Any) -> Any:
        """Give the value as JSON. The message of a `ValueError` follows the field's name."""
        if not is_blank(given) and self.is_missing(given):
            raise ValueError("is a placeholder; ask the caller for it, or leave it out")
        if self._items:
            return self._read_list(self._items, given)
        text = _as_text(given)
        if given is self._default:  # The operator wrote it. An equal text from the model is not it.
            value = self._convert_typed(text)
        else:  # A JSON number is written the same way in every language.
            value = self._convert(text, self._language if isinstance(given, str) else "en")
        if self._allowed:
            return self._choose(value)
        least, most = self._bounds()
        if least is not None and value < least:
            raise ValueError(_beyond(least, "at least", "after"))
        if most is not None and value > most:
            raise ValueError(_beyond(most, "at most", "before"))
        if isinstance(value, str):
            self._check_length(len(value), "characters", LONGEST_TEXT)
            self._check_pattern(value)
        if isinstance(value, time):
            return f"{value:%H:%M}"
        return value.isoformat() if isinstance(value, date) else value

    def say(self, value: Any) -> str:
        """Write a value that `read` gave, for the model to read back to the caller."""
        if self._items and isinstance(value, list):
            return ", ".join(map(self._items.say, value))
        if isinstance(value, bool):
            return "yes" if value else "no"
        with suppress(ValueError):  # Another tool may have saved it, in any form.
            if self._spec.type == "date":
                return say_date(date.fromisoformat(str(value)))
            if self._spec.type == "time":
                return say_time(time.fromisoformat(str(value)))
        return str(value)

    def _convert(self, text: str, language: str) -> Any:
        kind = self._spec.type
        if kind in ("string", "choice"):
            return text
        check_length(text)
        match kind:
            case "boolean":
                return read_yes_no(text, language)
            case "email":
                return read_email(text, language)
            case "phone":
                return read_spoken_phone(text, self._region, language)
            case "date":
                now, latest = self._now(), self._bounds()[1]
                past = latest is not None and latest <= now.date()
                return read_date(text, now, past=past, language=language)
            case "time":
                least, most = self._bounds()
                return read_time(
                    text,
                    language=language,
                    fits=lambda at: (least or time.min) <= at <= (most or time.max),
                )
        number = read_number(text, language)
        if kind == "integer" and not isinstance(number, int):
            raise ValueError("should be a whole number")
        return number

    def _convert_typed(self, text: str) -> Any:
        """Read a value of the YAML, where `tomorrow` is never in doubt and 9:30 is the morning."""
        match self._spec.type:
            case "date":
                return read_date(text, self._now().date())
            case "time":
                return read_time(f"{text}:00" if _TYPED_CLOCK.fullmatch(text) else text)
            case "phone":
                return read_phone(text, self._region)
        return self._convert(text, "en")

    def _rule(self, name: str, text: str) -> Any:
        try:
            return self._convert_typed(text)
        except ValueError as error:
            raise ValueError(f'{name}: "{text}" {error}') from None

    def _bounds(self) -> tuple[Any, Any]:
        """Return the lowest and highest values.

        The bounds of a date are read each time, since `today` moves.
        """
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


def _as_text(given: Any) -> str:
    if is_blank(given):
        raise ValueError("is empty")
    if isinstance(given, dict | list):
        raise ValueError("should be a single value")
    return given.strip() if isinstance(given, str) else json.dumps(given)


def _folded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return " ".join(_JOINER.sub(" ", fold(value[:LONGEST_TEXT]).removesuffix(".")).split())


def _beyond(bound: Any, for_numbers: str, side: str) -> str:
    if isinstance(bound, date):
        return f"should be on or {side} {say_date(bound)}"
    if isinstance(bound, time):
        return f"should be at or {side} {say_time(bound)}"
    return f"should be {for_numbers} {bound}"
