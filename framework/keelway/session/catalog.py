"""Builds a project's catalog: its entries, its parameters, and what each dataset is told."""

import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from keelway.config import AbstractConfigLoader, OmegaConfigLoader
from keelway.errors import ContextError, KeelwayError, KeelwayWarning
from keelway.io import CatalogConfigResolver, DataCatalog, MemoryDataset
from keelway.io.config_resolver import LocatedEntries
from keelway.io.patterns import fill, is_pattern
from keelway.io.traits import Traits, hold
from keelway.io.usage import Usage
from keelway.pipeline import Pipeline
from keelway.pipeline.names import is_parameter, without_format
from keelway.project.settings import Settings
from keelway.validation.parameters import is_model

if TYPE_CHECKING:
    from keelway.tenancy import Tenant

_PATH_KEYS = ("filepath", "path", "filename")
# A root, a drive or a protocol.
_is_anchored = re.compile(r"[/\\]|[A-Za-z][\w+.-]*:").match


class CatalogSetup(NamedTuple):
    """What a project's catalog needs beyond its config."""

    settings: Settings = Settings({})
    tenant: "Tenant | None" = None
    # Their annotations say which parameters are models, and their nodes how each entry is used.
    pipelines: Callable[[], Iterable[Pipeline]] = tuple
    default_class: type[DataCatalog] = DataCatalog


def build_catalog(
    cls: type[DataCatalog],
    entries: dict[str, Any],
    credentials: Mapping[str, Any],
    setup: CatalogSetup,
    save_version: str | None,
    load_versions: dict[str, str] | None,
) -> DataCatalog:
    """A new catalog each time. It shares nothing with an earlier one."""
    # A hook may yet add the dataset of any other version.
    key = CatalogConfigResolver(entries).key if load_versions else str
    versions = load_versions and {name: it for name, it in load_versions.items() if key(name)}
    catalog = cls.from_config(
        catalog=entries, credentials=credentials, load_versions=versions, save_version=save_version
    )
    if not isinstance(catalog, DataCatalog):
        raise ContextError(
            "DATA_CATALOG_CLASS must be a subclass of DataCatalog, whose loads and saves "
            "apply validators and keep tenants apart."
        )
    catalog.validation_enabled = bool(setup.settings.DATASET_VALIDATION)
    catalog.guard = setup.tenant.guard() if setup.tenant else None
    return catalog


def add_parameters(catalog: DataCatalog, parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        # Every load copies it, so it need not be copied on the way in too.
        catalog[name] = hold(MemoryDataset(), value)


def as_datasets(parameters: dict[str, Any]) -> dict[str, Any]:
    """`parameters` for the whole, and `params:a`, `params:a.b` and so on for each part."""
    datasets: dict[str, Any] = {"parameters": parameters}
    pending = [(f"params:{key}", value) for key, value in reversed(parameters.items())]
    while pending:
        name, value = pending.pop()
        datasets[name] = value
        if parts := _parts(value):
            pending += [(f"{name}.{key}", part) for key, part in reversed(parts.items())]
    return datasets


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, dict):
        return value
    if not is_model(type(value)):
        return None
    fields = getattr(value, "__dataclass_fields__", None)
    return dict(value) if fields is None else {name: getattr(value, name) for name in fields}


