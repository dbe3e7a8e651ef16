"""What history notes of data that a node loads or saves, where finding it out costs nothing."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from keelway.errors import DatasetError
from keelway.io.traits import Traits
from keelway.masking import mask, mask_values

# Other objects may compute to tell their length, as a lazy table does.
_KNOW_THEIR_SHAPE = ("pandas", "geopandas", "polars", "pyarrow", "numpy")
# More than this is data, such as a total for each customer, and no longer a run's metrics.
_MOST_NUMBERS = 50


def measure(traits: Traits, data: Any, *, saved: bool) -> dict[str, Any]:
    """Some of `version`, `bytes`, `rows` and `numbers`. Call it just after the load or save."""
    found: dict[str, Any] = {"rows": _rows(data)}
    with suppress(DatasetError, OSError):
        if dataset := traits.versioned:
            resolve = dataset.resolve_save_version if saved else dataset.resolve_load_version
            found["version"] = resolve()
        # The size of a file that grows is not what this save has written.
        if not (saved and traits.appends):
            found["bytes"] = _bytes(traits, found.get("version"))
    if saved and (type(data) is not dict or len(data) <= _MOST_NUMBERS):
        numbers = dict(_numbers(data, "", 3))
        found["numbers"] = numbers if 0 < len(numbers) <= _MOST_NUMBERS else None
    return {name: it for name, it in found.items() if it is not None}


def _rows(data: Any) -> int | None:
    if type(data) is list:
        return len(data)
    if type(data).__module__.partition(".")[0] in _KNOW_THEIR_SHAPE:
        shape = getattr(data, "shape", None)
        return int(shape[0]) if isinstance(shape, tuple) and shape else None
    return None


def _bytes(traits: Traits, version: str | None) -> int | None:
    locations = traits.locations() or ()
    if len(locations) != 1 or not traits.is_files:
        return None
    if "://" in locations[0]:
        return traits.seen_bytes
    status = os.stat(traits.version_path(version) if version else locations[0])
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _numbers(data: Any, name: str, depth: int) -> Iterator[tuple[str, float]]:
    if type(data).__module__ == "numpy" and getattr(data, "shape", None) == ():
        data = data.item()
    if type(data) is dict and depth and len(data) <= _MOST_NUMBERS:
        for key, item in data.items():
            if type(key) is str and mask_values({key: 0}) == {key: 0}:
                yield from _numbers(item, f"{name}.{mask(key)}", depth - 1)
    elif type(data) in (int, float) and abs(data) < 1e100 and mask(str(data)) == str(data):
        yield name, data
