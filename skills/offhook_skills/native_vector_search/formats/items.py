"""This module keeps one item's price from being said over the items that follow it."""

import re

from offhook_skills.native_vector_search.formats.blocks import Block, Heading, Paragraph, Table

_PRICE = re.compile(r"[$€£¥] ?\d|\d ?[€£]|(?<![\d.,])\d{1,4}[.,]\d\d(?![\d%]|\.\d)")
_TIMES = re.compile(r"\d[.,]\d\d ?(?:[ap]\.?m\b|h\b|(?:[-\u2013]|to) ?\d\d?[.,]\d\d)", re.I)


def without_priced_headings(blocks: list[Block]) -> list[Block]:
    """Turn a heading such as "Soup $6" into a paragraph if other prices stand under it.

    A heading is repeated before all that it covers. People set only some of a menu's dishes in a
    heading's type, so its price would be said for the next dishes too.
    """
    demoted: set[int] = set()
    above: list[tuple[int, int]] = []  # These are the level and index of each priced heading.
    for index, block in enumerate(blocks):
        if isinstance(block, Heading):
            above = [(level, at) for level, at in above if level < block.level]
        if has_price(block):
            demoted.update(at for _, at in above)
            is_item = isinstance(block, Heading) and not block.text.endswith("?")
            above = [(block.level, index)] if isinstance(block, Heading) and is_item else []
    kept: list[Block] = []
    for index, block in enumerate(blocks):
        if isinstance(block, Heading) and index in demoted:
            kept += Heading(block.level, ""), Paragraph(block.text)
        else:
            kept.append(block)
    return kept


def has_price(block: Block) -> bool:
    """Say whether a block holds a price, and not only a time such as 9.30 am."""
    texts = map(" ".join, block.rows) if isinstance(block, Table) else [block.text]
    return any(_PRICE.search(text) and _PRICE.search(_TIMES.sub("", text)) for text in texts)
