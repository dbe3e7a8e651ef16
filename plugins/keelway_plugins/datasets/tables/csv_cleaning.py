"""Turns a CSV file as someone saved it into the clean file, for any library to read."""

import codecs
import csv
import io
import logging
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any, NamedTuple

from keelway.errors import DatasetError
from keelway.masking import mask
from keelway_plugins.datasets.compression import decompressed
from keelway_plugins.datasets.tables.csv_layout import (
    SEPARATORS,
    Given,
    Layout,
    has_empty_edge,
    layout_of,
    repeats,
)
from keelway_plugins.datasets.tables.header import (
    ROWS_EXAMINED,
    Notes,
    filled,
    is_value,
    without_padding,
)
from keelway_plugins.datasets.tables.number_marks import NumberMarks, TwoReadingsError, make_plain
from keelway_plugins.datasets.tables.stray_rows import Table

logger = logging.getLogger(__name__)
_CHARACTERS_EXAMINED = 1 << 20
_BYTES_AT_END = 4096
_LONGEST_CELL = (1 << 31) - 1


class Cleaned(NamedTuple):
    """The clean file, in UTF-8."""

    file: IO[bytes]
    separator: str


class SavedCSV(NamedTuple):
    """An open CSV file."""

    file: IO[bytes]
    given: Given
    encoding: str = "utf-8"
    errors: str = "strict"
    compression: str | None = None

    def read(
        self,
        parse: Callable[[Cleaned | None], Any],
        parse_error: type[Exception],
        has_spare_rows: Callable[[Any], bool] | None,
    ) -> Any:
        """The frame that `parse` makes of the clean file or, given None, of the file itself.

        A file that starts clean goes to the library as it is, and is examined to its end only if
        that fails, or gives rows that are empty or repeat the header. A lazy reader cannot tell
        those, and has no `has_spare_rows`, so the last lines are examined for it.
        """
        lines = self._first_lines()
        layout = layout_of(lines, self.given)
        if not self.given.has_header:
            self._check_stray_rows(lines, layout or Layout(self.given.separator or ","))
        if layout is not None:
            return parse(self._rewritten(layout))
        if self.given.has_header:
            return parse(None)
        if has_spare_rows is None:
            return parse(self._rewritten(None) if self._ends_in_empty_row() else None)
        try:
            frame = parse(None)
        except parse_error:
            if cleaned := self._rewritten(None):
                return parse(cleaned)
            raise
        cleaned = self._rewritten(None) if has_spare_rows(frame) else None
        return parse(cleaned) if cleaned else frame

    def _first_lines(self) -> list[str]:
        sample, size = [], 0
        with self._lines() as lines:
            for line in islice(lines, ROWS_EXAMINED):
                sample.append(line)
                if (size := size + len(line)) > _CHARACTERS_EXAMINED:
                    break
        return sample

    def _ends_in_empty_row(self) -> bool:
        return bool(re.search(rb"\n[,;\t|]*\r?\n", self._last_bytes()))

    def _last_bytes(self) -> bytes:
        if self.compression:
            return b""
        self.file.seek(max(0, self.file.seek(0, io.SEEK_END) - _BYTES_AT_END))
        return self.file.read()

    def _check_stray_rows(self, lines: list[str], layout: Layout) -> None:
        given, above = self.given, layout.above + layout.has_separator_line
        top = list(csv.reader(lines, delimiter=layout.separator))[above:]
        end = [] if given.has_end else top[1:]
        if end and len(lines) == ROWS_EXAMINED:
            last = self._last_bytes().decode(errors="replace").replace("\0", "").splitlines()[1:]
            end = list(csv.reader(last[-8:], delimiter=layout.separator))

        def body() -> Iterator[list[str]]:
            return (row for _, row in islice(self._rows(layout), layout.above + 1, None))

        Table(top, end, above).check(body, f"'{given.location}'", given.wording.stray_rows)

    @contextmanager
    def _lines(self) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        # The module refuses a cell of more than 128 KiB, and has no setting for one reader.
        csv.field_size_limit(_LONGEST_CELL)
        self.file.seek(0)
        plain = decompressed(self.file, self.compression)
        lines = io.TextIOWrapper(plain, encoding, self.errors, newline="")
        try:
            yield lines
        finally:
            lines.detach()

    def _rows(self, layout: Layout) -> Generator[tuple[int, list[str]], None, None]:
        """Each row with its line, from the top of the file."""
        with self._lines() as lines:
            start = len(list(islice(lines, layout.has_separator_line)))
            rows = csv.reader(lines, delimiter=layout.separator, skipinitialspace=layout.has_spaces)
            for row in rows:
                yield start + rows.line_num, row

    def _rewritten(self, found: Layout | None) -> Cleaned | None:
        from tempfile import TemporaryFile  # Takes 5 ms to import, and a clean file needs none.

        given, plain = self.given, Layout(self.given.separator or ",")
        layout = found or plain
        with closing(self._rows(layout)) as rows:
            survey = self._survey(layout, rows)
        if layout._replace(has_row_labels=False) == plain and not survey.faults:
            if layout.has_row_labels and not given.has_long_rows:
                logger.warning("%s", mask(_ROW_LABELS.format(given.location)))
            return None
        text = io.TextIOWrapper(TemporaryFile(), "utf-8", newline="")  # noqa: SIM115 - Returned.
        write = csv.writer(text, delimiter=layout.separator, lineterminator="\r\n").writerow
        if given.has_header and layout.has_separator_line:
            write(["sep="])
        names: list[str] = []
        for number, (_, row) in enumerate(self._rows(layout)):
            if repeats(names, row):
                continue
            if number > layout.above or given.has_header:
                make_plain(row, survey.marks)
            elif number == layout.above:
                names, row = row, without_padding(row, given.names)
            # Where the entry names rows by their numbers, every row must stay.
            if given.has_header:
                write(row)
            elif layout.above <= number < (survey.end or number + 1) and "".join(row).strip():
                write([it for n, it in enumerate(row) if n in survey.columns])
        file = text.detach()
        file.seek(0)
        _log(given.location, layout, survey)
        return Cleaned(file, layout.separator)

    def _survey(self, layout: Layout, rows: Iterator[tuple[int, list[str]]]) -> "_Survey":
        given = self.given
        names = next(islice(rows, layout.above, None), (0, []))[1]
        width = len(names) + layout.has_row_labels
        reads_numbers = layout.separator != "," and not (given.separator or given.has_numbers)
        labels = [None] * layout.has_row_labels + [name.strip() for name in names]
        numbers = NumberMarks(
            (n for n, it in enumerate(labels) if reads_numbers and it not in given.text_columns),
            given.missing,
        )
        columns = set(range(width) if layout.has_row_labels else filled(names))
        faults = set()
        if not given.has_header and without_padding(names, given.names) != names:
            faults.add("spaces around its column names")
        if given.has_header:
            # The entry may say that this row is no header.
            numbers.add([cell if is_value(cell) else "" for cell in names], layout.above + 1)
        notes = Notes()
        for number, (line, row) in enumerate(rows, layout.above + 1):
            if layout.above and width > 1:
                notes.add(number, row)
            if not "".join(row).strip():
                if width > 1:
                    faults.add("empty rows")
                continue
            if not given.has_header and repeats(names, row):
                faults.add("its header again among the rows")
                continue
            if len(row) > width and not "".join(row[width:]).strip():
                faults.add("separators at the ends of rows")
            elif len(row) > width and not (given.has_long_rows or given.has_header):
                raise DatasetError(
                    f"Line {line} of '{given.location}' has {len(row)} cells, but the header has "
                    f"{len(names)}. Put quotes around a value that holds {layout.separator!r}, "
                    f"or add load_args: {given.wording.long_rows}."
                )
            if len(columns) < len(row):
                columns.update(filled(row))
            # The entry may skip a row of units.
            if not (given.has_header and number == layout.above + 1) or any(map(is_value, row)):
                numbers.add(row, line)
        if has_empty_edge(names, columns, given):
            faults.add("an empty column without a name")
        try:
            return _Survey(columns, numbers.decimal_marks(given.decimal), faults, notes.start)
        except TwoReadingsError as error:
            raise DatasetError(
                f"Line {error.cell.line} of '{given.location}' holds {error.cell.text}, and the "
                "file does not settle which mark is the decimal one. Add load_args: "
                f"{{{given.wording.decimal_comma}}} or load_args: "
                f"{{{given.wording.decimal_point}}}."
            ) from None


_ROW_LABELS = (
    "Each row of '{}' has one cell more than the header, so its first cell is read as the row's "
    "label. To say that this is meant, add load_args: {{index_col: 0}}."
)


class _Survey(NamedTuple):
    #: The positions that have a name or a value.
    columns: set[int]
    marks: dict[int, str]
    faults: set[str]
    #: The number of the row from which on there are only notes.
    end: int | None


def _log(location: str, layout: Layout, survey: _Survey) -> None:
    found = [f"{SEPARATORS.get(layout.separator, repr(layout.separator))} between its cells"]
    if layout.above:
        found.append(f"its header in row {layout.above + layout.has_separator_line + 1}")
    if survey.end:
        found.append(f"its table's end in row {survey.end + layout.has_separator_line}")
    if layout.has_spaces:
        found.append("a space after each separator")
    if "," in survey.marks.values():
        found.append("decimal commas")
    logger.info("'%s' has %s.", mask(location), ", ".join([*found, *sorted(survey.faults)]))
