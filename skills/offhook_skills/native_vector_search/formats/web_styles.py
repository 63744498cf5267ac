"""This module works out which parts of a web page are bold, struck out or raised."""

import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_MOST_RULES = 2_000
_COMMENT_OR_PRINT = re.compile(r"/\*.*?\*/|@media\s+print\s*\{(?:[^{}]*\{[^{}]*\})*", re.S)
_EFFECTS = {
    "bold": (r"font(?:-weight)?", r"\b(?:bold|bolder|[6-9]00)\b(?!\w)"),
    "struck": (r"text-decoration(?:-line)?", "line-through"),
    "raised": ("vertical-align", r"super|text-top"),
}
# A saved page often lacks its style sheet, so the usual names of classes count too.
_USUAL = {
    "bold": "b, strong, th, .bold, .fw-bold, .font-bold, .font-weight-bold",
    "struck": "del, s, strike, .strike, .strikethrough, .line-through, .old-price, .price-old, "
    ".was-price, .price-was, .text-decoration-line-through",
    "raised": "sup, .sup, .superscript, .cents, .price-cents, .price-fraction, .dec, .decimals",
}


class PageStyles:
    """This class applies a page's own style rules in order, and then its `style` attributes."""

    def __init__(self, page: LexborHTMLParser) -> None:
        self._effects = {
            effect: {node.mem_id: True for node in page.css(selector)}
            for effect, selector in _USUAL.items()
        }
        rules = [(selector, found) for selector, body in _rules(page) if (found := _effects(body))]
        # A rule with more ids and classes in its selector wins.
        rules.sort(key=lambda rule: (rule[0].count("#"), rule[0].count(".")))
        for selector, effects in rules[-_MOST_RULES:]:
            with suppress(SelectolaxError):
                for node in page.css(selector):
                    self._apply(node, effects)
        for node in page.css("[style]"):
            self._apply(node, _effects(node.attributes.get("style") or ""))

    def has(self, node: LexborNode, effect: str) -> bool | None:
        """Say whether an element turns an effect on or off, or give None if it does neither."""
        return self._effects[effect].get(node.mem_id)

    def is_all_bold(self, node: LexborNode, inherited: bool = False) -> bool:
        """Say whether all of the text in an element is bold."""
        if node.is_text_node:
            return inherited or not (node.text_content or "").strip()
        own = self.has(node, "bold")
        bold = inherited if own is None else own
        return all(self.is_all_bold(child, bold) for child in node.iter(include_text=True))

    def _apply(self, node: LexborNode, effects: dict[str, bool]) -> None:
        for effect, is_on in effects.items():
            # A reset such as `* {vertical-align: baseline}` does not change what a tag means.
            if is_on or node.tag not in ("sup", "del", "s", "strike", "th"):
                self._effects[effect][node.mem_id] = is_on


def _rules(page: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for sheet in page.css("style"):
        text = _COMMENT_OR_PRINT.sub("", sheet.text()).replace("<!--", "")
        for rule in text.split("}"):
            start, _, body = rule.rpartition("{")
            for selector in re.split(r"[{;]", start)[-1].split(","):
                if selector.strip() and not re.search(r"@|::|:(?:before|after|hover)", selector):
                    yield selector.strip(), body


def _effects(declarations: str) -> dict[str, bool]:
    return {
        effect: bool(re.search(value, found[-1], re.I))
        for effect, (name, value) in _EFFECTS.items()
        if (found := re.findall(rf"(?:^|[;\s]){name}\s*:([^;]*)", declarations, re.I))
    }
