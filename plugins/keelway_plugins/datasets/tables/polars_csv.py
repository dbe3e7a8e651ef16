"""Has Polars read a CSV file as its entry and its contract describe it."""

# The libraries are extras and slow to import, so each is imported where it is used.
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any

from keelway_plugins.datasets.tables.column_types import ColumnTypes
from keelway_plugins.datasets.tables.csv_cleaning import SavedCSV
from keelway_plugins.datasets.tables.csv_layout import Given, Wording
from keelway_plugins.datasets.tables.header import names_in
from keelway_plugins.datasets.tables.stray_rows import Advice

_WORDING = Wording(
    separator="separator",
    skip="skip_lines",
    decimal_comma="decimal_comma: true",
    decimal_point="decimal_comma: false",
    long_rows="{truncate_ragged_lines: true} to drop the surplus, or {skip_lines: N} for a title",
    stray_rows=Advice(
        keep="skip_lines: {above}",
        skip_second="skip_lines: {above}, skip_rows_after_header: 1",
        skip_last=None,
    ),
)
_OWN_SYNTAX = frozenset({"comment_prefix", "eol_char", "quote_char"})
_HEADER = frozenset({"has_header", "skip_lines", "skip_rows", "skip_rows_after_header"})
_OWN_TYPES = frozenset({"infer_schema", "new_columns", "schema"})


def saved_csv(
    file: IO[bytes],
    location: str,
    arguments: Mapping[str, Any],
    contract: ColumnTypes,
    compression: str | None,
) -> SavedCSV | None:
    """The file, ready to be examined, or None if the arguments leave nothing to find."""
    if arguments.keys() & _OWN_SYNTAX:
        return None
    missing, overrides = arguments.get("null_values"), arguments.get("schema_overrides")
    texts = overrides.items() if isinstance(overrides, Mapping) else ()
    given = Given(
        location,
        _WORDING,
        separator=arguments.get("separator"),
        has_header=bool(arguments.keys() & _HEADER),
        has_long_rows="truncate_ragged_lines" in arguments,
        has_numbers=arguments.get("infer_schema") is False,
        decimal={True: ",", False: ".", None: None}[arguments.get("decimal_comma")],
        text_columns={*contract.text_columns(), *(n for n, it in texts if str(it) == "String")},
        missing=missing if isinstance(missing, list) else [str(missing or "")],
        names={*names_in(arguments), *contract.named},
        has_end=arguments.get("n_rows") is not None,
        needs_line_feeds=True,
    )
    encoding, is_lossy, _ = arguments.get("encoding", "utf8").partition("-lossy")
    return SavedCSV(file, given, encoding, "replace" if is_lossy else "strict", compression)


def has_spare_rows(frame: Any) -> bool:
    """Whether a frame has a row without any value, or one that may repeat the header."""
    import polars as pl

    is_text = frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes)
    if is_text and (frame[:, 1] == frame.columns[1]).any():
        return True
    # Each column knows its count, so most frames are settled without a look at their rows.
    if not frame.width or not all(column.null_count() for column in frame):
        return False
    return bool(frame.select(pl.all_horizontal(pl.all().is_null()).any()).item())


def read_typed(
    read: Callable[..., Any], source: str | bytes, arguments: dict[str, Any], contract: ColumnTypes
) -> Any:
    """`read(source, **arguments)`, with the contract's types for the columns that have none."""
    import polars as pl

    given = arguments.get("schema_overrides") or {}
    if not contract or arguments.keys() & _OWN_TYPES or not isinstance(given, Mapping):
        return read(source, **arguments)
    names = read(source, **arguments | {"n_rows": 0}).collect_schema()
    types = contract.of(name for name in names if name not in given)
    # A scan fails only when the node collects it, too late to try again with other types.
    texts = {name: it.dtype for name, it in types.items() if it.kind == "text"}
    is_lazy = read is pl.scan_csv
    wide = {n: it.dtype for n, it in types.items() if it.kind == "float" and names[n].is_numeric()}
    every = texts | wide if is_lazy else {name: it.dtype for name, it in types.items()}
    with suppress(pl.exceptions.ComputeError):
        return read(source, **arguments | {"schema_overrides": {**every, **given}})
    # The contract's report names the cells that are no numbers. And `2013.0` is a whole number.
    frame = read(source, **arguments | {"schema_overrides": {**texts, **given}})
    for name in every.keys() - texts.keys():
        column = frame[name]
        if column.dtype.is_numeric() and (column.abs().max() or 0) < 2**53:
            changed = column.cast(every[name], strict=False)
            if changed.eq_missing(column).all():
                frame = frame.with_columns(changed)
    return frame
