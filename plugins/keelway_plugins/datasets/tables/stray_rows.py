"""Stops at a row that belongs to a report and not to its data: units, totals or a note.

Such a row is never dropped, since a node that drops it by position would then lose a real one.
"""

import math
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from keelway.errors import DatasetError
from keelway_plugins.datasets.tables.header import MISSING, ROWS_EXAMINED, Notes, Row, is_value
from keelway_plugins.datasets.tables.number_marks import readings

_is_unit = re.compile(
    r"[\[(].+[\])]|units?:?|[%€$£]|°[CF]?|[kcmµ]?m[²³23]?|[kmµ]?g|m?[ls]|[kMG]?Wh?|[hkM]?Pa"
    r"|\w{1,3}/\w{1,3}[²³23]?|h|min|sec|(second|minute|hour|day|year|mile)s|pcs|EUR|USD|GBP|CHF"
).fullmatch
_is_totals_label = re.compile(
    r"(?i)((grand |sub)?totals?( general| général)?|totale|totaal|sum|summe|(ins)?gesamt\w*):?"
).fullmatch
_starts_note = re.compile(
    r"(?i)\x1a|[#*©] |\(?\d+ (rows?|records?)\b|(sources?|notes?):"
    r"|(exported|generated|printed|created) (on|at|by|from)\b|end of (report|file)"
).match
# Each number in a report is rounded by itself.
_ROUNDING = 0.002


class Advice(NamedTuple):
    """A library's `load_args`, with `{above}`, `{rows}` and `{count}` to be filled in."""

    keep: str
    skip_second: str
    skip_last: str | None


class Table(NamedTuple):
    """The two ends of a table, as text."""

    #: The header, and the first rows under it.
    top: Sequence[Row]
    #: The last rows under the header, or none if they are not known or will not be read.
    end: Sequence[Row]
    #: How many rows of the file lie above the header.
    above: int = 0

    def is_suspect(self) -> bool:
        """Quick, since every load asks."""
        return self._has_second_header() or self._stray_in(self.end) is not None

    def check(self, body: Callable[[], Iterable[Row]], place: str, advice: Advice) -> None:
        """Raise `DatasetError` at a stray row. `body` gives all the rows under the header."""
        if self._has_second_header():
            cause = "units or a second header under its header"
            raise self._error(place, cause, self.top[1], advice.skip_second, advice.keep)
        if self._stray_in(self.end) is None:
            return
        # The end of a file, read by itself, may have begun inside quotes.
        last = deque(enumerate(body()), ROWS_EXAMINED)
        totals, note = self._stray_in([row for _, row in last]) or (None, None)
        if totals is not None and _adds_up(last[totals][1], islice(body(), last[totals][0])):
            cause, start = "a row of totals", totals
        elif note is not None:
            cause, start = "a note under its table", note
        else:
            return
        count = len(last) - start
        raise self._error(place, cause, last[start][1], advice.skip_last, advice.keep, count)

    def _error(
        self, place: str, cause: str, row: Row, skip: str | None, keep: str, count: int = 1
    ) -> DatasetError:
        fields = {"above": self.above, "rows": [*range(self.above), self.above + 1], "count": count}
        if skip and not self.above:
            skip = re.sub(r"\w+: \{above\}, ", "", skip)
        fix = f"add load_args: {{{skip.format(**fields)}}}" if skip else "delete it from the file"
        return DatasetError(
            f"{place} has {cause}: '{', '.join(filter(None, row))[:80]}'. To leave it out, {fix}. "
            f"To read it as data, add load_args: {{{keep.format(**fields)}}}."
        )

    def _has_second_header(self) -> bool:
        if len(self.top) < 3 or any(map(is_value, self.top[1])):
            return False
        texts = {n: text for n, it in enumerate(self.top[1]) if (text := it.strip()) not in MISSING}
        if [*texts.values()] == _texts(self.top[0], skip="\ufeff"):
            return False
        over_numbers = {text for n, text in texts.items() if _holds_values(self.top[2:], n)}
        # A dash stands for "no unit", and a row of nothing else holds no record.
        if over_numbers and len(texts) > 1 and not "".join(texts.values()).strip("-="):
            return True
        # One word over numbers, or the same word twice, is how people write a missing value.
        words = [text for text in over_numbers if any(map(str.isalpha, text))]
        return any(map(_is_unit, over_numbers)) or len(words) > 1

    def _stray_in(self, end: Sequence[Row]) -> tuple[int | None, int | None] | None:
        """Where in `end` a row that may hold totals is, and where the notes start, if either is."""
        if not self.top or len(self.top[0]) < 2:
            return None
        notes = Notes()
        for number, row in enumerate(end) if self.above else ():
            notes.add(number, row)
        note = totals = None
        for number in reversed(range(len(end) if notes.start is None else notes.start)):
            if self._is_note(end, number):
                note = number
            elif _texts(end[number]):
                totals = number if self._may_hold_totals(end[number]) else None
                break
        return None if totals is None and note is None else (totals, note)

    def _is_note(self, end: Sequence[Row], number: int) -> bool:
        row = end[number]
        if len(texts := _texts(row)) != 1 or not row[0].strip() or is_value(texts[0]):
            return False
        is_set_off = number > 0 and not _texts(end[number - 1]) and len(row) == 1
        others = [it for it in self.top[1:] if len(_texts(it)) > 1]
        is_out_of_place = " " in texts[0] and (is_set_off or _holds_values(others, 0))
        return bool(others) and (is_out_of_place or bool(_starts_note(texts[0])))

    def _may_hold_totals(self, row: Row) -> bool:
        texts = _texts(row)
        if any(map(_is_totals_label, texts)):
            return True
        if row[0].strip() or len(self.top) < 5 or not all(map(is_value, texts)):
            return False
        return all(it[0].strip() for it in self.top[1:-1] if _texts(it) and it != row)


def _texts(row: Row, skip: str = "") -> list[str]:
    return [text for cell in row if (text := cell.lstrip(skip).strip())]


def _holds_values(rows: Sequence[Row], position: int) -> bool:
    cells = [row[position].strip() for row in rows if position < len(row)]
    cells = [cell for cell in cells if cell not in MISSING and not _is_totals_label(cell)]
    return bool(cells) and all(map(is_value, cells))


def _adds_up(totals: Row, rows: Iterable[Row]) -> bool:
    """Whether a column adds up to its last cell. `Total` can also be a company's name."""
    stated = {n: found for n, cell in enumerate(totals) if (found := readings(cell))}
    sums: defaultdict[tuple[int, str], float] = defaultdict(float)
    for row in rows:
        for n in (n for n in stated if n < len(row)):
            for mark, number in readings(row[n]).items():
                sums[n, mark] += number
    is_labelled = any(map(_is_totals_label, _texts(totals)))
    tolerance = _ROUNDING if is_labelled else 1e-9
    fits = [
        any(it and math.isclose(it, sums[n, mark], rel_tol=tolerance) for mark, it in found.items())
        for n, found in stated.items()
    ]
    return any(fits) and (is_labelled or all(fits))
