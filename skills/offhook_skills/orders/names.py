"""This module compares the names on a menu with a caller's words."""

import re
import unicodedata
from collections.abc import Collection

# Both numbers of a word become one stem: anchovy and anchovies, smoothie and smoothies.
_ENDINGS = (
    (re.compile(r"(?<=..[^s])s$"), ""),
    (re.compile(r"(?<=..)(?:ie|y)$"), "y"),
    (re.compile(r"(?<=.)(ch|sh|ss|x|.o)e$"), r"\1"),
)


def match_key(name: str) -> str:
    """Spell a name without its case, accents, punctuation, article and plurals."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("&", " and "))
    bare = "".join(
        sign for sign in letters if not (unicodedata.combining(sign) or sign in "'\u2019")
    )
    words = re.findall(r"[0-9]+(?:[./][0-9]+)?|[^\W\d_]+", bare)
    words = words[1:] if len(words) > 1 and words[0] in ("a", "an", "the") else words
    return " ".join(map(_stem, words))


def _stem(word: str) -> str:
    for ending, replacement in _ENDINGS:
        word = ending.sub(replacement, word)
    return word


def named_by(words: str, names: Collection[str]) -> str | None:
    """Return the one name that the words spell, if there is exactly one."""
    found = (
        [words]
        if words in names
        else [name for name in names if match_key(name) == match_key(words)]
    )
    return found[0] if len(found) == 1 else None
