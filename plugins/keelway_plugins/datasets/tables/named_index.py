"""Keeps the labels that `groupby`, `set_index` or `describe` have put in a frame's index."""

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
        is_kept = len(names) == 1 and _has_labels(data)
        if is_kept and is_read:
            raise _column_more(place, f"labels such as '{data.index[0]}'", to_keep)
        return data, is_kept
    columns = data.columns if hasattr(data, "columns") else [data.name]
    others = [number for number, name in enumerate(names) if name is None or name in columns]
    if len(others) == len(names):
        return data, False
    if is_read:
        named = [name for number, name in enumerate(names) if number not in others]
        raise _column_more(place, listed(named), to_keep)
    return data.droplevel(others) if others else data, True


def _has_labels(data: Any) -> bool:
    """Whether words or dates in an index without a name are all that tells the rows apart."""
    index = data.index
    if len(index) < 2 or index.inferred_type not in ("string", "datetime64", "date", "period"):
        return False
    columns = [column for _, column in data.items()] if hasattr(data, "columns") else [data]
    return not any(it.dtype.kind in "OM" and it.tolist() == index.tolist() for it in columns)


def _column_more(place: str, labels: str, to_keep: str) -> DatasetError:
    return DatasetError(
        f"The frame for {place} has {labels} in its index, and a node reads this entry. To save "
        f"it as a column, {to_keep}. To drop it, add save_args: {{index: false}}."
    )
