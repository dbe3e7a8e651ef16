"""Finds the name that another is a misspelling of, in time that hardly grows with their number."""

import re
from bisect import bisect
from collections.abc import Iterable
from difflib import SequenceMatcher

from keelway.errors import nearest

_NEIGHBOURS = 10


class Speller:
    """A slip leaves the start or the end of a name intact, so its match sorts close to it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.casefold(): name for name in names}
        self._by_start = sorted(self._names)
        self._by_end = sorted(name[::-1] for name in self._names)

    def nearest(self, name: str) -> str | None:
        folded = name.casefold()
        by_end = (each[::-1] for each in _around(self._by_end, folded[::-1]))
        close = (self._names[each] for each in (*_around(self._by_start, folded), *by_end))
        return nearest(name, (each for each in close if _is_slip(name, each)))


def _is_slip(one: str, other: str) -> bool:
    """Names that share words are alike without being slips: `df_sales`, `y_sales`, `sales_2024`."""
    ones, others = (re.findall(r"[^\W\d_]+|\d+", name.casefold()) for name in (one, other))
    if len(ones) != len(others):
        return "".join(ones) == "".join(others)
    return all(a == b or _is_slip_of_word(a, b) for a, b in zip(ones, others, strict=True))


def _is_slip_of_word(one: str, other: str) -> bool:
    if one.isdigit() or max(len(one), len(other)) < 3 or abs(len(one) - len(other)) > 1:
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= 0.75


def _around(ordered: list[str], name: str) -> list[str]:
    middle = bisect(ordered, name)
    return ordered[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
