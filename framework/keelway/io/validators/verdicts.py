"""Tells a validator's verdict from data that it hands on. A verdict never becomes the data."""

from collections.abc import Coroutine, Iterator, Mapping
from typing import Any

from keelway.io.validators.errors import MOST_EXAMPLES, CheckFailure, DataValidationError

_COLLECTIONS = (list, tuple, set, frozenset)


def data_after(result: Any, data: Any) -> Any:
    """The data to go on with, given what the validator returned for it.

    Raises:
        DataValidationError: The result is False, a mask with a False in it, or complaints.
    """
    if result is None or result is data:
        return data
    if isinstance(result, Iterator) and not isinstance(data, Iterator):
        result = list(result)
    if isinstance(result, Coroutine):
        result.close()
        raise DataValidationError("the validator is 'async', so it has not run. Remove 'async'.")
    if isinstance(result, Exception):
        raise result
    # Great Expectations and others answer with a report.
    if type(result) is not type(data) and _is_boolean(getattr(result, "success", None)):
        result = result.success
    if _is_boolean(result) and not _is_boolean(data):
        if not result:
            raise DataValidationError("the validator returned False.")
    elif (rows := _verdicts(result)) is not None and not _is_data_like(result, data):
        _refuse_rows(rows)
    elif _is_frame(data) and _is_table_of_complaints(result, data):
        _complain(_listed(result, data))
    elif _is_frame(data) and _is_frame(result) and len(data) and not len(result):
        raise DataValidationError(
            "the validator returned none of the rows, which would replace the data. If it returns "
            "the rows that fail, return a mask of those that pass instead."
        )
    elif _is_pair(result) and not _is_pair(data):
        _complain([] if result[0] else [result[1]])
    elif _is_complaint(result, data):
        _complain(result)
    else:
        return result
    return data


def _is_boolean(value: Any) -> bool:
    # NumPy's, which `(frame.x > 0).all()` gives, is no subclass of Python's.
    return type(value).__name__ in ("bool", "bool_")


def _is_pair(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and _is_boolean(value[0])


def _is_frame(value: Any) -> bool:
    """Of pandas or Polars, and in memory."""
    return type(value).__name__ == "DataFrame" and _library(value) in ("pandas", "polars")


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _is_table_of_complaints(result: Any, frame: Any) -> bool:
    if _is_frame(result):
        return len(result) != len(frame) and set(result.columns).isdisjoint(frame.columns)
    is_array = _library(result) in ("numpy", "pandas", "polars")
    return is_array and len(getattr(result, "shape", ())) == 1


def _listed(complaints: Any, frame: Any) -> Any:
    """A count for each column, as `frame.isna().sum()` gives, is a dict. All else is a list."""
    if _is_frame(complaints):
        return complaints.to_numpy().tolist()
    labels = list(complaints.index) if hasattr(complaints, "iloc") else []
    is_by_column = bool(labels) and set(labels) <= set(frame.columns)
    return complaints.to_dict() if is_by_column else list(complaints)


def _is_data_like(mask: Any, data: Any) -> bool:
    """Data that is all booleans comes back from a schema looking like a mask."""
    return type(mask) is type(data) and _verdicts(data) is not None


def _verdicts(value: Any) -> list[tuple[Any, bool]] | None:
    """Each row's label and whether it passed, if the value holds nothing but booleans."""
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        if not (value and all(map(_is_boolean, items))):
            return None
        return list(value.items() if isinstance(value, Mapping) else enumerate(value))
    library = _library(value)
    if library not in ("numpy", "pandas", "polars") or not getattr(value, "shape", None):
        return None
    types = [value.dtype] if library == "numpy" or len(value.shape) == 1 else list(value.dtypes)
    if not (types and all(str(it).lower().startswith("bool") for it in types)):
        return None
    labels = value.index if library == "pandas" else range(len(value))
    # A comparison with a missing value is missing, which is no pass.
    if library != "numpy":
        value = (value.fillna(False) if library == "pandas" else value.fill_null(False)).to_numpy()
    passed = value.astype(bool).all(axis=tuple(range(1, value.ndim)))
    return [] if passed.all() else list(zip(labels, passed.tolist(), strict=True))


def _refuse_rows(rows: list[tuple[Any, bool]]) -> None:
    if failed := [label for label, passed in rows if not passed]:
        examples = failed[:MOST_EXAMPLES]
        raise DataValidationError(
            f"the validator returned False for {len(failed):,} of {len(rows):,} rows.",
            failures=[CheckFailure("The rows that failed", None, None, len(failed), examples)],
        )


def _is_complaint(result: Any, data: Any) -> bool:
    """Whether the result is text, a count or a collection that is not made from the data."""
    if isinstance(result, str):
        return not isinstance(data, str | bytes)
    if type(result).__name__.startswith("int"):
        return hasattr(data, "__len__") and not isinstance(data, str | bytes)
    if isinstance(result, Mapping):
        if isinstance(data, Mapping):
            return bool(data) and not result.keys() & data.keys()
        return hasattr(data, "shape") or isinstance(data, _COLLECTIONS) or not result
    if not isinstance(result, _COLLECTIONS):
        return False
    if not result:
        return True
    first = next(iter(result))
    if not isinstance(data, _COLLECTIONS):
        # The rows of a frame as records, or as models, are data.
        fields = first if isinstance(first, Mapping) else getattr(first, "__dict__", None)
        return not (fields and set(fields) == set(getattr(data, "columns", ())))
    like = next(iter(data), None)
    if isinstance(first, str | Exception):
        if not isinstance(like, str):
            return True
        # Texts that were cleaned are as many as before, or are among those from before.
        cleaned = {str(item).strip().lower() for item in data}
        return len(result) != len(data) and str(first).strip().lower() not in cleaned
    return isinstance(first, Mapping) and isinstance(like, Mapping) and _is_complaint(first, like)


def _complain(complaints: Any) -> None:
    if isinstance(complaints, Mapping):
        failures = [CheckFailure(str(it), column=str(key)) for key, it in complaints.items() if it]
    elif isinstance(complaints, _COLLECTIONS):
        failures = [CheckFailure(str(complaint)) for complaint in complaints]
    else:
        failures = [CheckFailure(str(complaints))] if complaints else []
    if failures:
        raise DataValidationError(
            "the validator returned complaints, and not the data.", failures=failures
        )
