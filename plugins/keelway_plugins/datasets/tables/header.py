"""Finds a table's header among the first rows of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

Row = Sequence[str]
ROWS_EXAMINED = 60
# The cells that pandas takes for no value.
MISSING = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"}
    | {"<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
_is_value = re.compile(r"[-+]?[.,]?\d[\d.,:/ +TZeE-]*").fullmatch
_is_period = re.compile(r"(19|20)\d\d(-\d\d(-\d\d( 00:00:00)?)?)?").fullmatch


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [number for number, cell in enumerate(row) if cell.strip()]


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a time."""
    return bool(_is_value(cell.strip()))


def without_padding(names: Sequence[Any], asked: Collection[object]) -> list[Any]:
    """The names without the spaces around them, but for those that the entry asks for so."""
    bare = [it.strip() if isinstance(it, str) and it not in asked else it for it in names]
    return bare if len(set(bare)) == len(set(names)) else list(names)


def names_in(arguments: Mapping[str, Any]) -> set[str]:
    """Each text in an entry's `load_args` that may be the name of a column."""
    groups = (it if isinstance(it, list | tuple | dict) else [it] for it in arguments.values())
    return {it for group in groups for it in group if isinstance(it, str)}


def header_number(rows: Sequence[Row]) -> int:
    """The row under any title and empty rows. If in doubt, the first that holds something."""
    numbers = [number for number, row in enumerate(rows) if filled(row)]
    bare = next((it for it in numbers if not rows[it][0].startswith("#")), None)
    if bare and bare > numbers[0] and len(filled(rows[bare])) > 1 and _is_names(rows[bare]):
        is_comments = all(rows[it][0].startswith("# ") for it in numbers if it < bare)
        if is_comments and heads_values(rows, bare):
            return bare
    if len(numbers) < 2:
        return numbers[0] if numbers else 0
    used = _used_columns([rows[number] for number in numbers])
    shares = {number: len(used.intersection(filled(rows[number]))) for number in numbers}
    # An index column often has no name.
    full = [it for it in numbers if used - {min(used)} <= set(filled(rows[it]))]
    most = [it for it in numbers if shares[it] * 2 > len(used)]
    after_gap = [it for it in full if it > numbers[0] and not filled(rows[it - 1])]
    first = numbers[0]
    if len(used) < 2 or (first in full and _is_names(rows[first])):
        return first
    for number in [*full[:1], *most[:1], *after_gap[:1]]:
        if number == first or not _is_names(rows[number]):
            continue
        is_sparse = not any(it < number for it in most)
        # A row with a cell too many looks like a header under a short title, unless names agree.
        if heads_values(rows, number) or (is_sparse and not heads_values(rows, first, used)):
            return number
    return first


def heads_values(rows: Sequence[Row], number: int, used: set[int] | None = None) -> bool:
    """Whether the row has words wherever the rows under it have only numbers or dates.

    With `used`, the row must also name two of those columns, as a title would not.
    """
    row, below = rows[number], rows[number + 1 :]
    if used is not None and len(used.intersection(filled(row))) < 2:
        return False
    verdicts = []
    for position in filled(row):
        cells = [it[position].strip() for it in below if position < len(it)]
        cells = [cell for cell in cells if cell not in MISSING]
        if cells and all(map(is_value, cells)):
            verdicts.append(row[position].strip() not in MISSING and not is_value(row[position]))
    return bool(verdicts) and all(verdicts)


def _used_columns(rows: Sequence[Row]) -> set[int]:
    """The columns with values, among the rows that are as long as most. Notes lie outside."""
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length], length))
    return {position for row in rows if len(row) == width for position in filled(row)}


def _is_names(row: Row) -> bool:
    names = [cell.strip() for cell in row if cell.strip()]
    values = [name for name in names if is_value(name)]
    # A wide table has a column for each year or month.
    is_wide = len(values) > 1 and all(map(_is_period, values))
    is_label = names[0].endswith(":") and not names[-1].endswith(":")
    return len(set(names)) == len(names) and not is_label and (not values or is_wide)


class Notes:
    """Finds the lines under a report's table, such as `Source: ...`, that an empty row sets off."""

    def __init__(self) -> None:
        #: The number of the row at which the table ends, if only notes have followed.
        self.start: int | None = None

    def add(self, number: int, row: Row) -> None:
        """Take the next row under the header."""
        cells = [cell for cell in row if cell.strip()]
        if not cells or cells == ["```"]:
            self.start = number if self.start is None else self.start
        elif len(cells) > 1 or " " not in cells[0].strip() or is_value(cells[0]):
            self.start = None
