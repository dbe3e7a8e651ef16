"""A stored dataset whose data also stays in memory, so that it is read at most once."""

from typing import Any

from keelway.errors import InvalidValueError
from keelway.io.dataset import AbstractDataset
from keelway.io.memory_dataset import MemoryDataset
from keelway.io.usage import Usage
from keelway.io.versions import Version


class CachedDataset(AbstractDataset[Any, Any]):
    """A stored dataset whose data also stays in memory, so that it is read at most once.

    Args:
        dataset: The dataset that stores the data, or a catalog entry for it.
        version: The versions for that entry.
        copy_mode: As for `MemoryDataset`.
        metadata: Anything. Keelway only keeps it.
    """

    def __init__(
        self,
        dataset: AbstractDataset[Any, Any] | dict[str, Any],
        version: Version | None = None,
        copy_mode: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        if isinstance(dataset, dict):
            for key in dataset.keys() & {"versioned", "validator"}:
                raise InvalidValueError(
                    f"Put '{key}' on the CachedDataset itself, not on the dataset inside it."
                )
            entry = {**dataset, "versioned": True} if version else dataset
            dataset = AbstractDataset.from_config("dataset", entry, *(version or ()))
        elif not isinstance(dataset, AbstractDataset):
            raise InvalidValueError("'dataset' must be a dataset, or a catalog entry for one.")
        self._dataset = dataset
        self._cache = MemoryDataset(copy_mode=copy_mode)
        self.metadata = metadata
        self._EPHEMERAL = dataset._EPHEMERAL
        self._SINGLE_PROCESS = dataset._SINGLE_PROCESS
        self._atomic = dataset._atomic
        self._appends = dataset._appends

    def load(self) -> Any:
        """The data from memory, or else from the stored dataset."""
        if self._cache.exists():
            return self._cache.load()
        self._dataset._location_check = self._location_check
        data = self._dataset.load()
        self._cache.save(data)
        return data

    def save(self, data: Any) -> None:
        """Save to the stored dataset, and keep the data for the next load."""
        self._dataset._location_check = self._location_check
        self._dataset.save(data)
        # After an append, what was saved is only a part of what a load must give.
        if self._appends:
            self._cache.release()
        else:
            self._cache.save(data)

    def _exists(self) -> bool:
        return self._cache.exists() or self._dataset.exists()

    def _release(self) -> None:
        self._cache.release()
        self._dataset.release()

    def _prepare_for_usage(self, usage: Usage) -> None:
        self._dataset._prepare_for_usage(usage)

    def _locations(self) -> list[str] | None:
        return self._dataset._locations()

    def _fingerprint(self) -> str | None:
        return self._dataset._fingerprint()

    def _at(self, version: Version) -> AbstractDataset[Any, Any]:
        return self._dataset._at(version)

    def _describe(self) -> dict[str, Any]:
        return {"dataset": self._dataset}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": MemoryDataset(copy_mode=self._cache._copy_mode)}
