"""This module compares texts by runs of letters, which survive when a word is misheard.

"Medic aid" and "a stigmatism" share no word with "Medicaid" and "astigmatism", but most runs.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

_RUN = 4


def likeness(question: str, texts: Sequence[str]) -> list[float]:
    """Return the share of the question's runs that each text has, with rare runs counting most."""
    runs = _runs(question)
    spaced = (_spaced(text) for text in texts)
    shared = [[run for run in runs if run in text] for text in spaced]
    spread = Counter(run for found in shared for run in found)
    weights = {run: math.log(1 + len(texts) / max(spread[run], 1)) for run in runs}
    total = math.fsum(weights.values()) or 1
    return [math.fsum(weights[run] for run in found) / total for found in shared]


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])


def _runs(text: str) -> set[str]:
    words = (f" {word} " for word in _spaced(text).split())
    return {word[at : at + _RUN] for word in words for at in range(max(len(word) - _RUN, 0) + 1)}
