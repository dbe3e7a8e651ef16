"""Finds how a CSV file is laid out, where its plain reading cannot be what was meant."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from keelway.errors import DatasetError
from keelway_plugins.datasets.tables.header import (
    ROWS_EXAMINED,
    filled,
    header_number,
    heads_values,
    is_value,
    without_padding,
)
from keelway_plugins.datasets.tables.stray_rows import Advice

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_ROWS_SNIFFED = 6
# The sniffer's patterns are slow on quoted text, and it holds no separator anyway.
_QUOTED = re.compile(r'"[^"]*"')
_OTHER_FILES = {
    "<!doctype html": "a web page. Download the file again, from its direct link",
    "<html": "a web page. Download the file again, from its direct link",
    "version https://git-lfs": "a pointer of Git LFS. Fetch the data with 'git lfs pull'",
}
_separator_line = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE).fullmatch


class Wording(NamedTuple):
    """How a library's user would write the `load_args` that settle a question."""

    separator: str
    skip: str
    decimal_comma: str
    decimal_point: str
    long_rows: str
    stray_rows: Advice


class Given(NamedTuple):
    """What the catalog entry has settled already. Nothing here is guessed again."""

    location: str
    wording: Wording
    separator: str | None = None
    #: Which row is the header, and so the numbers of all rows.
    has_header: bool = False
    #: What happens to a row with more cells than the header.
    has_long_rows: bool = False
    #: Whether the library is told how to read numbers, so that they must stay as written.
    has_numbers: bool = False
    decimal: str | None = None
    text_columns: Collection[object] = ()
    missing: Collection[str] = ()
    #: The names of columns as the entry and its contract spell them.
    names: Collection[object] = ()
    #: Whether only the first rows are read.
    has_end: bool = False
    #: Whether the library needs a line feed, where old Mac programs write a carriage return.
    needs_line_feeds: bool = False


class Layout(NamedTuple):
    """What was found."""

    separator: str
    #: How many rows lie above the header.
    above: int = 0
    has_separator_line: bool = False
    has_spaces: bool = False
    lacks_line_feeds: bool = False
    #: Whether each row starts with a label that the header does not name, as R writes them.
    has_row_labels: bool = False


def layout_of(lines: list[str], given: Given) -> Layout | None:
    """The layout that a file's first lines show, or None if it is to be read as it stands."""
    plain = given.separator or ","
    stated = _separator_line(lines[0]) if lines else None
    lacks_line_feeds = given.needs_line_feeds and bool(lines) and lines[0].endswith("\r")
    if not (stated or lacks_line_feeds) and _is_plain(lines, plain):
        return None
    for start, what in _OTHER_FILES.items() if lines and not given.has_header else ():
        if lines[0].lower().startswith(start):
            raise DatasetError(f"'{given.location}' holds no table, but {what}.")
    lines = lines[bool(stated) :]
    separator = given.separator or (stated[1] if stated else _sniffed(lines))
    rows = _rows(lines, separator)
    above = header_number(rows)
    if len(rows) <= above or (len(rows[above]) < 2 and not (stated or lacks_line_feeds)):
        if not given.has_header:
            _check_one_column(_rows(lines, plain), given)
        return None
    if separator != plain and not stated and not _is_separated(rows, above, separator, given):
        return None
    names, body = rows[above], [row for row in rows[above + 1 :] if row]
    layout = Layout(
        separator,
        above,
        has_separator_line=bool(stated),
        has_spaces=all(name.startswith(" ") for name in names[1:]) and len(names) > 1,
        lacks_line_feeds=lacks_line_feeds,
        has_row_labels=_has_row_labels(names, body, lines[-1]),
    )
    has_surplus = any(len(row) > len(names) or not filled(row) for row in body)
    is_as_it_stands = (
        layout == Layout(plain)
        and not has_surplus
        and without_padding(names, given.names) == names
        and not has_empty_edge(names, {it for row in [names, *body] for it in filled(row)}, given)
        and not any(repeats(names, row) for row in body)
    )
    is_settled = given.has_header and separator == plain and not lacks_line_feeds
    return None if is_as_it_stands or is_settled else layout


def has_empty_edge(names: list[str], used: Collection[int], given: Given) -> bool:
    """Whether the first or the last column has neither a name nor a value."""
    # `index_col` and `usecols` may count the columns.
    return bool(used) and not given.has_long_rows and not {0, len(names) - 1} <= set(used)


