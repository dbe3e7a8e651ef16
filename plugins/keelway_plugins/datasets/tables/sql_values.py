"""Makes an upsert's values those of the table's columns, so that one key has one spelling.

pandas binds each value by the frame's type. SQLite stores whatever it gets and compares the
spellings, so a date and its midnight would be two rows.
"""

# The libraries are extras and slow to import, so each is imported where it is used.
import re
from typing import Any

from keelway.errors import DatasetError

_NUMBERS = ("integer", "floating", "mixed-integer-float")
_MOMENTS = ("date", "datetime", "datetime64")
# How SQLAlchemy writes a day and a time in SQLite.
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}"


def fitted(values: Any, column: Any, connection: Any, *, is_key: bool) -> Any:
    """The series as the column holds it. Raises if the database would change its values."""
    from pandas.api.types import infer_dtype
    from sqlalchemy import Boolean, Date, DateTime, Float, Integer, Numeric, String

    present, kind = values.dropna(), column.type
    if present.empty:
        return values
    given = infer_dtype(present.astype(object) if values.dtype == "category" else present)
    if isinstance(kind, Integer | Numeric | Float) and given == "string":
        raise _unfit(column, "numbers", "text")
    if isinstance(kind, Boolean) and given in _NUMBERS and not present.isin([0, 1]).all():
        raise _unfit(column, "true and false", "other numbers")
    if isinstance(kind, String) and given in _NUMBERS:
        raise _unfit(column, "text", "numbers")
    if isinstance(kind, String) and is_key and given in _MOMENTS and given != "date":
        raise _unfit(column, "text", "times")
    if not (isinstance(kind, Date | DateTime) and given in (*_MOMENTS, "string")):
        return values
    is_day = isinstance(kind, Date)
    stored = _stored_text(column, connection) if is_key else None
    if stored is None or re.fullmatch(_DAY if is_day else _TIME, stored):
        return _as_moments(values, column, is_day=is_day)
    if given != "string":
        raise DatasetError(
            f"The key '{column.name}' of '{column.table.name}' is spelt as in '{stored}', so these "
            "rows would not match the table's. Give the key as text in that form."
        )
    return values


def _stored_text(column: Any, connection: Any) -> str | None:
    """One of the values that SQLite holds, which another program may have written."""
    from sqlalchemy import Text, cast, select

    if connection.dialect.name != "sqlite":
        return None
    first = select(cast(column, Text)).where(column.is_not(None)).limit(1)
    return connection.scalar(first)  # type: ignore[no-any-return]


def _as_moments(values: Any, column: Any, *, is_day: bool) -> Any:
    import pandas as pd

    has_zone = getattr(column.type, "timezone", False)
    if has_zone or (is_day and pd.api.types.infer_dtype(values) == "date"):
        return values
    try:
        # Without their zone, the two 01:30 of a night when the clocks go back would be one key.
        moments = pd.to_datetime(values, format="ISO8601", utc=not is_day).dt.tz_localize(None)
    except ValueError:
        raise _unfit(column, "dates", "values that are not of the form 2013-03-01") from None
    if is_day and (moments.dropna() != moments.dropna().dt.normalize()).any():
        raise _unfit(column, "days", "times of day")
    return moments.dt.date if is_day else moments


def _unfit(column: Any, held: str, given: str) -> DatasetError:
    return DatasetError(
        f"The column '{column.name}' of '{column.table.name}' holds {held}, and the data has "
        f"{given}. Convert the data, or change the column's type."
    )
