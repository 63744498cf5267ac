"""This module keeps a dish's description, set in a heading's type, from heading the next dish."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from offhook_skills.native_vector_search.formats.blocks import (
    Block,
    Content,
    Heading,
    Paragraph,
    Table,
)
from offhook_skills.native_vector_search.formats.items import has_price

_DESCRIBES = re.compile(r"^(?i:with|served|topped|made|comes)\b|^[a-z]|,.*(?:,| and | & )|\.$")
_FEWEST_WORDS = 6
_MOST_WORDS_IN_AN_ITEM = 12
_MOST_LINES_UNDER = 3


def place_descriptions(content: Content) -> None:
    """Make a paragraph of each heading that describes the item before it, or warn if in doubt."""
    blocks = content.blocks
    after_items = [at for at in range(1, len(blocks)) if _follows_an_item(blocks, at)]
    brief = {at for at in after_items if _covers_one_item_at_most(blocks, at)}
    worded = {at for at in after_items if _reads_as_a_description(_lines(blocks[at])[0])}
    placed: list[Block] = []
    above: list[Heading] = []
    doubts: list[str] = []
    described: set[int] = set()  # These are the levels at which descriptions were found.
    kept: dict[int, list[int]] = defaultdict(list)
    for at, block in enumerate(blocks):
        if isinstance(block, Heading):
            if at in worded and (at in brief or block.level in described):
                # It may instead start a section, if it would end one that is no item's own.
                if all(has_price(one) for one in above if one.level >= block.level):
                    described.add(block.level)
                    placed.append(Paragraph(block.text))
                    continue
                if any(map(has_price, islice(_under(blocks, at), _MOST_LINES_UNDER))):
                    doubts.append(block.text)
            elif at in brief and block.level in described:
                doubts.append(block.text)
            above = [*(one for one in above if one.level < block.level), block]
            kept[block.level].append(at)
        placed.append(block)
    for places in kept.values():
        # Items and headings take turns, and it is an item that comes first.
        if len(places) > 1 and brief.issuperset(places):
            doubts += _lines(blocks[places[0]])
    content.blocks = placed
    if doubts:
        content.warnings.append(
            f'"{doubts[0][:60]}" is read as the heading of what follows it; if it describes the '
            "item before it, set the descriptions in plain type"
        )


def _lines(block: Block) -> list[str]:
    return list(map(" ".join, block.rows)) if isinstance(block, Table) else [block.text]


def _follows_an_item(blocks: list[Block], at: int) -> bool:
    """Say whether this is a heading with no price, straight after a line such as "Soup $6"."""
    block = blocks[at]
    if not isinstance(block, Heading) or block.text[-1:] in ("", "?", ":") or has_price(block):
        return False
    line = "".join(_lines(blocks[at - 1])[-1:]).strip()
    is_short = len(line.split()) <= _MOST_WORDS_IN_AN_ITEM and not line.endswith(".")
    return is_short and has_price(Paragraph(line))


def _reads_as_a_description(text: str) -> bool:
    return len(text.split()) >= _FEWEST_WORDS or _DESCRIBES.search(text) is not None


def _under(blocks: list[Block], at: int) -> Iterator[Block]:
    """Yield each line, or row of a table, that a heading covers."""
    heading = blocks[at]
    assert isinstance(heading, Heading)
    for block in map(blocks.__getitem__, range(at + 1, len(blocks))):
        if isinstance(block, Heading) and block.level <= heading.level:
            return
        yield from map(Paragraph, _lines(block))


def _covers_one_item_at_most(blocks: list[Block], at: int) -> bool:
    lines = list(islice(_under(blocks, at), _MOST_LINES_UNDER + 1))
    return len(lines) <= _MOST_LINES_UNDER and sum(map(has_price, lines)) <= 1
