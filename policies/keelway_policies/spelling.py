"""Finds the name that another is a misspelling of, in time that hardly grows with their number."""

from bisect import bisect
from collections.abc import Iterable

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
        return nearest(name, (self._names[n] for n in (*_around(self._by_start, folded), *by_end)))


def _around(ordered: list[str], name: str) -> list[str]:
    middle = bisect(ordered, name)
    return ordered[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
