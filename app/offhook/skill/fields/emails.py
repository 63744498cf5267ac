"""This module reads an email address as it is written or dictated."""

import re

from offhook.skill.fields.languages import base_language, check_length, with_digits

_SYMBOLS = {
    "en": {
        "at the rate(?: of)?|at sign|at symbol|at": "@",
        "dot|period|full ?stop": ".",
        "under ?score": "_",
        "dash|hyphen": "-",
        "plus": "+",
        "apostrophe": "'",
    },
    "es": {"arroba": "@", "punto": ".", "gui[oó]n bajo": "_", "gui[oó]n(?: medio)?": "-"},
    "fr": {"arr?obase": "@", "point": ".", "tiret (?:du )?bas": "_", "tiret": "-"},
}
_LEAD_IN = re.compile(
    r"^mailto:|^(?:(?:yes|yeah|sure|ok|okay),? )?(?:(?:it|that)(?:'s| is| would be)"
    r"|(?:my |the |his |her |their )?(?:e-?mail(?: address)?|address) is:?"
    r"|(?:mi correo(?: electr[oó]nico)? )?es|c'est|mon (?:adresse|e-?mail|courriel) est) "
)
_SPELT_OUT = re.compile(r"(?<!\S)\w(?:-\w){2,}(?!\S)")
_SYMBOL = re.compile(r"[@._+'-]")
# Between two symbols stands one word, or a run of single letters and of digits.
_PIECE = re.compile(r"\w+|(?:[^\W\d]|\d+)(?: (?:[^\W\d]|\d+))+")
_NAME_AND_DIGITS = re.compile(r"^(\w+) (\d+)(?= @)")
_EMAIL = re.compile(
    r"[\w'+%&=-]+(?:\.[\w'+%&=-]+)*@(?:[^\W_]+(?:-+[^\W_]+)*\.)+(?:[^\W\d_]{2,}|xn--[a-z0-9-]+)"
)
_LONGEST_EMAIL = 254


def read_email(text: str, language: str = "en") -> str:
    """Read an address such as "ann at example dot com". Loose words are never joined into one."""
    check_length(text)
    words = " ".join(text.lower().replace("\u2019", "'").strip("<>").rstrip(".,").split())
    words = _LEAD_IN.sub("", words)
    is_dictated = " " in words
    if is_dictated:
        words = _with_symbols(words, language)
    address = words.replace(" ", "")
    if len(address) > _LONGEST_EMAIL or not _EMAIL.fullmatch(address):
        raise ValueError("should be a whole email address, such as ann@example.com")
    if is_dictated and not _has_one_spelling(words, language):
        raise ValueError("could be spelt more than one way; give it exactly as it is written")
    return address


def _with_symbols(words: str, language: str) -> str:
    words = _SPELT_OUT.sub(lambda letters: letters[0].replace("-", " "), words.replace(", ", " "))
    for names, symbol in (_SYMBOLS["en"] | _SYMBOLS.get(base_language(language), {})).items():
        words = re.sub(rf"(?<!\S)(?:{names})(?!\S)", symbol, words)
    return words


def _has_one_spelling(words: str, language: str) -> bool:
    pieces = _SYMBOL.split(_NAME_AND_DIGITS.sub(r"\1\2", words))
    return (
        all(_PIECE.fullmatch(piece.strip()) for piece in pieces)
        # A full stop that ends a sentence is not part of the address.
        and not re.search(r"\w\. ", words)
        # "Ann dot two" may be ann.2 or ann.two. A lone "o" is a letter, and not a zero.
        and all(
            len(word) == 1 or with_digits(word, code) == word
            for word in words.split()
            for code in {"en", language}
        )
    )
