"""Lets a runner work on an object that only looks like a catalog, such as a mock."""

from collections.abc import Iterable
from typing import Any

from keelway.io import AbstractDataset, DataCatalog


class _Entry(AbstractDataset[Any, Any]):
    _SINGLE_PROCESS = True

    def __init__(self, catalog: Any, name: str) -> None:
        self._catalog, self._name = catalog, name

    def load(self) -> Any:
        return self._catalog.load(self._name)

    def save(self, data: Any) -> None:
        self._catalog.save(self._name, data)

    def confirm(self) -> None:
        self._catalog.confirm(self._name)

    def _exists(self) -> bool:
        return bool(self._catalog.exists(self._name))

    def _release(self) -> None:
        self._catalog.release(self._name)

    def _describe(self) -> dict[str, Any]:
        return {"name": self._name}


def as_catalog(lookalike: Any, names: Iterable[str]) -> DataCatalog:
    return DataCatalog({name: _Entry(lookalike, name) for name in names})
