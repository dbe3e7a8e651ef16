"""What validators need of the catalog that they sit in, to reach a quarantine."""

from collections.abc import Iterator
from typing import Any, Protocol

from keelway.io.config_resolver import CatalogConfigResolver


class Catalog(Protocol):
    @property
    def config_resolver(self) -> CatalogConfigResolver: ...

    def __iter__(self) -> Iterator[str]: ...

    def __contains__(self, name: str, /) -> bool: ...

    def __getitem__(self, name: str, /) -> Any: ...

    def save(self, name: str, data: Any, /) -> None: ...

    def is_made_by_a_node(self, name: str, /) -> bool: ...
