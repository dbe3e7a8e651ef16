"""Notices a table that was misread for its separator, a title, stray spaces or empty rows.

Nothing here changes how a file is read. It only names the arguments that would read it right.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

LINES_EXAMINED = 40
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NAMELESS = re.compile(r"Unnamed: \d+|_duplicated_\d+|")


class ArgumentNames(NamedTuple):
    """What a library calls the arguments that fix a misread."""

    separator: str
    skip: str
    decimal_comma: str


def looks_misread(columns: Iterable[object]) -> bool:
    """Cheap enough for every load: the file is examined again only if this says so."""
    names = list(map(str, columns))
    nameless = sum(1 for name in names[1:] if _NAMELESS.fullmatch(name))
    has_separator = any(mark in name for name in names for mark in ";\t|")
    return len(names) == 1 or has_separator or nameless * 2 >= len(names)


def csv_advice(
    lines: Sequence[str], names: ArgumentNames, separator: str | None, *, header_is_set: bool
) -> str | None:
    """`separator` and `header_is_set` tell what the user has settled already."""
    if separator is not None and len(separator) != 1:
        return None
    tables = {mark: list(csv.reader(lines, delimiter=mark)) for mark in separator or _SEPARATORS}
    mark = max(tables, key=lambda mark: _regularity(tables[mark]))
    rows = tables[mark]
    if not _regularity(rows)[0]:
        return None
    causes, fixes = [], []
    if separator is None and mark != ",":
        causes.append(f"is separated by {_SEPARATORS[mark]}")
        fixes.append(f'{names.separator}: "{mark.encode("unicode_escape").decode()}"')
        if any(re.fullmatch(r"-?[\d.]+,\d+", cell) for row in rows for cell in row):
            fixes.append(names.decimal_comma)
    above = 0 if header_is_set else _rows_above_header(rows)
    # Readers pass over empty lines by themselves.
    if any(rows[:above]):
        causes.append(f"has its header on line {above + 1}, under a title")
        fixes.append(f"{names.skip}: {above}")
    return _advice(causes, fixes)


def sheet_advice(rows: Sequence[Sequence[str]]) -> str | None:
    above = _rows_above_header(rows) if any(rows) else 0
    causes = [f"has its header in row {above + 1}, under a title"] if above else []
    return _advice(causes, [f"skiprows: {above}"])


def frame_advice(frame: Any, *, is_text: bool) -> str | None:
    """On a pandas frame whose header and columns were found."""
    names = [name for name in frame.columns if isinstance(name, str)]
    if is_text and len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
        return _advice(["has a space after each separator"], ["skipinitialspace: true"])
    if padded := [name for name in names if name != name.strip()]:
        return f"has spaces around the column name {padded[0]!r}. Remove them from the file."
    # The first column alone settles it for most frames.
    if len(frame.columns) > 1 and (first := frame.iloc[:, 0]).hasnans:
        count = frame[first.isna().to_numpy()].isna().all(axis=1).sum()
        if count:
            return (
                f"has rows with no value at all ({count}). Delete them, or use dropna(how='all')."
            )
    return None


def _advice(causes: list[str], fixes: list[str]) -> str | None:
    fix = f"Add load_args: {{{', '.join(fixes)}}} to its catalog entry."
    return f"{' and '.join(causes)}. {fix}" if causes else None


def _regularity(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows share the commonest width, and that width. Nothing for a single column."""
    widths = Counter(len(row) for row in rows if row)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return (count, width) if width > 1 else (0, 0)


def _rows_above_header(rows: Sequence[Sequence[str]]) -> int:
    """A title fills its first cell or two, and a header fills most of the table's width."""
    width = _regularity(rows)[1]
    for number, row in enumerate(rows):
        # The first cell is left out, since an index column often has no name.
        named = sum(1 for cell in row[1:] if cell.strip())
        if len(row) >= width and named * 2 >= width - 1:
            return number
    return 0
