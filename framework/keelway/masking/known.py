"""The secrets that a process has seen. Finding them in a text does not slow down as they grow."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from itertools import pairwise

from keelway.masking.positions import Span

# Shorter values, such as "1" or "sa", would blank out ordinary text wherever they occur.
_SHORTEST = 4
# Up to so many, looking for each in the text is faster than walking through the text.
_FEW = 100
_WIDEST_LINE = 200
# These choose a way to log in.
NOT_SECRET = frozenset(
    {"anon", "cache", "cloud", "browser", "google_default", "basic", "none", "true", "false"}
)


class KnownSecrets:
    """Threads may add and search at once: each table changes in one step, and only grows."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._spellings: set[str] = set()
        # By the first characters of a spelling: the lengths of those that start so.
        self._lengths: dict[str, set[int]] = {}
        # Sorted, to find what begins or ends like a piece of a text.
        self._forwards: list[str] = []
        self._backwards: list[str] = []

    def values(self) -> frozenset[str]:
        """The secrets as they were added."""
        return frozenset(self._values)

    def add(self, value: str) -> None:
        """Know this secret from now on, in each way that Python and its libraries print it."""
        if len(value) < _SHORTEST or value in self._values or value.lower() in NOT_SECRET:
            return
        self._values.add(value)
        escaped = _escaped(value)
        for spelling in escaped:
            insort(self._forwards, spelling)
            insort(self._backwards, spelling[::-1])
        for spelling in (*escaped, *_wrapped(value)):
            self._spellings.add(spelling)
            self._lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))

    def positions(self, text: str) -> list[Span]:
        """Where each secret in the text starts and ends. They may overlap."""
        if not self._lengths:
            return []
        spans = [
            (start, start + length)
            for start in self._possible_starts(text)
            for length in tuple(self._lengths[text[start : start + _SHORTEST]])
            if start + length <= len(text) and text[start : start + length] in self._spellings
        ]
        if "..." in text:
            spans += self._cut_short(text)
        return spans

    def _possible_starts(self, text: str) -> Iterator[int]:
        lengths = self._lengths
        if len(lengths) > _FEW:
            yield from (at for at in range(len(text)) if text[at : at + _SHORTEST] in lengths)
            return
        for beginning in tuple(lengths):
            at = text.find(beginning)
            while at >= 0:
                yield at
                at = text.find(beginning, at + 1)

    def _cut_short(self, text: str) -> Iterator[Span]:
        """Pydantic and pandas show the two ends of a long value, with `...` between them."""
        pieces, at = text.split("..."), 0
        for before, after in pairwise(pieces):
            at += len(before)
            if size := _overlap(before[-_WIDEST_LINE:], self._forwards):
                yield at - size, at
            at += len("...")
            if size := _overlap(after[:_WIDEST_LINE][::-1], self._backwards):
                yield at, at + size


def _overlap(text: str, secrets: list[str]) -> int:
    """The length of the longest end of the text that is the beginning of a secret."""
    for size in range(len(text), _SHORTEST - 1, -1):
        place = bisect_left(secrets, text[-size:])
        if place < len(secrets) and secrets[place].startswith(text[-size:]):
            return size
    return 0


def _escaped(value: str) -> set[str]:
    if re.fullmatch(r"(?a)[\w.-]+", value):
        return {value}
    # Late imports, since they take 4 ms and most secrets need no escape.
    from json import dumps
    from urllib.parse import quote, quote_plus

    raw = value.encode(errors="replace")
    spellings = {value, repr(raw)[2:-1]}
    for _ in range(2):  # JSON is logged inside reprs, and reprs inside JSON.
        for text in tuple(spellings):
            spellings |= {repr(text)[1:-1], repr(f'"{text}')[2:-1], dumps(text)[1:-1]}
            spellings.add(dumps(text, ensure_ascii=False)[1:-1])
    return spellings | {quote(raw), quote(raw, safe=""), quote_plus(raw), value.replace("'", "''")}


def _wrapped(value: str) -> Iterator[str]:
    """Its lines, and what `pprint` makes of it: runs of whole words, each in quotes of its own."""
    words = re.findall(r"\S+\s*", value)
    if len(words) < 2:
        return
    yield from (line for line in map(str.strip, value.splitlines()) if len(line) >= 2 * _SHORTEST)
    for first in range(len(words)):
        run = ""
        for last in range(first, len(words)):
            run += words[last]
            if len(run.strip()) >= _SHORTEST and (first or last < len(words) - 1):
                # At the secret's own ends, other text may stand before the quote.
                yield repr(run)[(0 if first else 1) : (None if last < len(words) - 1 else -1)]
            if len(run) > _WIDEST_LINE:
                break
