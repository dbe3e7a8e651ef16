"""Stops at the cells of a sheet that pandas would turn into a wrong number, or into none."""

# The libraries are extras and slow to import, so each is imported where it is used.
import re
import zipfile
from functools import cached_property
from typing import IO, Any

from keelway.errors import DatasetError
from keelway_plugins.datasets.tables.number_marks import NumberMarks, TwoReadingsError

_GROUPED_TEXT = re.compile(rb"\.\d{3}\s*</(?:\w+:)?t>")
# A formula whose result is an empty text has no value either, but its cell says `t="str"`.
_NO_RESULT = re.compile(rb'<f>(?<!t="str"><f>)[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_BLOCK, _OVERLAP = 1 << 22, 1 << 14


class StoredCells:
    """One workbook. A quick search of its XML spares most sheets a second reading."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @cached_property
    def _found(self) -> set[re.Pattern[bytes]]:
        if not zipfile.is_zipfile(self._file):
            return {_GROUPED_TEXT}
        found = set()
        with zipfile.ZipFile(self._file) as archive:
            parts = [it for it in archive.namelist() if re.search(r"(sheet\d*|Strings)\.xml$", it)]
            for name in parts:
                with archive.open(name) as part:
                    text = b""
                    while block := part.read(_BLOCK):
                        text = text[-_OVERLAP:] + block
                        found |= {it for it in (_GROUPED_TEXT, _NO_RESULT) if it.search(text)}
        return found if parts else {_GROUPED_TEXT}

    def may_have_grouped_text(self) -> bool:
        """Whether a cell may hold a text such as `1.500`."""
        return _GROUPED_TEXT in self._found

    def check_formulas(self, sheet: str, place: str) -> None:
        """Stop if a program has written formulas into the sheet, and none has calculated them."""
        if _NO_RESULT not in self._found:
            return
        import openpyxl

        rows = openpyxl.load_workbook(self._file, read_only=True)[sheet].iter_rows()
        if cell := next((it for row in rows for it in row if it.data_type == "f"), None):
            raise DatasetError(
                f"{place} has a formula in {cell.coordinate} that was never calculated, so it "
                "would load as missing. Open the workbook in a spreadsheet program and save it, "
                "or name the columns that you need in load_args: {usecols: [...]}."
            )


def check_numbers_in_text(frame: Any, stored: Any, place: str) -> None:
    """Stop where pandas made 1.5 of the text `1.500`. `stored` is the frame before any parsing."""
    numbers = NumberMarks(n for n, dtype in enumerate(frame.dtypes) if dtype.kind == "f")
    for number, row in enumerate(stored.itertuples(index=False)):
        numbers.add([cell if isinstance(cell, str) else "" for cell in row], number)
    try:
        numbers.decimal_marks(None)
    except TwoReadingsError as error:
        raise DatasetError(
            f"{place} holds {error.cell.text} as text, and does not settle which mark is the "
            'decimal one. Add load_args: {decimal: ",", thousands: "."} or load_args: '
            '{decimal: ".", thousands: ","}.'
        ) from None
