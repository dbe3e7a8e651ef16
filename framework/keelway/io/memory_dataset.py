"""Data that lives only as long as the process, and that no reader can change for another."""

import sys
from copy import deepcopy
from typing import Any

from keelway.errors import DatasetError
from keelway.io.dataset import AbstractDataset

_EMPTY: Any = type("Empty", (), {"__reduce__": lambda self: "_EMPTY", "__module__": __name__})()
_IMMUTABLE = frozenset({int, float, complex, bool, str, bytes, type(None), range})
_COPY_MODES = ("deepcopy", "copy", "assign")


class MemoryDataset(AbstractDataset[Any, Any]):
    """Data that lives only as long as the process, and that no reader can change for another.

    Args:
        data: What it holds at first.
        copy_mode: "deepcopy", "copy" or "assign". By default, the cheapest that isolates.
        metadata: Anything. Keelway only keeps it.
    """

    _EPHEMERAL = True

    def __init__(
        self,
        data: Any = _EMPTY,
        copy_mode: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        if copy_mode is not None and copy_mode not in _COPY_MODES:
            raise DatasetError(f"copy_mode is one of {', '.join(_COPY_MODES)}, not {copy_mode!r}.")
        self._copy_mode = copy_mode
        self.metadata = metadata
        self._data = data if data is _EMPTY else isolated(data, copy_mode)

    def load(self) -> Any:
        """A copy of the data.

        Raises:
            DatasetError: Nothing has been saved.
        """
        if self._data is _EMPTY:
            raise DatasetError(
                "Nothing is in memory under this name. Run the node that produces it too, or give "
                "it a catalog entry so that it is kept between runs."
            )
        return isolated(self._data, self._copy_mode)

    def save(self, data: Any) -> None:
        """Hold a copy of the data, in place of what was there."""
        self._data = isolated(data, self._copy_mode)

    def _exists(self) -> bool:
        return self._data is not _EMPTY

    def _release(self) -> None:
        self._data = _EMPTY

    def _locations(self) -> list[str]:
        return []

    def _init_config(self) -> dict[str, Any]:
        settings = {"copy_mode": self._copy_mode, "metadata": self.metadata}
        return {"type": "MemoryDataset"} | {key: item for key, item in settings.items() if item}

    def _describe(self) -> dict[str, Any]:
        return {"data": None if self._data is _EMPTY else f"<{type(self._data).__name__}>"}


def isolated(data: Any, copy_mode: str | None = None) -> Any:
    """`data`, in a form whose changes do not reach the original."""
    kind = type(data)
    if copy_mode == "assign" or (copy_mode is None and kind in _IMMUTABLE):
        return data
    if copy_mode is not None:
        return data.copy() if copy_mode == "copy" else _deep_copy(data)
    # A library that was never imported cannot have made this value.
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return data.copy(deep=not _copies_on_write(pandas))
    if numpy and isinstance(data, numpy.ndarray) and not data.dtype.hasobject:
        return data.copy(order="K")
    library = kind.__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "clone"):
        return data.clone()
    # Spark, Dask and Ibis frames are immutable plans, tied to a connection that cannot be copied.
    if kind.__name__ == "DataFrame" or library == "ibis":
        return data
    return _deep_copy(data)


def _deep_copy(data: Any) -> Any:
    try:
        return deepcopy(data)
    except Exception as error:  # Copying runs the value's own code, which may raise anything.
        raise DatasetError(
            f"A {type(data).__name__} cannot be copied ({error}), and each node gets its own copy "
            "of data in memory. To share the one object, give it the catalog entry "
            "'{type: MemoryDataset, copy_mode: assign}'."
        ) from error


def _copies_on_write(pandas: Any) -> bool:
    major = int(pandas.__version__.partition(".")[0])
    return major >= 3 or (major == 2 and pandas.options.mode.copy_on_write is True)
