"""Which run last wrote to each location, and whether it got to the end."""

from hashlib import sha256
from typing import Any

from keelway.errors import VersionNotFoundError
from keelway.history.store import Store
from keelway.io import AbstractDataset, AbstractVersionedDataset, CachedDataset, DataCatalog
from keelway.masking import mask


def underlying(dataset: AbstractDataset[Any, Any]) -> AbstractDataset[Any, Any]:
    return underlying(dataset._dataset) if isinstance(dataset, CachedDataset) else dataset


def versioned(catalog: DataCatalog, name: str) -> AbstractVersionedDataset[Any, Any] | None:
    dataset = underlying(catalog[name]) if name in catalog else None
    if isinstance(dataset, AbstractVersionedDataset) and getattr(dataset, "_version", None):
        return dataset
    return None


def location_of(catalog: DataCatalog, name: str, *, saving: bool) -> str:
    """Goes by place, since a name leads elsewhere under other parameters or another environment."""
    locations = catalog[name]._locations()
    if locations and len(locations) == 1 and hasattr(underlying(catalog[name]), "_protocol"):
        place = locations[0]
    else:
        entry = repr(catalog.config_resolver.entry(name))
        place = f"{', '.join(locations or [name])} #{sha256(mask(entry).encode()).hexdigest()[:8]}"
    if dataset := versioned(catalog, name):
        place += f"/{dataset.resolve_save_version() if saving else dataset.resolve_load_version()}"
    return mask(place)


def is_torn(store: Store, catalog: DataCatalog, name: str) -> bool:
    """Whether a node set out to save here and was never seen to finish."""
    try:
        location = location_of(catalog, name, saving=False)
    except VersionNotFoundError:
        return False
    return bool(store.execute("SELECT 1 FROM saves WHERE location = ? AND NOT ended", location))


def is_still_from(store: Store, location: str, run_id: str) -> bool:
    """Whether this run wrote the location whole, and no other has written to it since."""
    rows = store.execute(
        "SELECT saves.ended, run_id FROM saves JOIN attempts ON id = attempt WHERE location = ?",
        location,
    )
    return [tuple(row) for row in rows] == [(1, run_id)]