class Usages:
    """Tells each dataset of a catalog how the project's pipelines use it."""

    def __init__(
        self,
        catalog: DataCatalog,
        project_path: Path,
        pipelines: Callable[[], Iterable[Pipeline]],
        *,
        in_run: bool = False,
    ) -> None:
        self._catalog, self._project_path = catalog, project_path
        self._pipelines, self._in_run = pipelines, in_run
        self._locations: dict[str, list[str]] | None = None

    @cached_property
    def _wirings(self) -> list[Any]:
        return [pipeline.wiring for pipeline in self._pipelines()]

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """The datasets of the project's pipelines, by their paths."""
        users: dict[str, list[str]] = {}
        for name in {it for wiring in self._wirings for it in wiring.names}:
            for path in self._paths_of(name):
                users.setdefault(path, []).append(without_format(name))
        return users

    def _paths_of(self, name: str) -> list[str]:
        entry = None if is_parameter(name) else self._catalog.config_resolver.entry(name)
        paths = (entry.get(key) for key in _PATH_KEYS) if entry else ()
        return [posixpath.normpath(path) for path in paths if isinstance(path, str)]

    def __call__(self, name: str) -> Usage:
        spec = self._catalog.validation.specs.get(name)
        # An entry with the same path is another way to read or write the same data.
        same = {without_format(name)}
        same.update(*(self._users.get(path, ()) for path in self._paths_of(name)))
        return Usage(
            name,
            any(it in wiring.read for wiring in self._wirings for it in same),
            any(it in wiring.producers for wiring in self._wirings for it in same),
            self._project_path,
            partial(self._other_locations, name),
            [spec] if spec and self._catalog.validation_enabled else [],
            self._in_run,
        )

    def _other_locations(self, name: str) -> dict[str, list[str]]:
        if self._locations is None:
            self._locations = {}
            used = (it for wiring in self._wirings for it in wiring.names)
            for other in {*self._catalog.keys(), *used}:
                if not is_parameter(other):
                    self._locations[other] = self._locations_of(other)
            # A factory's folder holds data, whether or not a pipeline reads it today.
            for key, entry in self._catalog.config_resolver.factories.items():
                self._locations[key] = list(_paths_in(fill(entry, {})))
        own = (name, self._catalog.config_resolver.key(name))
        return {other: found for other, found in self._locations.items() if other not in own}

    def _locations_of(self, name: str) -> list[str]:
        """From its entry where that can be, since building a dataset may take credentials."""
        if self._catalog.is_assigned(name):
            return Traits(self._catalog[name]).locations() or []
        with suppress(KeelwayError):
            return list(_paths_in(self._catalog.config_resolver.entry(name)))
        return []


def _paths_in(entry: Any) -> Iterable[str]:
    for key, value in entry.items() if isinstance(entry, dict) else ():
        if key in _PATH_KEYS and isinstance(value, str):
            yield value
        elif key not in ("validator", "metadata"):
            yield from _paths_in(value)


def catalog_entries(
    config: Mapping[str, Any], project_path: Path, loader: AbstractConfigLoader
) -> dict[str, Any]:
    """As the project means them: a relative path starts at the project's folder."""
    in_factory = Path(str(project_path).replace("{", "{{").replace("}", "}}"))
    entries = {
        name: anchored(entry, in_factory if is_pattern(str(name)) else project_path)
        for name, entry in config.items()
    }
    if not isinstance(loader, OmegaConfigLoader):
        return entries
    for name, entry in entries.items():
        if isinstance(entry, dict) and "validator" not in entry:
            _warn_of_dropped_validator(name, loader)
    return LocatedEntries(entries, partial(loader.locate, "catalog"))


def anchored(entry: Any, root: Path) -> Any:
    if not isinstance(entry, dict):
        return entry
    whole = dict(entry)
    for key, value in entry.items():
        if key in _PATH_KEYS and isinstance(value, str) and not _is_anchored(value):
            whole[key] = (root / value).as_posix()
        elif isinstance(value, dict) and key != "validator":
            whole[key] = anchored(value, root)
    return whole


def _warn_of_dropped_validator(name: str, loader: OmegaConfigLoader) -> None:
    if declared := loader.locate("catalog", name, "validator"):
        warnings.warn(
            f"{loader.locate('catalog', name)}: This entry replaces the whole of '{name}', and so "
            f"drops its validator ({declared}). Repeat it, or write 'validator: null'.",
            KeelwayWarning,
            stacklevel=1,
        )
