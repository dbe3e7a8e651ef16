"""Passes NumPy arrays through memory without a copy where nobody else could see a change.

Frames are isolated for free by copy-on-write. Arrays have nothing like it, so isolation would
otherwise cost two copies for each step of a pipeline.
"""

import sys
from collections.abc import Iterable
from typing import Any, cast

from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import copies_by_default, held_by, hold


def take(catalog: DataCatalog, names: Iterable[str]) -> dict[str, Any]:
    """The arrays among these inputs themselves, for the last node that reads them."""
    taken = {}
    if "numpy" in sys.modules:
        for name in names:
            memory = _plain_memory(catalog, name)
            if memory and _is_plain_array(held_by(memory)):
                taken[name] = held_by(memory)
                memory.release()
    return taken


def hand_over(catalog: DataCatalog, outputs: dict[str, Any]) -> None:
    """Move into memory, and out of `outputs`, each array that nothing else refers to."""
    if "numpy" in sys.modules:
        for name in [name for name in outputs if _is_plain_array(outputs[name])]:
            memory = _plain_memory(catalog, name)
            if memory and _references(outputs, name) == _ONLY_THE_DICT:
                hold(memory, outputs.pop(name))


def _plain_memory(catalog: DataCatalog, name: str) -> MemoryDataset | None:
    """A catalog with a `load` or `save` of its own, and a validator, must see every value."""
    cls, dataset = type(catalog), catalog[name]
    is_watched = cls.load is not DataCatalog.load or cls.save is not DataCatalog.save
    if is_watched or name in catalog.validation.specs or not copies_by_default(dataset):
        return None
    return cast(MemoryDataset, dataset)


def _is_plain_array(data: Any) -> bool:
    """One that owns its memory. A view of it refers to it, and so shows in its count."""
    return (
        type(data) is sys.modules["numpy"].ndarray
        and data.flags.owndata
        and data.flags.writeable
        and not data.dtype.hasobject
    )


def _references(holder: dict[str, Any], key: str) -> int:
    """Only the count shows that a node kept no reference. It spares two copies of each array."""
    return sys.getrefcount(holder[key])


_ONLY_THE_DICT = _references({"": object()}, "")
