"""Puts appended rows under the header that a CSV file has."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple

from keelway.errors import DatasetError, listed


class CSVAppend(NamedTuple):
    """How a save writes its rows. It always writes a header, which `align` drops as needed."""

    location: str
    separator: str
    quote: str
    escape: str | None = None
    #: False where the user has asked for no header.
    wants_header: bool = True
    header_rows: int = 1

    def align(self, earlier: IO[str], saved: str) -> str:
        """The text to add: rows in the file's order of columns, and a header only if it is new."""
        stream = io.StringIO(saved, newline="")
        header = list(islice(self._rows(stream), self.header_rows))
        rows = stream.read()
        present = list(islice(self._rows(earlier), self.header_rows))
        if not header:
            return ""
        if not present:
            return saved if self.wants_header else rows
        if present == header:
            return rows
        names, theirs = header[0], present[0]
        if len(header) == 1 and not self.escape and sorted(set(names)) == sorted(theirs):
            return self._reordered(rows, [names.index(name) for name in theirs], len(names))
        has_header = any(name in theirs for name in names if name and not name.isdigit())
        if not self.wants_header and not has_header and len(names) == len(theirs):
            return rows
        raise DatasetError(
            f"'{self.location}' has the columns {listed(theirs)}, and the rows to append have "
            f"{listed(names)}, so nothing was added. Give the frame the file's columns, or save "
            "it to another file."
        )

    def _rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        marks = {"delimiter": self.separator, "quotechar": self.quote, "escapechar": self.escape}
        return filter(None, csv.reader(lines, **marks))  # type: ignore[arg-type]

    def _reordered(self, rows: str, order: list[int], width: int) -> str:
        """Cells move as they were written, since quotes can tell empty text from no value."""
        if len(order) < width:
            raise DatasetError(f"The rows to append to '{self.location}' repeat a column's name.")
        separator, quote = re.escape(self.separator), re.escape(self.quote)
        cell = f"((?:{quote}[^{quote}]*{quote})+|[^{separator}\r\n]*)"
        row = re.compile(separator.join([cell] * width) + "(\r\n|\n|\r)")
        return row.sub(
            lambda it: self.separator.join(it[n + 1] for n in order) + it[width + 1], rows
        )
