"""Has pandas read a file with the column types of its contract, and every digit of an integer."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from keelway_plugins.datasets.tables.column_types import ColumnType, ColumnTypes
from keelway_plugins.datasets.tables.header import MISSING
from keelway_plugins.datasets.tables.long_integers import LARGEST_EXACT_FLOAT, maybe_rounded

Arguments = dict[str, Any]
_READ_ROWS = ("nrows", "chunksize", "iterator", "skipfooter")


def read_typed(read: Callable[..., Any], arguments: Arguments, contract: ColumnTypes) -> Any:
    """`read(**arguments)`, for `read_csv` or `read_excel`. What the arguments settle stays so."""
    given = arguments.get("dtype") or {}
    if not isinstance(given, Mapping) or arguments.get("engine") == "pyarrow":
        return read(**arguments)
    if not contract:
        return _read_exactly(read, arguments, {})
    for_names = {key: it for key, it in arguments.items() if key not in _READ_ROWS}
    head = read(**for_names, nrows=0)
    names = [*head.columns, *(name for name in head.index.names if name is not None)]
    dates = arguments.get("parse_dates")
    settled = {*given, *(arguments.get("converters") or ()), *_as_list(dates)}
    types = contract.of(name for n, name in enumerate(names) if not settled & {n, name})
    texts = {name: _text_type(it) for name, it in types.items() if it.kind == "text"}
    integers = {name: _masked(it) for name, it in types.items() if _is_gapped_integer(it)}
    if texts and not arguments.keys() & {"keep_default_na", "na_filter"}:
        arguments = arguments | _missing_values(names, texts, arguments.get("na_values"))
    try:
        frame = _read_exactly(read, arguments | {"dtype": {**texts, **integers, **given}}, types)
    except (TypeError, ValueError, OverflowError):
        if not integers:
            raise
        # The contract's report names the cells that are no integers, and pandas' error does not.
        frame = _read_exactly(read, arguments | {"dtype": {**texts, **given}}, types)
    return with_number_types(frame, types)


def _read_exactly(
    read: Callable[..., Any], arguments: Arguments, types: Mapping[Any, ColumnType]
) -> Any:
    frame, given = read(**arguments), arguments.get("dtype") or {}
    settled = {*given, *(arguments.get("converters") or ())}
    settled |= {name for name, it in types.items() if it.kind != "integer"}
    if not (rounded := maybe_rounded(frame, settled)):
        return frame
    written = read(**arguments | {"dtype": {**given, **dict.fromkeys(rounded, "string")}})
    for name in rounded:
        # This fails on a point or an exponent, and so a column of real floats stays.
        with suppress(ValueError, OverflowError, TypeError):
            cells = written[name].to_numpy(object, na_value=None)
            frame[name] = _integers([None if it is None else int(it) for it in cells])
    return frame


def _integers(values: list[int | None]) -> Any:
    import pandas as pd

    return pd.array(values, "UInt64" if max(it or 0 for it in values) >= 2**63 else "Int64")


def with_number_types(frame: Any, types: Mapping[Any, ColumnType]) -> Any:
    """Gives columns of numbers the contract's type, where that changes no value."""
    columns: Any = getattr(frame, "columns", ())
    for name in (name for name in types if name in columns and columns.is_unique):
        column, wanted = frame[name], types[name]
        if wanted.kind == "text" or column.dtype.kind not in "iuf" or column.dtype == wanted.dtype:
            continue
        if column.dtype.kind == "f" and (column.abs() >= LARGEST_EXACT_FLOAT).any():
            continue
        with suppress(TypeError, ValueError):
            changed = column.astype(wanted.dtype)
            if ((changed == column) | column.isna()).all():
                frame[name] = changed
    return frame


def _is_gapped_integer(column: ColumnType) -> bool:
    return column.kind == "integer" and (column.nullable or _is_extension(column.dtype))


def _is_extension(dtype: Any) -> bool:
    return type(dtype).__module__.startswith("pandas")


def _masked(column: ColumnType) -> str:
    return "UInt64" if str(column.dtype).lower().startswith("u") else "Int64"


def _text_type(column: ColumnType) -> Any:
    return column.dtype if _is_extension(column.dtype) else str


def _missing_values(names: list[Any], texts: Mapping[Any, Any], given: Any) -> Arguments:
    """In text, `NA` is Namibia. Only an empty cell is missing there."""

    def own(number: int, name: Any) -> Iterable[Any]:
        is_by_column = isinstance(given, Mapping)
        return _as_list(given.get(name, given.get(number)) if is_by_column else given)

    values = {
        name: [*([""] if name in texts else MISSING), *own(number, name)]
        for number, name in enumerate(names)
    }
    return {"keep_default_na": False, "na_values": values}


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set):
        return [it for it in value if not isinstance(it, list)]
    return [] if value is None or isinstance(value, bool | dict) else [value]
