"""This module writes a whole collection out for the prompt, with each heading said once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from offhook import PromptSection, defuse, redact
from offhook_skills.native_vector_search.passages import Passage


def fits(passages: Iterable[Passage], most_characters: int) -> bool:
    """Tell whether the collection, as it would be written out, is no longer than this."""
    for context, entries in _grouped(passages):
        most_characters -= len(context) + sum(map(len, entries))
        if most_characters < 0:
            return False
    return True


def whole_collection(introduction: str, passages: Sequence[Passage]) -> PromptSection:
    """Return the section. Its text is made safe as a tool's reply would be."""
    groups: dict[str, list[str]] = {}
    for context, entries in _grouped(passages):
        groups.setdefault(_safe(context), []).extend(map(_safe, entries))
    return PromptSection(
        title="Documents",
        body=introduction,
        bullets=groups.pop("", []),
        subsections=[PromptSection(title=title, bullets=said) for title, said in groups.items()],
    )


def _grouped(passages: Iterable[Passage]) -> Iterator[tuple[str, list[str]]]:
    """Yield each section's upper headings and its entries. A section that was cut is joined."""
    for (context, heading), section in groupby(passages, lambda it: (it.context, it.heading)):
        texts = [passage.text for passage in section]
        yield context, [Passage(heading, " ".join(texts)).spoken()] if heading else texts


def _safe(text: str) -> str:
    return defuse(redact(text))