def repeats(names: list[str], row: list[str]) -> bool:
    """Whether the row is the header again, as it is where files were joined."""
    return len(row) > 1 and row[1:] == names[1:] and row[0].lstrip("\ufeff") == names[0]


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=separator), ROWS_EXAMINED))


def _is_plain(lines: list[str], separator: str) -> bool:
    """Quick, since every load asks: a header of names, over rows that are as long."""
    names, *rows = _rows(lines[:8], separator) or [[]]
    text = "".join(names)
    return (
        len(names) > 1
        and not (";" in text or "\t" in text or "|" in text)
        and all(name[:1].strip() and not name[0].isdigit() for name in names[1:])
        and all(name == name.strip() for name in names)
        and (bool(names[0]) or any(row[0] for row in rows if row))
        and all(len(row) == len(names) and filled(row) and not repeats(names, row) for row in rows)
    )


def _sniffed(lines: list[str]) -> str:
    """The separator under which the sniffer finds a table that starts nearest to the top."""
    bare = [it for it in _QUOTED.sub("x", "".join(lines)).splitlines() if it.strip(",;\t| ")]
    # Nothing but the separators matters to it, and it goes through each line 127 times.
    shapes = ["x" + re.sub(r"[^,;\t|]+", "x", line) for line in bare[:ROWS_EXAMINED]]
    # A comma between digits may be a decimal mark, and then another separator goes first.
    has_wordy_commas = any(re.search(r"(?<!\d),|,(?!\d)", line) for line in bare[1:])
    sniffer = csv.Sniffer()
    sniffer.preferred = [",", *SEPARATORS] if has_wordy_commas else [*SEPARATORS]
    in_first = [mark for mark in SEPARATORS if shapes and mark in shapes[0]]
    for start in range(max(1, len(shapes) - 1)):
        with suppress(csv.Error):
            sample = "\n".join(shapes[start : start + _ROWS_SNIFFED])
            found: str = sniffer.sniff(sample, "".join(SEPARATORS)).delimiter
            # Under a header of semicolons, rows of uneven length may agree only in their commas.
            has_other = any(mark in shapes[start] for mark in in_first)
            if found != "," or found in in_first or not has_other:
                return found
    counts = Counter(mark for shape in shapes[:1] for mark in shape if mark in SEPARATORS)
    return counts.most_common(1)[0][0] if counts else ","


def _is_separated(rows: list[list[str]], above: int, separator: str, given: Given) -> bool:
    """A single column of texts such as `a;b` looks much like a table under a title."""
    titles = [row for row in rows[:above] if row]
    if len(titles) != 1 or len(titles[0]) > 1 or not rows[above - 1] or given.has_header:
        return True
    if heads_values(rows, above) or "," in titles[0][0]:
        return True
    title, cells = titles[0][0].strip(), {cell for row in rows[above + 1 :] for cell in row}
    is_heading = title[:1].isupper() and all(it[1:] and it not in cells for it in rows[above])
    if " " not in title and not is_heading:
        return False
    raise DatasetError(
        f"'{given.location}' is either one column, or a table with {SEPARATORS[separator]} under "
        f'a title. For one column, add load_args: {{{given.wording.separator}: ","}}. For a '
        f"table, add load_args: {{{given.wording.skip}: {above}}}."
    )


def _check_one_column(rows: list[list[str]], given: Given) -> None:
    """pandas would make an index of the `1` in `1,5`, and leave 5 as the value."""
    names, *body = [row for row in rows if row] or [[]]
    if len(names) == 1 and not given.has_long_rows and not _has_row_labels(names, body, ""):
        for row in body:
            if len(filled(row)) > 1:
                raise DatasetError(
                    f"'{given.location}' has one column name, but a row with {len(row)} cells. "
                    f"If its commas are decimal marks, add load_args: {{{given.wording.separator}: "
                    f'";", {given.wording.decimal_comma}}}. If the first line is a title, add '
                    f"load_args: {{{given.wording.skip}: 1}}."
                )


def _has_row_labels(names: list[str], body: list[list[str]], last_line: str) -> bool:
    labels = [row[0] for row in body if len(row) == len(names) + 1]
    return (
        len(set(labels)) == len(body) > 0
        and any(row[-1].strip() for row in body)
        and (last_line.startswith('"') or not any(map(is_value, labels)))
    )
