"""Kedro's ParallelRunner needs these. Keelway's ships memory data itself, and takes any catalog."""

from typing import Any

from keelway.errors import listed
from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import Traits
from keelway.runner.processes.shipping import NotShippableError, pickled_or_none


class SharedMemoryDataset(MemoryDataset):
    def __init__(self, manager: Any = None) -> None:
        super().__init__()

    def set_manager(self, manager: Any) -> None:
        """Accepted and not needed: no manager process holds the data."""


class SharedMemoryDataCatalog(DataCatalog):
    def set_manager_datasets(self, manager: Any) -> None:
        """Accepted and not needed: no manager process holds the data."""

    def validate_catalog(self) -> None:
        """Raise unless every dataset that is built can be used from another process."""
        built = self._datasets.items()
        if stuck := [
            name
            for name, item in built
            if Traits(item).needs_one_process or not pickled_or_none(item)
        ]:
            raise NotShippableError(f"{listed(stuck)} cannot be used from a worker process.")
