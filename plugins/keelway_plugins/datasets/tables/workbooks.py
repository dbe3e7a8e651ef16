"""Writes frames to a workbook so that text stays text, also where it looks like a formula."""

import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

# What openpyxl makes of text that starts with "=", and of text such as "#N/A".
_NOT_TEXT = ("f", "e")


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
    earlier = {(cell, cell.value) for cell in _formula_cells(writer)}
    for frame, arguments in sheets:
        frame.to_excel(writer, **arguments)
    for cell in _formula_cells(writer):
        if (cell, cell.value) not in earlier:
            cell.data_type = "s"
            # Keeps it text when someone edits the cell, as a typed apostrophe does.
            cell.quotePrefix = True
    # Not a `with`: closing after a failure raises an error about empty workbooks in its place.
    writer.close()
    return file.getvalue()


def _formula_cells(writer: Any) -> Iterator[Any]:
    for sheet in writer.book.worksheets if writer.engine == "openpyxl" else ():
        for row in sheet.iter_rows():
            yield from (cell for cell in row if cell.data_type in _NOT_TEXT)
