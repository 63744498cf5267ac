"""This module reads what a web page says without words: icons, tick boxes and filled-in fields."""

import re

from selectolax.lexbor import LexborNode

from offhook_skills.native_vector_search.formats.blocks import TICKED, UNTICKED
from offhook_skills.native_vector_search.formats.ticks import NO, YES

_ICON_NAMES = {
    UNTICKED: re.compile(r"\b(?:unchecked|unticked|outline blank|square o)\b(?<!check square o)"),
    NO: re.compile(r"\b(?:cross|times|xmark|x mark|close|no|x)\b"),
    YES: re.compile(r"\b(?:check|checked|checkmark|tick|yes|done)\b"),
}


def wordless_text(node: LexborNode, in_cell: bool) -> str | None:
    """Give what a field, picture or icon says, or None if the element is none of these."""
    attributes = {name: value or "" for name, value in node.attributes.items()}
    kind = attributes.get("type", "text").lower()
    if node.tag == "input":
        if kind in ("checkbox", "radio"):
            return f" {TICKED if 'checked' in attributes else UNTICKED} "
        is_filled_in = kind in ("text", "number", "tel", "email", "date", "time")
        return f" {attributes.get('value', '')} " if is_filled_in else ""
    if node.tag == "select":
        return " ".join(f" {option.text()} " for option in node.css("option[selected]"))
    if attributes.get("role") == "checkbox" and "aria-checked" in attributes:
        return f" {TICKED if attributes['aria-checked'] == 'true' else UNTICKED} {node.text()}"
    is_icon = node.tag in ("i", "span") and node.first_child is None
    if node.tag not in ("img", "svg") and not is_icon:
        return None
    labels = (attributes.get(name) for name in ("alt", "aria-label", "title"))
    label = next(filter(None, labels), "") or "".join(title.text() for title in node.css("title"))
    name = label or f"{attributes.get('class', '')} {attributes.get('src', '').split('/')[-1][:80]}"
    words = re.sub(r"[\W_]+", " ", name.lower()).strip()
    is_short = len(label.split()) <= 2
    mark = next((mark for mark, names in _ICON_NAMES.items() if names.search(words)), "")
    if not label and not mark:
        return ""
    beside_text = node.parent is not None and node.parent.tag in ("li", "p") and node.parent.text()
    if not in_cell and not (beside_text and is_short):
        return ""
    is_only_a_mark = not label or re.fullmatch(r"(?:green |red )?\w+(?: ?mark| icon)?", words)
    said = mark if mark and is_only_a_mark else label
    return f" {said} "
