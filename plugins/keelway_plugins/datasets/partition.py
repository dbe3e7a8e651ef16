"""One file of a partitioned dataset."""

from collections.abc import Callable
from typing import Any

from keelway.io import AbstractDataset, Version
from keelway.io.versions import generate_timestamp
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.nested_datasets import Dataset
from keelway_plugins.datasets.storage import Drafts, Storage


class Partition(AbstractDataset[Any, Any]):
    """One partition by itself, as a node with `each` loads and saves it."""

    _overwrite = True

    def __init__(
        self, storage: Storage, path: str, dataset_at: Callable[..., Dataset], is_atomic: bool
    ) -> None:
        self._storage, self._path, self._protocol = storage, path, storage.protocol
        self._dataset_at, self._atomic = dataset_at, is_atomic

    def load(self) -> Any:
        return self._dataset_at(self._path, Version(None, None)).load()

    def save(self, data: Any) -> None:
        with Drafts() as drafts:
            self._dataset_at(self._path, Version(None, generate_timestamp()), drafts).save(data)

    def _exists(self) -> bool:
        return self._storage.exists(self._path)

    def _locations(self) -> list[str]:
        return [self._storage.location_of(self._path)]

    def _fingerprint(self) -> str | None:
        return self._storage.fingerprint(self._path)

    def _describe(self) -> Arguments:
        return {"path": self._storage.location_of(self._path)}
