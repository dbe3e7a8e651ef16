"""Reads the table in a sheet, under any title and without empty rows."""

# The libraries are extras and slow to import, so each is imported where it is used.
import logging
import re
from typing import Any

from keelway.errors import DatasetError, listed
from keelway.masking import mask
from keelway_plugins.datasets.tables.header import (
    ROWS_EXAMINED,
    Notes,
    Row,
    filled,
    header_number,
    is_value,
)
from keelway_plugins.datasets.tables.stray_rows import Advice, Table

logger = logging.getLogger(__name__)
_LONGEST_COVER = 25
_is_nameless = re.compile(r"Unnamed: \d+").fullmatch
_is_cover_name = re.compile(r"(?i)(cover|title|read ?me|about|contents)( page| sheet)?").fullmatch
_is_cover_label = re.compile(r"(?i).*:|author|owner|date|version|contact|\w+ed (by|on)").fullmatch
_ADVICE = Advice("skiprows: {above}", "skiprows: {rows}", "skiprows: {above}, skipfooter: {count}")


def looks_clean(frame: Any) -> bool:
    """Quick, since every load asks. The sheet is read again only if this says no."""
    names = list(frame.columns)
    has_names = all(isinstance(name, str) and not _is_nameless(name) for name in names[1:])
    if len(names) < 2 or not has_names or has_spare_rows(frame):
        return False
    top, end = (_as_text(part) for part in (frame.head(8), frame.tail(8)))
    return not Table([list(map(str, names)), *top], end).is_suspect()


def _as_text(frame: Any) -> list[list[str]]:
    cells = frame.astype(object).where(frame.notna(), "")
    return [list(map(str, row)) for row in cells.to_numpy().tolist()]


def has_spare_rows(frame: Any) -> bool:
    """Whether a pandas frame has a row without any value, or one that may repeat the header."""
    if not frame.shape[1]:
        return False
    # The first column alone settles it for most frames.
    first = frame.iloc[:, 0]
    is_text = first.dtype.kind == "O" and frame.shape[1] > 1 and not _has_plain_integers(frame)
    if is_text and first.isin([first.name, f"\ufeff{first.name}"]).any():
        return True
    return bool(first.hasnans and frame[first.isna().to_numpy()].isna().all(axis=1).any())


def _has_plain_integers(frame: Any) -> bool:
    """Under a name that is a word. The header among the rows would have made text of them."""
    columns = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    return any(it.name == "int64" and str(name)[:1].isalpha() for name, it in columns)


def cells_of(book: Any, sheet: str | int, nrows: int | None = None) -> list[list[str]]:
    """The sheet's rows as text, from its first."""
    import pandas as pd

    cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=nrows)
    return [list(map(str, row)) for row in cells.to_numpy().tolist()]


def arguments_for(rows: list[list[str]], place: str) -> dict[str, Any]:
    """The arguments with which pandas reads just the table. Empty if it does so anyway."""
    above = header_number(rows[:ROWS_EXAMINED])
    used = sorted({position for row in rows[above:] for position in filled(row)})
    # In a single column, an empty row is a missing value.
    empty = [n for n, row in enumerate(rows) if n > above and len(used) > 1 and not filled(row)]
    notes = Notes()
    for number in range(above + 1, len(rows)) if above and len(used) > 1 else ():
        notes.add(number, rows[number])
    empty = sorted({*empty, *range(notes.start or len(rows), len(rows))})
    is_moved = bool(used) and used[0] > 0
    if not (above or empty or is_moved):
        return {}
    found = f"its header in row {above + 1}{', and rows without data' if empty else ''}"
    logger.info("%s has %s.", mask(place), found)
    return {"skiprows": [*range(above), *empty], "usecols": used}


def check_stray_rows(rows: list[list[str]], place: str, *, has_end: bool) -> None:
    """Stop at units, totals or a note among the sheet's rows."""
    above = header_number(rows[:ROWS_EXAMINED])
    body = rows[above + 1 :]
    table = Table(rows[above : above + ROWS_EXAMINED], [] if has_end else body[-8:], above)
    table.check(lambda: body, place, _ADVICE)


def check_is_no_cover(book: Any, rows: list[list[str]], location: str) -> None:
    """Stop if the first sheet, whose rows these are, holds no table and another sheet may."""
    first, *others = book.sheet_names
    is_hidden = book.engine == "openpyxl" and book.book[first].sheet_state != "visible"
    if (is_hidden or _is_cover(rows, first)) and any(cells_of(book, it, 20) for it in others):
        cause = "is hidden" if is_hidden else "holds no table"
        raise DatasetError(
            f"The first sheet of '{location}', '{first}', {cause}. The others are "
            f"{listed(others, 30)}. Name one, as in load_args: {{sheet_name: {others[0]}}}."
        )


def _is_cover(rows: list[list[str]], name: str) -> bool:
    written: list[Row] = [[row[n].strip() for n in filled(row)] for row in rows if filled(row)]
    if len(written) > _LONGEST_COVER:
        return False
    if not written or _is_cover_name(name):
        return True
    wide = [row for row in written if len(row) > 1]
    if wide:
        # Such as "Author:" beside a name, under a title.
        has_header = len(filled(rows[header_number(rows)])) > 1
        is_lone = len(wide) == 1 and len(written) > 1
        return is_lone or not has_header or all(_is_cover_label(row[0]) for row in wide)
    texts = [row[0] for row in written]
    if len(texts) > 1 and all(map(is_value, texts[1:])):
        return False
    is_prose = sum(len(text.split()) > 2 for text in texts) * 2 >= len(texts) or " " in texts[0]
    return is_prose or len(texts) == 1 or not filled(rows[0])
