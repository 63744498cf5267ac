"""This module does the arithmetic of free times, in whole seconds since 1970."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

Span = tuple[int, int]

_END = itemgetter(1)
_SPREAD_APART = 3_600
_NEAREST_APART = 1_800


class WorkPeriod(NamedTuple):
    """This is one stretch of working time.

    Appointments start from `opens` until before `closes`, and must end by `reach`.

    The two differ where a period runs straight into the next day's.
    """

    opens: int
    closes: int
    reach: int


def merged(spans: Iterable[Span]) -> list[Span]:
    """Put spans in order, and join those that touch or overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if not joined or start > joined[-1][1]:
            joined.append((start, end))
        elif end > joined[-1][1]:
            joined[-1] = joined[-1][0], end
    return joined


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    """Return what is left of the spans outside the holes, which must be `merged`."""
    left = []
    for start, end in spans:
        for hole_start, hole_end in holes[bisect_right(holes, start, key=_END) :]:
            if hole_start >= end:
                break
            if hole_start > start:
                left.append((start, hole_start))
            start = hole_end
        if start < end:
            left.append((start, end))
    return left


def within(spans: Sequence[Span], bounds: Sequence[Span]) -> list[Span]:
    """Return the parts of the spans that lie inside the bounds."""
    pairs = ((max(a, c), min(b, d)) for a, b in spans for c, d in bounds)
    return [(start, end) for start, end in pairs if start < end]


def free_starts(
    periods: Iterable[WorkPeriod], taken: Sequence[Span], length: int, every: int
) -> Iterator[int]:
    """Yield each step from an opening at which `length` fits. `taken` must be `merged`."""
    for opens, closes, reach in periods:
        for start, end in without([(opens, reach)], taken):
            yield from range(start + (opens - start) % every, min(end - length + 1, closes), every)


def spread(starts: Sequence[int], count: int) -> list[int]:
    """Choose up to `count` of the ordered times, from the first to the last, an hour apart."""
    apart = _apart(starts, _SPREAD_APART, len(starts))
    if len(apart) <= count or count == 1:
        return apart[:count]
    return [apart[place * (len(apart) - 1) // (count - 1)] for place in range(count)]


def nearest(starts: Sequence[int], wanted: int, count: int) -> list[int]:
    """Choose up to `count` times that are close to the wanted one, and not to each other."""
    return _apart(sorted(starts, key=lambda start: abs(start - wanted)), _NEAREST_APART, count)


def _apart(starts: Iterable[int], gap: int, most: int) -> list[int]:
    chosen: list[int] = []
    for start in starts:
        if len(chosen) < most and all(abs(start - other) >= gap for other in chosen):
            chosen.append(start)
    return chosen
