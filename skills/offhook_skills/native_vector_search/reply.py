"""This module chooses how many passages a reply holds, and writes them out."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from offhook_skills.native_vector_search.passages import Passage

FEWEST_RESULTS = 3
MOST_RESULTS = 10

_USUAL_CHARACTERS = 1_700
_MOST_CHARACTERS = 2_700
_CHANCE_PER_CHARACTER = 3.7e-5
_SHORTEST_COUNTED = 100


def usual_number(ranked: Sequence[Passage]) -> list[Passage]:
    """Keep as many of the best passages as fit in a reply of the usual length."""
    fit = count_within((passage.spoken() for passage in ranked[:MOST_RESULTS]), _USUAL_CHARACTERS)
    return list(ranked[: max(fit, FEWEST_RESULTS)])


def worth_saying(ranked: Sequence[Passage], chances: Mapping[Passage, float]) -> list[Passage]:
    """Keep the passages whose chance of being the answer is worth their length.

    So a reply is short when one passage clearly wins, and long when several might be right.
    """
    kept = list(ranked[:FEWEST_RESULTS])
    for passage in ranked[FEWEST_RESULTS:]:
        length = len(written([*kept, passage]))
        added = max(length - len(written(kept)), _SHORTEST_COUNTED)
        if length <= _MOST_CHARACTERS and chances.get(passage, 0) >= _CHANCE_PER_CHARACTER * added:
            kept.append(passage)
    return kept


def written(passages: Iterable[Passage]) -> str:
    """Write whole passages out, best first. Upper headings that several share are said once."""
    groups: dict[str | Passage, list[Passage]] = {}
    for passage in passages:
        groups.setdefault(passage.context or passage, []).append(passage)
    return "\n\n".join(map(_group, groups.values()))


def _group(passages: list[Passage]) -> str:
    if len(passages) == 1:
        return passages[0].spoken()
    entries = (f"- {Passage(passage.heading, passage.text).spoken()}" for passage in passages)
    return "\n".join([passages[0].context, *entries])


def count_within(texts: Iterable[str], characters: int) -> int:
    """Count how many of the first texts fit in this many characters."""
    return sum(total <= characters for total in accumulate(map(len, texts)))
