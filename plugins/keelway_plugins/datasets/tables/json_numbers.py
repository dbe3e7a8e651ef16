"""Writes a frame as JSON with every digit of its numbers. pandas keeps ten decimal places."""

# The libraries are extras and slow to import, so each is imported where it is used.
import math
import os
import re
from typing import Any

_PLACES = 10


def exact_json(data: Any, arguments: dict[str, Any]) -> str | None:
    """What `data.to_json(**arguments)` should give, or None if that loses nothing.

    A number that would lose digits passes through pandas as marked text.
    """
    mark = os.urandom(8).hex()
    is_series = not hasattr(data, "columns")
    columns = [data] if is_series else [column for _, column in data.items()]
    changed = {
        number: marked
        for number, column in enumerate(columns)
        if (marked := _marked_column(column, mark)) is not None
    }
    if not changed:
        return None
    stand_in = changed[0] if is_series else data.copy(deep=False)
    for number, column in () if is_series else changed.items():
        stand_in.isetitem(number, column.to_numpy())
    text: str = stand_in.to_json(**arguments)
    if arguments.get("orient") == "table":
        # The schema must still say that these columns hold numbers.
        rows = re.compile(r'\},\s*"data":\s*\[')
        schema = rows.split(data.head(1).to_json(**arguments), 1)[0]
        text = schema + text[len(rows.split(text, 1)[0]) :]
    return re.sub(f'"{mark}([^"]+)"', r"\1", text)


def _marked_column(column: Any, mark: str) -> Any:
    import numpy as np
    import pandas as pd

    if column.dtype.kind == "f":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        numbers = numbers[np.isfinite(numbers)]
        if (abs(numbers) < 1e15).all() and (numbers.round(_PLACES) == numbers).all():
            return None
    elif column.dtype != object:
        return None
    values = (_marked(value, mark) for value in column.tolist())
    marked = np.fromiter(values, dtype=object, count=len(column))
    return pd.Series(marked, index=column.index, name=column.name, dtype=object)


def _marked(value: Any, mark: str) -> Any:
    if isinstance(value, float):
        return f"{mark}{float(value)!r}" if math.isfinite(value) else value
    if isinstance(value, dict):
        return {key: _marked(item, mark) for key, item in value.items()}
    if type(value).__name__ == "ndarray" and value.dtype.kind == "f":
        value = value.tolist()
    return [_marked(item, mark) for item in value] if isinstance(value, list | tuple) else value
