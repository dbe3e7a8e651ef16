"""Parts a table's failing rows from the rest. A table is a pandas or Polars frame, or a list."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from keelway.io.validators.errors import DataValidationError

REASONS, PARTITION = "_reasons", "_partition"


class Split(NamedTuple):
    """`fault` is what is still wrong with the good rows, and so with the table as a whole."""

    good: Any
    bad: Any
    fault: DataValidationError | None
    # What the validator said of the table as it came.
    report: DataValidationError | None


def _library(table: Any) -> str | None:
    for name, kinds in (("pandas", ["DataFrame"]), ("polars", ["DataFrame", "LazyFrame"])):
        if name in sys.modules and any(
            isinstance(table, getattr(sys.modules[name], kind)) for kind in kinds
        ):
            return name
    return None


def is_table(data: Any) -> bool:
    return isinstance(data, list) or _library(data) is not None


def count(data: Any) -> int:
    """Its rows, where telling them computes nothing."""
    return len(data) if is_table(data) and hasattr(data, "__len__") else 0


def split(validator: Any, check: Callable[[Any], Any], table: Any) -> Split:
    """Checks what is left again and again, since a value of the wrong type hides other faults."""
    if _library(table) == "polars" and hasattr(table, "collect"):
        found = split(validator, check, table.collect())
        return found._replace(good=found.good.lazy())
    reasons: dict[int, list[str]] = {}
    kept: Sequence[int] = range(len(table))
    rest, fault, report = table, None, None
    if hasattr(validator, "hidden_faults") and (reasons := validator.hidden_faults(table)):
        kept = [row for row in kept if row not in reasons]
        rest = _rows_at(table, kept)
    while True:
        try:
            rest = check(rest)
            break
        except DataValidationError as error:
            report = report or error
            if not (faults := validator.row_faults(rest)):
                fault = error
                break
        reasons |= {kept[place]: it for place, it in faults.items()}
        kept = [row for row in kept if row not in reasons]
        rest = _rows_at(table, kept)
    failed = sorted(reasons)
    texts = ["; ".join(dict.fromkeys(reasons[row])) for row in failed]
    bad = _rows_at(table, failed)
    if failed and _library(table) and hasattr(validator, "retyped"):
        rest = validator.retyped(rest, bad)
    return Split(rest, _with_column(bad, REASONS, texts), fault, report)


def _rows_at(table: Any, places: Sequence[int]) -> Any:
    if isinstance(table, list):
        return [table[place] for place in places]
    if _library(table) == "polars":
        return table[places] if places else table.clear()
    # Row numbers with gaps would be saved as a column of their own.
    is_numbered = type(table.index).__name__ == "RangeIndex" and table.index.name is None
    return table.iloc[places].reset_index(drop=True) if is_numbered else table.iloc[places]


def _with_column(table: Any, name: str, texts: list[str]) -> Any:
    if isinstance(table, list):
        records = (it if isinstance(it, Mapping) else {"value": it} for it in table)
        return [{**record, name: text} for record, text in zip(records, texts, strict=True)]
    if _library(table) == "polars":
        return table.with_columns(sys.modules["polars"].Series(name, texts, dtype=str))
    return table.assign(**{name: sys.modules["pandas"].array(texts, dtype="string")})


def labelled(table: Any, partition: str) -> Any:
    return _with_column(table, PARTITION, [partition] * len(table))


def joined(tables: Collection[Any], saver: type) -> Any:
    """One table. With none to go by, an empty one of the kind that the dataset `saver` takes."""
    tables = [it for it in tables if len(it)] or list(tables)[:1]
    if not tables:
        module = saver.__module__
        library = "polars" if "polars" in module else "pandas"
        takes_frames = any(word in module for word in ("polars", "pandas", "sql", "delta"))
        return import_module(library).DataFrame({REASONS: []}) if takes_frames else []
    if isinstance(tables[0], list):
        return [record for table in tables for record in table]
    if _library(tables[0]) == "polars":
        return sys.modules["polars"].concat(tables, how="diagonal_relaxed")
    pandas = sys.modules["pandas"]
    frame = pandas.concat(tables, ignore_index=not any(tables[0].index.names))
    # Parquet and databases refuse a column of numbers with a text among them, as bad rows have.
    for name, column in list(frame.items()):
        if column.dtype == object and len(set(map(type, column.dropna()))) > 1:
            frame[name] = column.map(str, na_action="ignore")
    return frame
