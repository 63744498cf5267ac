"""This module reads Markdown, by way of HTML."""

import re
from functools import cache

from markdown_it import MarkdownIt

from offhook_skills.native_vector_search.formats.blocks import Content, raised
from offhook_skills.native_vector_search.formats.web_page import read_html

_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n)*---[ \t]*$", re.M
)
_UNSPACED_HEADING = re.compile(r"^(#{1,6})(?:\xa0|(?=[^\W\d]))", re.M)
_BOLD_LINE = re.compile(r"(?:\A|(?<=\n\n))\*\*[^*\n]+\*\* *$|^\*\*[^*\n]+\?\*\* *$", re.M)
_FOOTNOTE = re.compile(r"^\[(\^[\w-]+)\]:|\[(\^[\w-]+)\]", re.M)
_END_OF_PRICED_LINE = re.compile(r"(?<=\d)\n(?=[A-Z])")


def read_markdown(text: str) -> Content:
    """Read Markdown as people type it, which is looser than CommonMark."""
    text = _UNSPACED_HEADING.sub(r"\1 ", _FRONT_MATTER.sub("", text))
    text = _FOOTNOTE.sub(lambda note: f"\n{raised(note[1])}" if note[1] else raised(note[2]), text)
    text = _END_OF_PRICED_LINE.sub("  \n", _BOLD_LINE.sub(r"\n\g<0>\n", text))
    return read_html(_parser().render(text))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"])
