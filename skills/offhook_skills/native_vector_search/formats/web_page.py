"""This module reads HTML. Markdown and Word files come through it too."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from offhook.skill.sheets import Row
from offhook_skills.native_vector_search.formats.blocks import (
    MINOR,
    RAISED_END,
    RAISED_START,
    Content,
    Heading,
    Paragraph,
    Table,
    raised,
)
from offhook_skills.native_vector_search.formats.columns import replace_leaders, split_typed_tables
from offhook_skills.native_vector_search.formats.web_marks import wordless_text
from offhook_skills.native_vector_search.formats.web_styles import PageStyles

# Not what is `hidden`: pages of questions keep their answers that way until they are clicked.
_UNSEEN = {"script", "style", "noscript", "template", "iframe", "nav"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"summary": 7, "dt": 8}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol"),
    *("p", "pre", "section", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
    *_HEADINGS,
}
_TABLE_ROLES = ("table", "grid")
_ROWS = "tr, [role=row]"
_CELL_ROLES = ("cell", "gridcell", "columnheader", "rowheader")
_MOST_CELLS_MERGED = 100

# These stand in the text for the edge of an element and for a new line, until it is whole.
_EDGE, _BREAK = "\ufdd2", "\ufdd3"
_PIECES_MEET = re.compile(
    rf"(?<=[^\W_]|[)%€{RAISED_END}]){_EDGE}+(?=[$£\d])|(?<=[a-zß-ÿ\d)%€])(?<!Mc){_EDGE}+(?=[A-Z](?![Mm]\b))"
    rf"|(?<=\d){_EDGE}*\s+{_EDGE}+(?=\d)"
)
_LINES_MEET = re.compile(rf"(?<=[^\W_]|[)%€{RAISED_END}]) *{_BREAK}[\s{_BREAK}]*(?=[A-Z$€£\d])")
_BEFORE_FOOTNOTE = re.compile(rf"{_BREAK}(?=[\s{_EDGE}]{{0,99}}[*†¹²³⁴-⁹{RAISED_START}])")
_REPEATED_MARKS = re.compile(rf"([{_EDGE}{_BREAK}])\1+")
_SMALL_CENTS = re.compile(rf"[$€£]{_EDGE}*\d+{_EDGE}*$")


def read_html(html: str, *, from_word: bool = False) -> Content:
    """Read a page. In HTML made from Word, tabs set out columns, and tags may split any word."""
    page = LexborHTMLParser(html)
    reader = _PageReader(page, from_word)
    if page.body:
        reader.block(page.body)
    return reader.finish()


class _PageReader:
    """This class walks a page in order, and gathers the text between one block and the next."""

    def __init__(self, page: LexborHTMLParser, from_word: bool) -> None:
        self._styles = PageStyles(page)
        self._from_word = from_word
        self._content = Content()
        self._run: list[str] = []
        self._tabbed: list[str] = []
        self._targets = {node.id: node for node in page.css("li[id], p[id], div[id], aside[id]")}
        self._footnotes: dict[int, str] = {}
        self._tables = 0

    def finish(self) -> Content:
        self._end_tabbed()
        return self._content

    def block(self, node: LexborNode) -> None:
        self._end_paragraph()
        if mark := self._footnotes.get(node.mem_id):
            self._add(Paragraph(raised(mark) + self._text(node).strip(" ^↑↩\ufe0e")))
        elif level := _HEADINGS.get(node.tag or "") or (self._is_bold_line(node) and MINOR):
            self._add(Heading(level, self._text(node)))
        elif _is_data_table(node):
            self._table(node)
        elif node.tag == "pre":
            self._typed(node.text().splitlines())
        else:
            if node.tag == "footer" and node.parent and node.parent.tag == "body":
                self._add(Heading(0, ""))  # It is about the page, not its last section.
            elif lead := self._bold_lead(node):
                self._add(Heading(MINOR, self._text(lead)))
                lead.remove()
            self._children(node, self._run)
            self._end_paragraph()

    def _children(self, parent: LexborNode, run: list[str], in_cell: bool = False) -> None:
        """Add an element's text to a run. Only the paragraph's own run is ended by a block."""
        edge = "" if self._from_word else _EDGE
        for node in parent.iter(include_text=True):
            if node.is_text_node:
                run.append(node.text_content or "")
            elif not node.is_element_node or self._is_unseen(node):
                run.append(edge)
            elif (said := wordless_text(node, in_cell)) is not None:
                run.append(said)
            elif node.tag == "br":
                run.append(_BREAK)
            elif node.tag in _BLOCKS and run is self._run:
                self.block(node)
            elif self._is_raised(node, run):
                run.append(raised(self._raised_text(node)))
            else:
                around = _BREAK if node.tag in _BLOCKS else edge * (node.tag != "sub")
                run.append(" " if edge and _follows_another_word(node) else around)
                self._children(node, run, in_cell)
                run.append(around)

    def _text(self, node: LexborNode, in_cell: bool = False) -> str:
        run: list[str] = []
        if not self._is_unseen(node):
            self._children(node, run, in_cell)
        return _join("".join(run))

    def _is_unseen(self, node: LexborNode) -> bool:
        is_navigation = node.attributes.get("role") == "navigation"
        return node.tag in _UNSEEN or is_navigation or bool(self._styles.has(node, "struck"))

    def _is_raised(self, node: LexborNode, run: list[str]) -> bool:
        if node.tag in ("small", "sub") and re.fullmatch(r"\d\d", node.text()):
            return bool(_SMALL_CENTS.search("".join(run[-8:])))
        return bool(self._styles.has(node, "raised")) and node.tag not in _BLOCKS

    def _raised_text(self, node: LexborNode) -> str:
        """Give raised text. If it links to a footnote, that is marked to match."""
        text = self._text(node)
        link = node.css_first("a[href^='#']") or node.parent or node
        if target := self._targets.get((link.attributes.get("href") or "#-")[1:]):
            text = self._footnotes.setdefault(target.mem_id, f"^{text.strip('[]() ')}")
        return text

    def _add(self, block: Heading | Paragraph | Table) -> None:
        self._end_tabbed()
        self._content.blocks.append(block)

    def _end_paragraph(self) -> None:
        whole = "".join(self._run)
        self._run.clear()
        if self._from_word and "\t" in whole.rstrip():
            self._tabbed += whole.split(_BREAK)
        else:
            for text in filter(None, map(_join, _BEFORE_FOOTNOTE.split(whole))):
                self._add(Paragraph(text))

    def _end_tabbed(self) -> None:
        lines, self._tabbed = self._tabbed, []
        if lines:
            self._typed(lines)

    def _typed(self, lines: list[str]) -> None:
        for part in split_typed_tables(lines):
            self._content.blocks += [part] if isinstance(part, Table) else map(Paragraph, part)

    def _table(self, table: LexborNode) -> None:
        self._tables += 1
        if caption := table.css_first("caption"):
            self.block(caption)
        rows: list[Row] = []
        marked = set()
        spanning: dict[int, tuple[str, int]] = {}
        for row in table.css(_ROWS):
            cells = [cell for cell in row.iter() if _is_cell(cell)]
            if self._is_header(row, cells):
                marked.add(len(rows))
            texts = [self._text(cell, in_cell=True) for cell in cells]
            values = _by_column(cells, texts, len(rows), spanning)
            # Without its name, the rest of a row would seem to belong to the one before.
            is_withdrawn = bool(cells) and not texts[0] and bool(cells[0].text().strip())
            rows.append(("",) if is_withdrawn or self._is_unseen(row) else values)
        width = max(map(len, rows), default=0)
        self._add(Table([row + ("",) * (width - len(row)) for row in rows], frozenset(marked)))
        pictures = (node for node in table.css("td img, td svg") if not wordless_text(node, True))
        if any(node.parent and not node.parent.text().strip() for node in pictures):
            self._content.warnings.append(
                f"table {self._tables} has pictures in its cells, which cannot be read; "
                "give them alt text, or type what they mean"
            )

    def _is_header(self, row: LexborNode, cells: list[LexborNode]) -> bool:
        if row.parent and row.parent.tag == "thead":
            return True
        if any(cell.attributes.get("role") == "columnheader" for cell in cells):
            return True
        return bool(row.text().strip()) and self._styles.is_all_bold(row)

    def _is_bold_line(self, node: LexborNode) -> bool:
        if node.tag != "p" or not self._styles.is_all_bold(node):
            return False
        text = self._text(node)
        is_tabbed = self._from_word and "\t" in node.text().strip()
        return bool(text) and not text.endswith((".", "!")) and not is_tabbed

    def _bold_lead(self, node: LexborNode) -> LexborNode | None:
        """Find bold words that open a paragraph, if they are a question or a line of their own."""
        first = node.first_child
        if node.tag != "p" or not first or not self._styles.has(first, "bold"):
            return None
        words = first.text().rstrip()
        own_line = first.next is not None and first.next.tag == "br"
        is_heading = words.endswith("?") or (own_line and not words.endswith((".", "!")))
        return first if is_heading else None


def _join(text: str) -> str:
    """Keep apart the pieces that only a style sheet separates, such as a dish and its price."""
    text = _REPEATED_MARKS.sub(r"\1", replace_leaders(text, ", "))
    text = _PIECES_MEET.sub(", ", text).replace(_EDGE, "")
    return _LINES_MEET.sub(", ", text).replace(_BREAK, " ").strip()


def _follows_another_word(node: LexborNode) -> bool:
    """Say whether two elements with classes of their own meet in letters, as two labels do."""
    before = node.prev
    if not before or not before.is_element_node:
        return False
    classes = {before.attributes.get("class"), node.attributes.get("class")}
    letters = f"{before.text()[-3:]}{node.text()[:3]}"
    return len(classes - {None}) == 2 and bool(re.fullmatch("[a-z]{6}", letters))


def _is_data_table(node: LexborNode) -> bool:
    """Say whether this is a table of data. Others only lay out the page."""
    if node.tag != "table":
        return node.attributes.get("role") in _TABLE_ROLES and bool(node.css_first(_ROWS))
    has_headings = node.css_first("td :is(h1, h2, h3, h4, h5, h6)") and not node.css_first("th")
    return not has_headings and len(node.css("table")) == 1


def _is_cell(node: LexborNode) -> bool:
    return node.tag in ("td", "th") or node.attributes.get("role") in _CELL_ROLES


def _by_column(
    cells: list[LexborNode], texts: list[str], row: int, spanning: dict[int, tuple[str, int]]
) -> Row:
    """Lay out a row's texts. A merged cell counts in each place that it covers."""
    values = {column: text for column, (text, until) in spanning.items() if row < until}
    column = 0
    for cell, text in zip(cells, texts, strict=True):
        for _ in range(_span(cell, "colspan")):
            while column in values:
                column += 1
            values[column] = text
            spanning[column] = text, row + _span(cell, "rowspan")
    return tuple(values.get(column, "") for column in range(max(values, default=0) + 1))


def _span(cell: LexborNode, name: str) -> int:
    given = (cell.attributes.get(name) or "").strip()[:4]
    return min(int(given) or 1, _MOST_CELLS_MERGED) if given.isdecimal() else 1
