"""Datasets know how to load and save; the catalog knows them by name."""

from keelway.errors import (
    DatasetAlreadyExistsError,
    DatasetError,
    DatasetNotFoundError,
    VersionNotFoundError,
)
from keelway.io.cached_dataset import CachedDataset
from keelway.io.config_resolver import CatalogConfigResolver
from keelway.io.data_catalog import DataCatalog
from keelway.io.dataset import AbstractDataset
from keelway.io.location import Location
from keelway.io.memory_dataset import MemoryDataset
from keelway.io.versioned_dataset import AbstractVersionedDataset
from keelway.io.versions import Version

__all__ = [
    "AbstractDataset",
    "AbstractVersionedDataset",
    "CachedDataset",
    "CatalogConfigResolver",
    "DataCatalog",
    "DatasetAlreadyExistsError",
    "DatasetError",
    "DatasetNotFoundError",
    "Location",
    "MemoryDataset",
    "Version",
    "VersionNotFoundError",
]
