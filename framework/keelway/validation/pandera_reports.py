"""Boils Pandera's report, which has a row for each bad value, down to a line for each check."""

from collections.abc import Mapping
from typing import Any

from keelway.errors import did_you_mean
from keelway.io.validators.errors import MOST_EXAMPLES, CheckFailure
from keelway.masking import MASK, is_secret_key

_MOST_CELLS_OF_A_ROW = 8
_ABOUT_A_COLUMN = {
    "COLUMN_NOT_IN_DATAFRAME": "is missing",
    "COLUMN_NOT_IN_SCHEMA": "is not in the schema",
    "COLUMN_NOT_ORDERED": "is out of order",
}
# What also goes wrong in a column whose type is wrong, and would only repeat that.
_FOLLOWS_FROM = {
    "WRONG_DATATYPE": {"DATATYPE_COERCION"},
    "CHECK_ERROR": {"DATATYPE_COERCION", "WRONG_DATATYPE"},
}


_ABOUT_THE_TABLE = {*_ABOUT_A_COLUMN, "CHECK_ERROR", "WRONG_DATATYPE"}


def failures_in(error: Any, data: Any) -> list[CheckFailure]:
    if not len(data if hasattr(data, "__len__") else "?") and any(
        _reason(fault) == "WRONG_DATATYPE" for fault in _faults(error)
    ):
        return [CheckFailure("The table has no rows, so its columns have no types")]
    failures = (_failure(fault, data) for fault in _faults(error))
    return list({str(failure): failure for failure in failures}.values())


def _faults(error: Any) -> list[Any]:
    faults = getattr(error, "schema_errors", [error])
    reasons: dict[str | None, set[str]] = {}
    for fault in faults:
        reasons.setdefault(_column(fault), set()).add(_reason(fault))
    return [
        it for it in faults if reasons[_column(it)].isdisjoint(_FOLLOWS_FROM.get(_reason(it), ()))
    ]


def faults_by_row(error: Any, frame: Any) -> dict[int, list[str]]:
    """By each failing row's place. What is wrong with the table as a whole is left out."""
    faults = [it for it in _faults(error) if _reason(it) not in _ABOUT_THE_TABLE]
    # The checks of a column that kept its wrong type have not seen its real values.
    untyped = {
        _column(it)
        for it in _faults(error)
        if _reason(it) in ("DATATYPE_COERCION", "WRONG_DATATYPE")
    }
    found: dict[int, list[str]] = {}
    for fault in faults:
        if _reason(fault) == "DATAFRAME_CHECK" and untyped and _column(fault) in {*untyped, None}:
            continue
        failure = _failure(fault, frame)
        reason = f"{failure.column}: {failure.message}" if failure.column else failure.message
        for place in _places(fault, frame):
            found.setdefault(place, []).append(reason)
    return found


def _places(fault: Any, frame: Any) -> list[int]:
    passed, cases = fault.check_output, fault.failure_cases
    if hasattr(frame, "collect_schema"):
        if not hasattr(passed, "collect_schema"):
            return []
        mask = passed.lazy().collect().get_column("check_output")
        return list((~mask).arg_true()) if len(mask) == len(frame) else []
    # The cases may be only the first few, and leave out missing values.
    is_mask = getattr(passed, "dtype", None) == "bool" and getattr(passed, "shape", ()) == (
        len(frame),
    )
    if is_mask and hasattr(passed, "index") and passed.index.equals(frame.index):
        return list((~passed).to_numpy().nonzero()[0].tolist())
    if "index" not in _names(cases):
        return []
    labels = frame.index
    # Pandera reports a row of an index with several levels as text.
    labels = labels.to_flat_index().map(str) if labels.nlevels > 1 else labels
    return list(labels.isin(cases["index"].dropna()).nonzero()[0].tolist())


def spark_failures(report: Mapping[str, Any]) -> list[CheckFailure]:
    """Spark's back end names the checks that failed, and keeps none of the values."""
    return [
        CheckFailure(str(fault["error"]), str(fault["check"]), fault["column"])
        for reasons in report.values()
        for faults in reasons.values()
        for fault in faults
    ]


def _reason(fault: Any) -> str:
    return str(getattr(fault.reason_code, "name", ""))


