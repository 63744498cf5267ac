"""This module finds what a caller asks for on the menu. It offers choices, and never guesses."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain

from offhook import spoken_list
from offhook_skills.orders.asked_items import AskedItem
from offhook_skills.orders.names import match_key, named_by
from offhook_skills.orders.options import MenuEntry

_MOST_CHOICES = 5
_MOST_COMPARED = 40
_USUAL_SIZES = ("regular", "standard", "normal", "default", "one size")


@dataclass(frozen=True)
class OrderLine:
    """This is one line of an order, in the menu's own names and at its prices."""

    item: str
    size: str | None
    extras: list[str]
    quantity: int
    note: str | None
    price: Decimal
    """This is for the whole line."""

    def __str__(self) -> str:
        words = " ".join(filter(None, [str(self.quantity), self.size, self.item]))
        extras = f" with {' and '.join(self.extras)}" if self.extras else ""
        return words + extras + (f" ({self.note})" if self.note else "")


class NotOnMenu(Exception):
    """This says what is wrong with a line, in words that tell the model what to ask."""


class Menu:
    """This holds the items by every name that they go by."""

    def __init__(
        self, entries: Mapping[str, MenuEntry], sold_out: Collection[str], symbol: str
    ) -> None:
        self.entries = entries
        self._symbol = symbol
        self._sold_out = {match_key(name) for name in sold_out}
        self._named: dict[str, list[str]] = {}
        for name in entries:
            self._named.setdefault(match_key(name), []).append(name)
        self._described: dict[str, list[str]] = {}
        own_names = set(self._named)
        for name, entry in entries.items():
            for alias in {match_key(alias) for alias in entry.aliases} - own_names:
                self._named.setdefault(alias, []).append(name)
            for word in match_key(entry.description or "").split():
                if len(word) > 3 and word != "with":
                    self._described.setdefault(word, []).append(name)
        self._by_piece: dict[str, list[str]] = {}
        for key in self._named:
            for piece in _pieces(key):
                self._by_piece.setdefault(piece, []).append(key)

    def money(self, amount: Decimal) -> str:
        return f"{self._symbol}{amount:,.2f}"

    def price(self, asked: AskedItem) -> OrderLine:
        """Return the line with its price, or raise `NotOnMenu`."""
        name = self._find(asked.item)
        entry = self.entries[name]
        if self._is_sold_out(name):
            raise NotOnMenu(f"{name} is sold out.")
        size = self._size(name, entry, asked.size)
        extras = [self._extra(name, entry, extra) for extra in asked.extras]
        each = (entry.price or Decimal(0) if size is None else entry.sizes[size]) + sum(
            entry.extras[extra] for extra in extras
        )
        note = " ".join((asked.note or "").split()) or None
        return OrderLine(name, size, extras, asked.quantity, note, each * asked.quantity)

    def unpaid_extras(self, line: OrderLine) -> list[str]:
        """List the priced extras that a line's note seems to ask for, and that it lacks."""
        note = match_key(line.note or "")
        return [
            extra
            for extra, price in self.entries[line.item].extras.items()
            if price
            and extra not in line.extras
            and re.search(rf"(?<!\bno )(?<!\bwithout )\b{re.escape(match_key(extra))}\b", note)
        ]

    def describe(self, name: str) -> str:
        entry = self.entries[name]
        if self._is_sold_out(name):
            return f"{name}: sold out"
        sizes = ", ".join(f"{size} {self.money(price)}" for size, price in entry.sizes.items())
        extras = ", ".join(
            f"{extra} {f'+{self.money(price)}' if price else 'free'}"
            for extra, price in entry.extras.items()
            if match_key(extra) not in self._sold_out
        )
        also = f" (or {', '.join(entry.aliases)})" if entry.aliases else ""
        parts = [
            sizes or self.money(entry.price or Decimal(0)),
            entry.description,
            extras and f"Extras: {extras}",
        ]
        return f"{name}{also}: {'. '.join(part.rstrip('.') for part in parts if part)}"

    def nearest(self, words: str, most: int = _MOST_CHOICES) -> list[str]:
        """Return the items that share words with the text, then those that sound like it."""
        wanted = match_key(words)
        pieces = Counter(chain.from_iterable(self._by_piece.get(p, ()) for p in _pieces(wanted)))
        # Comparing spellings is slow, so only the names with most pieces in common are compared.
        likely = [key for key, _ in pieces.most_common(_MOST_COMPARED)]
        shared = {key: len(set(wanted.split()).intersection(key.split())) for key in likely}
        keys = sorted(filter(shared.__getitem__, likely), key=lambda key: (-shared[key], len(key)))
        if len(keys) < most:
            keys += difflib.get_close_matches(wanted, likely, most, 0.55)
        named = (name for key in keys for name in self._named[key])
        described = (name for word in wanted.split() for name in self._described.get(word, ()))
        return list(dict.fromkeys(chain(named, described)))[:most]

    def _find(self, words: str) -> str:
        if words in self.entries:
            return words
        if len(found := self._named.get(match_key(words), [])) == 1:
            return found[0]
        if choices := found or [
            name for name in self.nearest(words) if not self._is_sold_out(name)
        ]:
            raise NotOnMenu(f'For "{words}", ask whether the caller means {spoken_list(choices)}.')
        raise NotOnMenu(f'Nothing like "{words}" is on the menu.')

    def _size(self, name: str, entry: MenuEntry, words: str | None) -> str | None:
        if size := named_by(words or "", entry.sizes):
            return size
        if not words:
            if len(entry.sizes) <= 1:
                return next(iter(entry.sizes), None)
        elif not entry.sizes:
            if match_key(words) in _USUAL_SIZES:
                return None
            raise NotOnMenu(f"{name} comes in one size only. If that will do, leave the size out.")
        raise NotOnMenu(f"Ask which size of {name}: {spoken_list(entry.sizes)}.")

    def _extra(self, name: str, entry: MenuEntry, words: str) -> str:
        offered = [extra for extra in entry.extras if match_key(extra) not in self._sold_out]
        if extra := named_by(words, offered):
            return extra
        lacking = "is sold out" if named_by(words, entry.extras) else f"is not an extra for {name}"
        raise NotOnMenu(
            f'"{words}" {lacking}. '
            + (f"There is {spoken_list(offered)}." if offered else "It has none.")
        )

    def _is_sold_out(self, name: str) -> bool:
        return self.entries[name].sold_out or match_key(name) in self._sold_out


def _pieces(key: str) -> list[str]:
    """Return each run of three characters in a name, with its ends marked."""
    padded = f" {key} "
    return list(dict.fromkeys(padded[start : start + 3] for start in range(len(key))))
