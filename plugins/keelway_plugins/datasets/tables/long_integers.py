"""A missing value makes pandas hold a column of integers as floats, which round a long id."""

from collections.abc import Callable, Collection
from typing import Any

LARGEST_EXACT_FLOAT = 2**53


def maybe_rounded(frame: Any, settled: Collection[Any] = ()) -> list[Any]:
    """The columns that may have lost digits so. `settled` has names or places to leave alone."""
    if not hasattr(frame, "columns"):
        return []
    import numpy as np

    found = [
        frame.columns[place]
        for place, dtype in enumerate(frame.dtypes.tolist())
        if dtype.type is np.float64
        and isinstance(dtype, np.dtype)
        and place not in settled
        and _is_long_with_gaps(frame.iloc[:, place].to_numpy())
    ]
    return [name for name in found if name not in settled and frame.columns.is_unique]


def with_exact_integers(frame: Any, read_nullable: Callable[[], Any]) -> Any:
    """`read_nullable` gives the same rows again, with integers that may be missing."""
    if names := maybe_rounded(frame):
        exact = read_nullable()
        for name in (it for it in names if exact[it].dtype.kind in "iu"):
            frame[name] = exact[name].array
    return frame


def _is_long_with_gaps(values: Any) -> bool:
    import numpy as np

    # A plain maximum is the quickest test for a gap, since it is then NaN.
    if not np.isnan(values.max(initial=0)):
        return False
    largest, least = (it.reduce(values, initial=0) for it in (np.fmax, np.fmin))
    return bool(max(largest, -least) >= LARGEST_EXACT_FLOAT)
