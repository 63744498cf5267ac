"""This module replaces the personal details in a recorded call with made-up ones."""

import re
from collections.abc import Iterator
from typing import Any

from offhook.simulator.conversation import SAMPLE_PARTIES
from offhook.telemetry.private_values import MASK
from offhook.telemetry.redaction import map_strings

_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")
_PHONE = re.compile(
    r"(?<![\w+])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|1?[ .-]?\(?\d{3}\)?[ .-]?\d{3}[ .-]?\d{4})(?!\w)"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME_KEY = re.compile(r"(?i)name$|^(?:patient|customer|client|guest|tenant|caller|contact)$")
_MADE_UP_STREET = "1 Example Street"
_OTHER_KEYS = (
    (re.compile(r"(?i)birth|(?:^|_)dob$"), "1990-01-01"),
    (re.compile(r"(?i)^(?!.*mail).*(?:address|street)"), _MADE_UP_STREET),
    (re.compile(r"(?i)zip|post(?:al)?_?code"), "00000"),
)
# What people write or say in their own words can hold any detail, so none of it is kept.
_PROSE_KEY = re.compile(
    r"(?i)(?:message|note|comment|summary|reason|detail|problem|issue|symptom|instruction|remark"
    r"|transcript)s?$"
)
_FEWEST_WORDS_OF_PROSE = 3
_STREET = re.compile(
    r"(?<![\w:.])\d{1,6}[A-Za-z]? (?:[A-Z0-9][\w.']{0,24} ){1,3}"
    r"(?i:st(?:reet)?|ave(?:nue)?|r(?:oa)?d|dr(?:ive)?|lane|ln|way|court|ct|place|blvd|boulevard)\b"
)
_INTRODUCED = re.compile(
    r"\b(?:(?i:name is|name's)|(?:Mrs?|Ms|Miss)\.?) ((?:[A-Z][\w'-]{1,40} ?){1,3})"
)
_NAMES = ("Alex", "Sample", "Robin", "Example", "Sam", "Tester")
_NATIONAL_DIGITS = 9


class PersonalDetails:
    """This gives each detail the same stand-in wherever it appears, so that a replay still fits.

    It knows phone numbers, email addresses and streets by their shape, and names, addresses and
    dates of birth by the keys that hold them. A message or a note is replaced whole.
    """

    def __init__(self, person: str, data: Any) -> None:
        self._phones = {_digits(person): SAMPLE_PARTIES.caller}
        self._emails: dict[str, str] = {}
        self._known: dict[str, str] = {}
        self._prose: dict[str, str] = {}
        for key, text in _texts_by_key(data, ""):
            if stand_in := next((made for kind, made in _OTHER_KEYS if kind.search(key)), None):
                self._known[text.lower()] = stand_in
            elif _NAME_KEY.search(key):
                self._learn_name(_EMAIL.sub("", text))
            else:
                self._learn_from_free_text(key, text)
        longest_first = sorted(self._known, key=len, reverse=True)
        known = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pattern = re.compile(
            rf"({_EMAIL.pattern})|({_PHONE.pattern})|(?<!\w)({known})(?!\w)", re.IGNORECASE
        )

    def _learn_name(self, name: str) -> None:
        for word in _WORD.findall(name.lower()):
            turn, place = divmod(len(self._known), len(_NAMES))
            self._known.setdefault(word, _NAMES[place] + "a" * turn)

    def _learn_from_free_text(self, key: str, text: str) -> None:
        self._learn_name(" ".join(_INTRODUCED.findall(text)))
        self._known |= {street.lower(): _MADE_UP_STREET for street in _STREET.findall(text)}
        if _PROSE_KEY.search(key) and len(text.split()) >= _FEWEST_WORDS_OF_PROSE:
            self._prose.setdefault(text, f"Made-up words {len(self._prose) + 1}.")

    def replaced(self, value: Any) -> Any:
        """Copy JSON-like data without the details. A key loses only a number or an address."""
        if isinstance(value, dict):
            return {
                key if key.isidentifier() else self.replaced(key): self.replaced(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return list(map(self.replaced, value))
        if type(value) is int and _digits(str(value)) in self._phones:
            return int(self._phones[_digits(str(value))])
        return map_strings(value, self._replaced_text)

    def _replaced_text(self, text: str) -> str:
        for prose in sorted(self._prose, key=len, reverse=True):
            text = text.replace(prose, self._prose[prose])
        return self._pattern.sub(self._stand_in, text)

    def _stand_in(self, match: re.Match[str]) -> str:
        email, phone, known = match.groups()
        if email:
            made_up = f"person{len(self._emails) + 1}@example.com"
            return self._emails.setdefault(email.lower(), made_up)
        if phone:
            made_up = f"+120255501{50 + len(self._phones) % 50}"
            return " " * phone.startswith(" ") + self._phones.setdefault(_digits(phone), made_up)
        return self._known.get(known.lower(), _NAMES[0])


def _digits(phone: str) -> str:
    """Return a number's last digits, which are the same with or without its country code."""
    return re.sub(r"\D", "", phone)[-_NATIONAL_DIGITS:]


def _texts_by_key(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """Yield each text in a value, with its key.

    The parts of a name or an address, such as `first` or `line1`, count as that whole.
    """
    if isinstance(value, dict):
        is_whole = key.lower().endswith(("name", "address"))
        for name, item in value.items():
            yield from _texts_by_key(item, key if is_whole else name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_by_key(item, key)
    elif isinstance(value, str) and len(value.strip()) > 1 and value != MASK:
        yield key, value.strip()
