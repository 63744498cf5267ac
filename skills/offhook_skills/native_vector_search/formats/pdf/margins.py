"""This module takes page numbers, running headers and footers out of the text."""

import re
from collections import Counter

from offhook_skills.native_vector_search.formats.pdf.lines import TextLine

_MARGIN_POINTS = 65
_BARE_NUMBER = re.compile(r"[-\u2013 ]*(\d{1,4})[-\u2013 ]*")
_PAGE_MARK = (
    r"(?:^|[ |\u2013-]{{1,3}})(?:(?:page|página|seite) {0}(?: ?(?:of|de|von|/) ?\d+)?|{0} of \d+)$"
    r"|^{0} ?/ ?\d+$"
)
_BROWSER_MARK = re.compile(r"(?:file|https?)://\S+ +\d+/\d+$|[\d./-]{6,10},? \d\d?:\d\d")


class PageLines:
    """This class holds one page's lines, from the top down."""

    def __init__(self, number: int, height: float, lines: list[TextLine]) -> None:
        self.number = number
        self.height = height
        self.lines = lines

    def in_margin(self, line: TextLine) -> bool:
        return line.bottom < _MARGIN_POINTS or line.bottom > self.height - _MARGIN_POINTS

    def numbers(self) -> list[tuple[TextLine, tuple[int, int]]]:
        """List a first or last line that is only a number, with its height and its lead."""
        ends = self.lines[:1] + self.lines[1:][-1:]
        return [
            (line, (round(line.top / 3), int(found[1]) - self.number))
            for line in ends
            if (found := _BARE_NUMBER.fullmatch(line.text))
        ]


def strip_margins(pages: list[PageLines]) -> list[str]:
    """Remove what is printed around the pages. Return the running lines, to be kept once."""
    counted = Counter(place for page in pages for _, place in page.numbers())
    for page in pages:
        for line, (height, lead) in page.numbers():
            # A price can end a page too, so two of these three signs are needed.
            if (lead == 0) + page.in_margin(line) + (counted[height, lead] > 1) >= 2:
                page.lines.remove(line)
        page.lines = [kept for line in page.lines if (kept := _without_page_mark(line, page))]
    spread = Counter(
        _key(line)
        for page in pages
        for line in page.lines
        # A table's header is repeated on each page too, and must stay with its rows.
        if page.in_margin(line) and (len(line.phrases) < 3 or line.top > page.height / 2)
    )
    running = {key: None for key, times in spread.items() if times >= max(2, len(pages) - 1)}
    for page in pages:
        page.lines = [line for line in page.lines if _key(line) not in running]
    return [text for text, _ in running]


def _key(line: TextLine) -> tuple[str, int]:
    return line.text, round(line.top)


def _without_page_mark(line: TextLine, page: PageLines) -> TextLine | None:
    if not page.in_margin(line) and line is not page.lines[-1]:
        return line
    if _BROWSER_MARK.match(line.text) and _BROWSER_MARK.match(page.lines[-1].text):
        return None
    mark = re.compile(_PAGE_MARK.format(page.number), re.I)
    phrases = [p._replace(text=text) for p in line.phrases if (text := mark.sub("", p.text))]
    return line._replace(phrases=phrases) if phrases else None
