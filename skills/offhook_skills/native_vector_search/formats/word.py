"""This module reads Word documents, by way of HTML."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import mammoth  # type: ignore[import-untyped]
from mammoth import documents, html, transforms

from offhook_skills.native_vector_search.formats.blocks import Content, Unreadable
from offhook_skills.native_vector_search.formats.descriptions import place_descriptions
from offhook_skills.native_vector_search.formats.items import without_priced_headings
from offhook_skills.native_vector_search.formats.ticks import from_symbol_font
from offhook_skills.native_vector_search.formats.web_page import read_html

LARGEST_UNPACKED_MB = 50

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
"""
_UNSEEN = re.compile(rb"(</?w:)(?:vanish|dstrike)\b")
_EMBEDDED = re.compile(rb"<(?:o:OLEObject|w:altChunk|c:chart|dgm:relIds) ")
_MAIN = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_USUAL_POINTS = 12
_DEEPEST_STYLE = 20


class _WordStyle(NamedTuple):
    """This holds what a named style does to its text, which mammoth does not apply."""

    bold: bool = False
    struck: bool = False
    raised: bool = False
    points: float = 0
    bold_first_row: bool = False


def read_word(path: Path) -> Content:
    """Read a .docx file."""
    if not is_zipfile(path):
        raise Unreadable("it is damaged or has a password; save it again as a plain .docx")
    parts = _text_parts(path)
    styles = _named_styles(parts)
    converted = mammoth.convert_to_html(
        parts,
        style_map=_STYLES,
        convert_image=lambda image: [html.element("img", {"alt": image.alt_text or ""})],
        transform_document=lambda document: _apply_styles(document, styles),
    )
    content = read_html(converted.value, from_word=True)
    place_descriptions(content)
    content.blocks = without_priced_headings(content.blocks)
    if not content.blocks and "<img" in converted.value:
        raise Unreadable("it has only pictures; a scan needs OCR first")
    with ZipFile(parts) as archive:
        if any(_EMBEDDED.search(archive.read(name)) for name in archive.namelist()):
            content.warnings.append(
                "it embeds a sheet, chart, diagram or other file, which is not read; "
                "paste that as a table or as text"
            )
    return content


def _text_parts(path: Path) -> io.BytesIO:
    """Copy the file with its hidden text struck out, since mammoth would show it."""
    copy = io.BytesIO()
    with ZipFile(path) as archive, ZipFile(copy, "w") as kept:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED_MB * 2**20:
            raise Unreadable(f"its text unpacks to over {LARGEST_UNPACKED_MB} MB; split it")
        for part in parts:
            kept.writestr(part.filename, _UNSEEN.sub(rb"\1strike", archive.read(part)))
    return copy


def _named_styles(parts: io.BytesIO) -> dict[str | None, _WordStyle]:
    with ZipFile(parts) as archive:
        if "word/styles.xml" not in archive.namelist():
            return {}
        # Expat limits entities, and fetches none.
        root = ElementTree.fromstring(archive.read("word/styles.xml"))  # noqa: S314
    entries = {_attribute(entry, "styleId"): entry for entry in root.iterfind("{*}style")}

    def setting(name: str | None, path: str) -> str:
        """Find a setting in a style, or else in those that it is based on."""
        for _ in range(_DEEPEST_STYLE):
            if name not in entries:
                break
            if (found := entries[name].find(path)) is not None:
                value = _attribute(found, "val") or "on"
                return "" if value in ("0", "false", "off") else value
            name = _attribute(entries[name].find("{*}basedOn"), "val")
        return ""

    return {
        name: _WordStyle(
            bool(setting(name, "{*}rPr/{*}b")),
            bool(setting(name, "{*}rPr/{*}strike")),
            setting(name, "{*}rPr/{*}vertAlign") == "superscript",
            int(size) / 2 if (size := setting(name, "{*}rPr/{*}sz")).isdecimal() else 0,
            bool(setting(name, "{*}tblStylePr[@" + _MAIN + "type='firstRow']/{*}rPr/{*}b")),
        )
        for name in entries
    }


def _attribute(element: ElementTree.Element | None, name: str) -> str | None:
    pairs = element.items() if element is not None else []
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), None)


def _apply_styles(document: Any, styles: dict[str | None, _WordStyle]) -> Any:
    """Set on each run what its styles do. Large type is made bold, and so reads as a heading."""
    plain = _WordStyle()
    amounts: Counter[float] = Counter()
    for paragraph in transforms.get_descendants_of_type(document, documents.Paragraph):
        around = styles.get(paragraph.style_id, plain)
        for run in transforms.get_descendants_of_type(paragraph, documents.Run):
            own = styles.get(run.style_id, plain)
            run.is_bold = run.is_bold or own.bold or around.bold
            run.is_strikethrough = run.is_strikethrough or own.struck or around.struck
            run.font_size = run.font_size or own.points or around.points or _USUAL_POINTS
            if own.raised:
                run.vertical_alignment = "superscript"
            for text in transforms.get_descendants_of_type(run, documents.Text):
                text.value = from_symbol_font(text.value, run.font or "")
                amounts[run.font_size] += len(text.value)
    body = max(amounts, key=amounts.__getitem__, default=_USUAL_POINTS)
    for run in transforms.get_descendants_of_type(document, documents.Run):
        run.is_bold = run.is_bold or (run.font_size or 0) >= body + 2
    for table in transforms.get_descendants_of_type(document, documents.Table):
        if table.children and styles.get(table.style_id, plain).bold_first_row:
            table.children[0].is_header = True
    return document
