"""Tells, for each column of a file that commas do not separate, how its numbers are written."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from keelway_plugins.datasets.tables.header import MISSING

_SPACES = " '\u2019\u00a0\u202f"
_OTHER = {".": ",", ",": "."}
_FITS = {
    decimal: re.compile(
        rf"[-+]?(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{_SPACES}]\d{{3}})+|(?=[{decimal}]))"
        rf"(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
    ).fullmatch
    for decimal, grouping in _OTHER.items()
}
_TO_PLAIN = {
    decimal: str.maketrans(decimal, ".", grouping + _SPACES) for decimal, grouping in _OTHER.items()
}


class Cell(NamedTuple):
    """A cell's text, and its line in the file."""

    text: str
    line: int


class TwoReadingsError(Exception):
    """A number that one decimal mark reads otherwise than the other."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell


class NumberMarks:
    """Collects evidence from every row. A column with any other text in it is left alone."""

    def __init__(self, columns: Iterable[int], missing: Iterable[str] = ()) -> None:
        self._missing = MISSING | set(missing)
        # For each column, its first cell that fits the point alone, the comma alone, or both.
        # Under "" is one that has neither, but a narrow space or the like between thousands.
        self._seen: dict[int, dict[str, Cell]] = {column: {} for column in columns}

    def add(self, row: list[str], line: int) -> None:
        """Take one row under the header."""
        for column in [it for it in self._seen if it < len(row) and not row[it].isdigit()]:
            text = row[column].strip()
            if text in self._missing:
                continue
            fits = "".join(decimal for decimal, fit in _FITS.items() if fit(text))
            if not fits:
                del self._seen[column]
            elif "." in text or "," in text or not text.isascii():
                is_grouped_only = "." not in text and "," not in text
                self._seen[column].setdefault("" if is_grouped_only else fits, Cell(text, line))

    def decimal_marks(self, given: str | None) -> dict[int, str]:
        """The decimal mark of each column that has marks.

        Raises:
            TwoReadingsError: If neither the column nor the rest of the file settles it.
        """
        in_file = {mark for seen in self._seen.values() for mark in _OTHER if mark in seen}
        marks = {}
        for column, seen in self._seen.items():
            own = seen.keys() & _OTHER
            if given and seen:
                if own <= {given}:
                    marks[column] = given
            elif seen.keys() == {""}:
                marks[column] = "."
            elif seen:
                if len(own or in_file) != 1:
                    raise TwoReadingsError(max(seen.values(), key=lambda cell: cell.line))
                (marks[column],) = own or in_file
        return marks


def make_plain(row: list[str], marks: Mapping[int, str]) -> None:
    """Rewrite the row's numbers with a decimal point and no grouping."""
    for column, decimal in marks.items():
        if column < len(row) and _FITS[decimal](text := row[column].strip()):
            row[column] = text.translate(_TO_PLAIN[decimal])


def readings(cell: str) -> dict[str, float]:
    """The cell's number under each decimal mark that it fits."""
    text = cell.strip()
    marks = [it for it, fits in _FITS.items() if fits(text) and any(map(str.isdigit, text))]
    return {decimal: float(text.translate(_TO_PLAIN[decimal])) for decimal in marks}
