"""This module holds what searching needs to know about a language."""

import re
import unicodedata
from collections.abc import Iterable

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from offhook_skills.native_vector_search.words import SILENT_ENGLISH, VAGUE

_STEMMED = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}
_WITHOUT_STOP_WORDS = {"ar", "el", "ro", "ta", "tr"}
_WITHOUT_SPACES = {"ja", "th", "zh"}
_SIGNS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"

_HYPHENATED = re.compile(r"\b[^\W\d]+(?:[-\u2010][^\W\d]+)+")


def base_language(code: str) -> str:
    return re.split("[-_]", code.lower())[0]


class SearchLanguage:
    """This splits one language's text into the terms that are searched."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.analyzer = _analyzer(code)
        self._vague = frozenset(self.analyzer.analyze(VAGUE.get(code, "")))

    def terms(self, text: str) -> list[str]:
        return self.analyzer.analyze(searchable(text))

    def telling(self, terms: Iterable[str]) -> set[str]:
        """Keep the terms that can say what a question or a passage is about."""
        return {term for term in terms if term not in self._vague and not term.isdigit()}

    def gist(self, question: str) -> str:
        """Return the question without its stop words, unless it has no others."""
        return " ".join(filter(self.analyzer.analyze, re.findall(r"\w+", question))) or question


def searchable(text: str) -> str:
    """Return the text with ligatures spelt out, and "Wi-Fi" also as "WiFi"."""
    text = unicodedata.normalize("NFKC", text)
    if "-" not in text and "\u2010" not in text:
        return text
    return " ".join([text, *map(joined, _HYPHENATED.findall(text))])


def joined(word: str) -> str:
    return word.replace("-", "").replace("\u2010", "")


def _analyzer(code: str) -> TextAnalyzer:
    by_sign = code in _WITHOUT_SPACES
    tokenizer = Tokenizer.regex(rf"[{_SIGNS}]|[\w--{_SIGNS}]+") if by_sign else Tokenizer.simple()
    builder = (
        TextAnalyzerBuilder(tokenizer).filter(Filter.remove_long(100)).filter(Filter.lowercase())
    )
    if code == "en":
        builder = builder.filter(Filter.custom_stopword(SILENT_ENGLISH.split()))
    elif code in _STEMMED.keys() - _WITHOUT_STOP_WORDS:
        builder = builder.filter(Filter.stopword(_STEMMED[code]))
    # Accents go first, so that a word typed without them gets the same stem.
    builder = builder.filter(Filter.ascii_fold())
    return (builder.filter(Filter.stemmer(_STEMMED[code])) if code in _STEMMED else builder).build()