def _column(fault: Any) -> str | None:
    is_table = hasattr(fault.schema, "columns")
    name = getattr(fault, "column_name", None) or (None if is_table else fault.schema.name)
    # Older Panderas name a Polars column that cannot be coerced only in its failing values.
    cases = fault.failure_cases
    is_coercion = _reason(fault) == "DATATYPE_COERCION" and hasattr(cases, "collect_schema")
    if name is None and is_coercion and len(_names(cases)) == 1:
        [name] = _names(cases)
    return None if name is None else str(name)


def _failure(fault: Any, data: Any) -> CheckFailure:
    reason, cases, column = _reason(fault), fault.failure_cases, _column(fault)
    check = str(getattr(fault.check, "error", None) or getattr(fault.check, "name", fault.check))
    if reason in _ABOUT_A_COLUMN:
        message = _ABOUT_A_COLUMN[reason]
        if reason == "COLUMN_NOT_IN_DATAFRAME":
            unknown = [str(name) for name in _names(data) if name not in fault.schema.columns]
            message += f".{hint}" if (hint := did_you_mean(str(cases), unknown)) else ""
        return CheckFailure(message, check, str(cases))
    if reason == "CHECK_ERROR":
        return CheckFailure(f"{check} could not run: {str(cases).splitlines()[0]}", check, column)
    if reason == "DUPLICATES":
        count, examples = _rows(cases, _unique_key(fault.schema, _names(cases)))
        return CheckFailure("duplicate rows", check, column, count, examples)
    dtype = getattr(fault.schema, "dtype", None)
    message = {
        "DATATYPE_COERCION": f"cannot be read as {dtype or 'the type of its column'}",
        "WRONG_DATATYPE": f"is not {dtype}" + (f" but {cases}" if isinstance(cases, str) else ""),
        "SERIES_CONTAINS_NULLS": "has missing values",
        "SERIES_CONTAINS_DUPLICATES": "has duplicates",
    }.get(reason, f"fails {check}")
    if not _names(cases):
        return CheckFailure(message if reason else str(fault), check, column)
    count, examples = _rows(cases)
    if reason == "SERIES_CONTAINS_NULLS" or is_secret_key(column):
        examples = []
    return CheckFailure(message, check, column, count, examples)


def _names(frame: Any) -> list[Any]:
    if hasattr(frame, "collect_schema"):
        return list(frame.collect_schema())
    return list(getattr(frame, "columns", ()))


def _unique_key(schema: Any, present: list[Any]) -> list[str]:
    unique = schema.unique or []
    keys = [name for key in unique for name in ([key] if isinstance(key, str) else key)]
    return [name for name in dict.fromkeys(keys) if name in present]


def _rows(cases: Any, columns: list[str] | None = None) -> tuple[int, list[Any]]:
    """How many rows failed, and the first few different values or rows among them."""
    if hasattr(cases, "collect_schema"):
        frame = cases.lazy().collect()
        different = frame.select(columns or frame.columns).unique(maintain_order=True)
        rows = different.head(MOST_EXAMPLES).to_dicts()
        return len(frame), [_example(row) for row in rows]
    if "column" not in cases or cases["index"].isna().all():
        values = cases["failure_case"]
        return len(cases), values[~values.map(repr).duplicated()].head(MOST_EXAMPLES).tolist()
    # A check over several columns is reported cell by cell, one column after the other.
    row_numbers = cases.groupby("index", sort=False, dropna=False).ngroup()
    first = cases[row_numbers < MOST_EXAMPLES * 20]
    examples: dict[str, Any] = {}
    for _, cells in first.groupby(row_numbers):
        row = _example(dict(zip(cells["column"], cells["failure_case"].tolist(), strict=True)))
        examples.setdefault(repr(row), row)
    return int(row_numbers.nunique()), list(examples.values())[:MOST_EXAMPLES]


def _example(row: dict[Any, Any]) -> Any:
    cells = list(row.items())[:_MOST_CELLS_OF_A_ROW]
    shown = {name: MASK if is_secret_key(name) else value for name, value in cells}
    return shown if len(row) > 1 else next(iter(shown.values()))
