"""The catalog as one key of a node with `each` sees it."""

import inspect
from functools import partial
from typing import Any, NamedTuple

from keelway.errors import DatasetError
from keelway.io import DataCatalog, MemoryDataset
from keelway.io.memory_dataset import isolated
from keelway.io.traits import Dataset, Traits, held_by, is_stored
from keelway.pipeline import Node
from keelway.runner.control import Data


class Stored(NamedTuple):
    """A part that lies in a partitioned dataset: at this path or, with None, at the usual one."""

    path: str | None


class Checked(NamedTuple):
    """A part of a mapping that was loaded whole, and has passed its validator then."""

    data: Any


class KeyCatalog:
    """The node's `each` inputs and its outputs are that key's part. Other inputs are whole.

    `parts` has, by name, a `Stored`, a `Checked` or the data that an earlier node made for the
    key. The outputs that stay in memory are put there.
    """

    def __init__(self, catalog: DataCatalog, node: Node, key: str, parts: Data) -> None:
        self._catalog, self._node, self._key, self._parts = catalog, node, key, parts
        self._datasets: dict[str, Dataset] = {}

    def __getitem__(self, name: str) -> Dataset:
        if name not in self._datasets:
            whole = self._catalog[name]
            if isinstance(part := self._parts.get(name), Stored):
                self._datasets[name] = Traits(whole).partition(self._key, part.path)
            elif name in self._node.output_names:
                self._datasets[name] = MemoryDataset(copy_mode=Traits(whole).copy_mode)
            else:
                self._datasets[name] = whole
        return self._datasets[name]

    def load(self, name: str) -> Any:
        if name not in self._node.each:
            return self._catalog.load(name)
        part, copy_mode = self._parts[name], Traits(self._catalog[name]).copy_mode
        if isinstance(part, Checked):
            return part.data() if is_lazy(part.data) else isolated(part.data, copy_mode)
        is_file = isinstance(part, Stored)
        data = partial(self._load_file, name) if is_file else isolated(part, copy_mode)
        # A validator gets what a whole load or save would give it, with this one key.
        checked = self._catalog.validation.on_load(name, {self._key: data}, self._catalog)
        data = self._own_part(name, checked)
        return data() if is_file and is_lazy(data) else data

    def _load_file(self, name: str) -> Any:
        self._catalog.check_locations(name, write=False)
        try:
            return self[name].load()
        except DatasetError as error:
            raise self._named(error, name) from error.__cause__

    def save(self, name: str, data: Any) -> None:
        self._catalog.check_locations(name, write=True)
        if data is not None:
            data = data() if is_lazy(data) and is_stored(self[name]) else data
            checked = self._catalog.validation.on_save(name, {self._key: data}, self._catalog)
            data = self._own_part(name, checked)
        try:
            (dataset := self[name]).save(data)
        except DatasetError as error:
            raise self._named(error, name) from error.__cause__
        if isinstance(dataset, MemoryDataset):
            self._parts[name] = held_by(dataset)

    def _own_part(self, name: str, checked: Any) -> Any:
        if self._key not in checked:
            raise DatasetError(f"The validator of '{name}' has left the key '{self._key}' out.")
        return checked[self._key]

    def _named(self, error: DatasetError, name: str) -> DatasetError:
        error.args = (f"Dataset '{name}', key '{self._key}': {error}",)
        return error


def is_lazy(part: Any) -> bool:
    """Whether it is a function that gives the data. A model that can be called is data."""
    return inspect.isroutine(part) or isinstance(part, partial)
