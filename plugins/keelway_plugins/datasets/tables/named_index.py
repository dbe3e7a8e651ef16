"""Keeps the labels that `groupby` and `set_index` have moved out of a frame's columns."""

from typing import Any

from keelway.errors import DatasetError, listed


def with_named_index(
    data: Any, place: str, *, is_read: bool, to_keep: str = "add save_args: {index: true}"
) -> tuple[Any, bool]:
    """The frame or series with only those levels of its index that hold data, and if any do.

    Raises:
        DatasetError: If some do and a node reads the data, since it would get a column more.
    """
    names = getattr(getattr(data, "index", None), "names", ())
    if all(name is None for name in names):
        return data, False
    columns = data.columns if hasattr(data, "columns") else [data.name]
    others = [number for number, name in enumerate(names) if name is None or name in columns]
    if len(others) == len(names):
        return data, False
    if is_read:
        named = [name for number, name in enumerate(names) if number not in others]
        raise DatasetError(
            f"The frame for {place} has {listed(named)} in its index, and a node reads this "
            f"entry. To save it as a column, {to_keep}. To drop it, add "
            "save_args: {index: false}."
        )
    return data.droplevel(others) if others else data, True
