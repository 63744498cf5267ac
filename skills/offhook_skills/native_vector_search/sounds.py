"""This module finds the passages with a word that sounds like a misheard part of a question.

Speech recognition writes "win does" for "windows" and "launch" for "lunch". It knows only English.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jellyfish

from offhook_skills.native_vector_search.language import SearchLanguage

_SHORTEST_WORD = 4
_MOST_PIECES = 3
_MOST_WORDS = 40
_SHARED_BY_CHANCE = 4
_SHARED_BEYOND_DOUBT = 10
# A telephone line blurs these pairs.
_UNVOICED = str.maketrans("BDG", "PTK")


class _Spelling(NamedTuple):
    """This is a word's letters, and the consonants that are heard in it."""

    letters: str
    sound: str

    @classmethod
    def of(cls, letters: str) -> "_Spelling":
        return cls(letters, jellyfish.metaphone(letters).translate(_UNVOICED))

    def near_sounds(self) -> set[str]:
        """Two sounds that differ in one consonant, but not the first, have one of these alike."""
        sound = self.sound
        return {sound, *(sound[:at] + sound[at + 1 :] for at in range(1, len(sound)))}

    def likeness(self, other: "_Spelling") -> float:
        """Count the consonants and letters in common. Up to 0 is chance, and 1 is beyond doubt."""
        unlike_sounds = jellyfish.levenshtein_distance(self.sound, other.sound)
        if unlike_sounds > 1:
            return 0
        edits = unlike_sounds + jellyfish.levenshtein_distance(self.letters, other.letters)
        sounds = min(len(self.sound), len(other.sound))
        shared = sounds + max(len(self.letters), len(other.letters)) - 2 * edits
        return min((shared - _SHARED_BY_CHANCE) / (_SHARED_BEYOND_DOUBT - _SHARED_BY_CHANCE), 1)


class SoundIndex:
    """This knows how the words of some passages sound, and which passages have each one."""

    def __init__(self, texts: Sequence[str], language: SearchLanguage) -> None:
        self._language = language
        self._places: dict[str, set[int]] = defaultdict(set)
        self._by_sound: dict[str, list[tuple[_Spelling, str]]] = defaultdict(list)
        for place, text in enumerate(texts):
            for term in language.terms(text):
                self._places[term].add(place)
        for word in {word for word in _words(" ".join(texts)) if len(word) >= _SHORTEST_WORD}:
            spelling = _Spelling.of(word)
            for term in language.telling(language.terms(word)):
                for sound in spelling.near_sounds():
                    self._by_sound[sound].append((spelling, term))

    def search(self, question: str) -> dict[int, float]:
        """Return the places of the passages that match, each with a strength of up to one.

        A match counts for more if it is long and close, and if few passages have the word.
        """
        strengths: dict[int, float] = {}
        for likeness, term in self._matches(_words(question)[:_MOST_WORDS]):
            places = self._places.get(term, set())
            for place in places:
                strengths[place] = max(strengths.get(place, 0), likeness / len(places) ** 0.5)
        return strengths

    def _matches(self, words: list[str]) -> Iterator[tuple[float, str]]:
        for start in range(len(words)):
            for end in range(start + 1, min(start + _MOST_PIECES, len(words)) + 1):
                terms = self._language.terms(" ".join(words[start:end]))
                if not terms or (end == start + 1 and terms[0] in self._places):
                    continue
                heard = _Spelling.of("".join(words[start:end]))
                for sound in heard.near_sounds():
                    for spelling, term in self._by_sound.get(sound, []):
                        if term not in terms and (likeness := heard.likeness(spelling)) > 0:
                            yield likeness, term


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower().replace("'", ""))
