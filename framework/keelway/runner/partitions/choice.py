"""`--partitions`: which keys a run is limited to."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from fnmatch import fnmatchcase

from keelway.errors import InvalidValueError

_DATE = re.compile(r"(?<!\d)(\d{4})(?:\D+(\d\d?)\D+(\d\d?)|(\d\d)(\d\d))(?!\d)")
_WHOLE_DATE = re.compile(r"\d{4}([-/._]\d\d?[-/._]\d\d?|\d{4})")
_Order = tuple[tuple[int, int | str], ...]


def date_in(key: str) -> date | None:
    """The day that a key such as `flights_2013-03-01` or `2013/3/1/part-0` is of."""
    try:
        found = _DATE.search(key)
        return date(*map(int, filter(None, found.groups()))) if found else None
    except ValueError:
        return None


def natural_order(key: str) -> _Order:
    """Sorts `9` before `10`, whatever stands between the words and numbers."""
    words = re.findall(r"\d+|[^\W\d_]+", key)
    return tuple((0, int(word)) if word.isdecimal() else (1, word) for word in words)


class Choice:
    """Each term is a key, a glob, or a range with both its ends."""

    def __init__(self, terms: Sequence[str]) -> None:
        self.terms = terms
        self._ranges = {term: _Range(term) for term in terms if ".." in term}

    def by_term(self, keys: Collection[str]) -> dict[str, list[str]]:
        return {term: self._matches(term, keys) for term in self.terms}

    def _matches(self, term: str, keys: Collection[str]) -> list[str]:
        if term in keys:
            return [term]
        if term in self._ranges:
            return list(filter(self._ranges[term].has, keys))
        if day := _day(term):
            return [key for key in keys if date_in(key) == day]
        return [key for key in keys if fnmatchcase(key, term)]


class _Range:
    def __init__(self, term: str) -> None:
        ends = [end.strip() for end in term.split("..", 1)]
        self._days = [_day(end) for end in ends]
        self._is_of_days = all(day or not end for day, end in zip(self._days, ends, strict=True))
        self._first, self._last = map(natural_order, ends)
        if not any(ends) or (self._last and self._first[: len(self._last)] > self._last):
            raise InvalidValueError(
                f"--partitions {term} holds no key. Write the first key, '..' and then the last."
            )

    def has(self, key: str) -> bool:
        if self._is_of_days:
            first, last, day = *self._days, date_in(key)
            return day is not None and (first or day) <= day <= (last or day)
        # Only as much as the end names is compared, so that `2013-03..2013-04` has all of April.
        order = natural_order(key)
        return self._first <= order and order[: len(self._last)] <= self._last


def _day(text: str) -> date | None:
    if not _WHOLE_DATE.fullmatch(text):
        return None
    if (day := date_in(text)) is None and not text.isdecimal():
        raise InvalidValueError(f"--partitions names {text}, but there is no such day.")
    return day
