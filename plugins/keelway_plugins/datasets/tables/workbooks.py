"""Writes frames to a workbook so that text stays text, also where it looks like a formula."""

# The libraries are extras and slow to import, so each is imported where it is used.
import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

from keelway.errors import DatasetError

# What openpyxl makes of text that starts with "=", and of text such as "#N/A".
_NOT_TEXT = ("f", "e")
_LONGEST_TEXT = 32_767
_LARGEST_EXACT_NUMBER = 2**53


def write_workbook(
    sheets: Iterable[tuple[Any, dict[str, Any]]], writer_args: dict[str, Any], present: IO[bytes]
) -> bytes:
    """The workbook `present`, which may be empty, with each frame written by its arguments."""
    import pandas as pd

    file = io.BytesIO(content := present.read())
    if not content:
        kept = {key: it for key, it in writer_args.items() if key != "if_sheet_exists"}
        writer_args = kept | {"mode": "w"}
    writer = pd.ExcelWriter(file, **writer_args)
    if writer.engine == "xlsxwriter":
        writer.book.strings_to_formulas = writer.book.strings_to_urls = False
    earlier = {(cell, cell.value) for cell in _cells(writer) if _needs_care(cell)}
    for frame, arguments in sheets:
        frame.to_excel(writer, **arguments)
    for cell in _cells(writer):
        if _needs_care(cell) and (cell, cell.value) not in earlier:
            _keep_as_text(cell)
    # Not a `with`: closing after a failure raises an error about empty workbooks in its place.
    writer.close()
    return file.getvalue()


def _needs_care(cell: Any) -> bool:
    if isinstance(cell.value, str):
        return cell.data_type in _NOT_TEXT or len(cell.value) >= _LONGEST_TEXT
    return isinstance(cell.value, int) and abs(cell.value) > _LARGEST_EXACT_NUMBER


def _keep_as_text(cell: Any) -> None:
    cell.value = str(cell.value)
    if len(cell.value) >= _LONGEST_TEXT:
        raise DatasetError(
            f"The text for cell {cell.coordinate} is longer than a workbook allows, and would be "
            f"cut at {_LONGEST_TEXT:,} characters. Shorten it, or save the frame as CSV or Parquet."
        )
    cell.data_type = "s"
    # Keeps it text when someone edits the cell, as a typed apostrophe does.
    cell.quotePrefix = True


def _cells(writer: Any) -> Iterator[Any]:
    for sheet in writer.book.worksheets if writer.engine == "openpyxl" else ():
        for row in sheet.iter_rows():
            yield from row
