"""Reads from a project's catalogs where its data is, and what its entries say of that data."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from keelway.errors import Position
from keelway.io.patterns import is_pattern
from keelway.pipeline.names import without_format
from keelway.tenancy.tenant import Tenant
from keelway_policies.fleet.survey.contracts import contract_of
from keelway_policies.fleet.survey.facts import Gap, TagStatement, Use
from keelway_policies.fleet.survey.formats import format_of
from keelway_policies.fleet.survey.locations import Place, canonical
from keelway_policies.fleet.survey.tables import (
    credentials_name,
    is_in_database,
    is_query,
    table_places,
)
from keelway_policies.model import Dataset, ProjectModel
from keelway_policies.model.config.catalog import Catalog, wrapped
from keelway_policies.model.config.environments import TENANT_MARK, UNKNOWN

_TENANT_VALUE = re.compile(TENANT_MARK.format(r"(\w+)"))
_PLACEHOLDER = re.compile(r"\{\w+(:[^{}]*)?\}")
# Without a known folder below the bucket, a guess would join nearly everything.
_KNOWN_FOLDER = re.compile(r"([^/<]+://[^/<]+/|/|)[^/<:]+/")


class Entries:
    """`base` is where the project's relative paths start."""

    def __init__(
        self, model: ProjectModel, catalogs: list[Catalog], base: str, tenants: Sequence[Tenant]
    ) -> None:
        self._model, self._base, self._tenants = model, base, tenants
        self._uses: dict[object, Use] = {}
        self._gaps: list[Gap] = []
        self._datasets: list[Dataset] = []
        if not model.pipelines.is_complete:
            self._gaps.append(Gap(None, "some of its pipelines are known only in a run"))
        for catalog in catalogs:
            self._read(catalog)

    @property
    def uses(self) -> list[Use]:
        return list(self._uses.values())

    @property
    def gaps(self) -> list[Gap]:
        return list(dict.fromkeys(self._gaps))

    @property
    def tags(self) -> list[TagStatement]:
        """An entry is rid of a tag only if it says so in every environment."""
        said = [(it, [*_tag_statements(it)]) for it in self._datasets]
        dropped: dict[str, set[str]] = {}
        for dataset, statements in said:
            own = {it.tag for it in statements if not it.holds}
            dropped.setdefault(without_format(dataset.name), own).intersection_update(own)
        every = (it for _, statements in said for it in statements)
        return list(dict.fromkeys(it for it in every if it.holds or it.tag in dropped[it.dataset]))

    def _read(self, catalog: Catalog) -> None:
        if not catalog.is_complete or catalog.faults:
            self._gaps.append(Gap(None, f"its catalog for '{catalog.name}' cannot be read in full"))
        environment = catalog.environment
        if environment.calls("tenant"):
            catalog = Catalog(environment.with_tenant_marks(), self._model.pipelines)
            if any(it.conf_source or it.conf_overlay for it in self._tenants):
                self._gaps.append(
                    Gap(None, "the config that tenants have of their own is not read")
                )
        datasets = [*catalog.datasets.values(), *self._open_factories(catalog)]
        self._datasets += datasets
        for dataset in datasets:
            if not dataset.is_memory:
                self._add(dataset, dataset, catalog)
                named = dataset.entry.get("reads") or []
                for name in map(str, named if isinstance(named, list) else [named]):
                    if other := catalog.datasets.get(name):
                        self._add(replace(dataset, is_written=False), other, catalog)
                    else:
                        self._miss(dataset, f"it reads '{name}', which has no entry")
        if environment.calls("runtime_params"):
            self._add_other_places(catalog)

    def _open_factories(self, catalog: Catalog) -> Iterator[Dataset]:
        """Each factory that may be used under names which no known node has."""
        is_known = self._model.pipelines.is_complete
        used = {it.key for it in catalog.datasets.values()} if is_known else set()
        for key, entry in catalog.environment.catalog.items():
            if is_pattern(key) and key not in used and isinstance(entry, dict):
                position = catalog.environment.locate("catalog", key)
                entry = _replaced(entry, _PLACEHOLDER, lambda _: UNKNOWN)
                yield Dataset(key, catalog.name, key, entry, position, False, False)

    def _add_other_places(self, catalog: Catalog) -> None:
        """Those that a run gives in place of the default of a runtime parameter."""
        marked = catalog.environment.with_tenant_marks(has_defaults=False)
        for name, other in Catalog(marked, self._model.pipelines).datasets.items():
            usual = catalog.datasets.get(name)
            if usual and usual.entry != other.entry and not usual.is_memory:
                one, two = (self._places_by_tenant(it, catalog.name) for it in (usual, other))
                if one != two:
                    self._add(usual, other, catalog)

    def _add(self, dataset: Dataset, stored: Dataset, catalog: Catalog) -> None:
        """`stored` says where the data is. It may be another entry, as under a query's `reads`."""
        contract = contract_of(dataset, self._model)
        for tenant, places in self._places_by_tenant(stored, catalog.name).items():
            if None in places or not (places or stored.entry.get("reads")):
                self._miss(dataset, self._why_unplaced(stored))
            elif any(it and it.is_guess for it in places):
                self._miss(dataset, "a part of its location is unknown, and is taken as *")
            for place in filter(None, places):
                credentials = credentials_name(stored) if place.server == "unknown" else None
                use = Use(
                    without_format(dataset.name),
                    dataset.key,
                    place,
                    dataset.position,
                    dataset.is_read,
                    dataset.is_written,
                    dataset.is_pickle,
                    contract,
                    "a table" if place.table else format_of(dataset),
                    tenant,
                    frozenset([catalog.name]),
                    frozenset(filter(None, [credentials])),
                )
                key = use.dataset, place, use.tenant
                self._uses[key] = _joined(self._uses.get(key, use), use)

    def _places_by_tenant(
        self, dataset: Dataset, environment: str
    ) -> dict[str | None, list[Place | None]]:
        """The one key is None where the places are the same for all."""

        def places(tenant: Tenant | None) -> list[Place | None]:
            return self._places(replace(dataset, entry=_filled(dataset.entry, tenant)), environment)

        shared = places(None)
        tenants = self._tenants if _TENANT_VALUE.search(repr(dataset.entry)) else ()
        own: dict[str | None, list[Place | None]] = {it.name: places(it) for it in tenants}
        return own if any(it != shared for it in own.values()) else {None: shared}

    def _why_unplaced(self, dataset: Dataset) -> str:
        if not self._tenants and _TENANT_VALUE.search(repr(dataset.entry)):
            return "its location needs a tenants file"
        if is_query(dataset):
            return "its query does not show all its tables"
        return "its location is known only in a run"

    def _places(self, dataset: Dataset, environment: str) -> list[Place | None]:
        """None stands for one that cannot be told."""
        if is_in_database(dataset):
            return table_places(dataset, self._model, environment, self._base)
        if dataset.location:
            return [Place(canonical(dataset.location, self._base))]
        if _KNOWN_FOLDER.match(written := dataset.written_location or ""):
            glob = re.sub(f"({UNKNOWN})+", "*", written)
            return [Place(canonical(glob, self._base), is_guess=True)]
        return []

    def _miss(self, dataset: Dataset, cause: str) -> None:
        if dataset.is_read or dataset.is_written:
            self._gaps.append(Gap(without_format(dataset.name), cause))


def _replaced(value: Any, old: re.Pattern[str], new: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(it, old, new) for key, it in value.items()}
    return old.sub(new, value) if isinstance(value, str) else value


def _filled(value: Any, tenant: Tenant | None) -> Any:
    known = (
        {"name": tenant.name, "root": tenant.storage[0], "region": tenant.region} if tenant else {}
    )
    return _replaced(value, _TENANT_VALUE, lambda mark: known.get(mark[1]) or UNKNOWN)


def _joined(first: Use, other: Use) -> Use:
    """One dataset at one place, as several environments or formats declare it."""
    writers = [use for use in (first, other) if use.is_written] or [first, other]
    return replace(
        writers[0],
        is_read=first.is_read or other.is_read,
        contract=writers[0].contract if all(use.contract for use in writers) else None,
        format=" or ".join(sorted({it for use in writers for it in use.format.split(" or ")})),
        environments=frozenset(name for use in writers for name in use.environments),
        credentials=frozenset(name for use in writers for name in use.credentials),
    )


def _tag_statements(dataset: Dataset) -> Iterator[TagStatement]:
    for entry in wrapped(dataset.entry):
        metadata = entry.get("metadata")
        for key in ("tags", "drops_tags") if isinstance(metadata, dict) else ():
            yield from _statements(dataset.name, dataset.position, entry["metadata"], key)


def _statements(
    dataset: str, position: Position, metadata: dict[str, Any], key: str
) -> Iterator[TagStatement]:
    """The tags are a list, a text with commas, or a mapping to a reason."""
    written = metadata.get(key) or []
    if not isinstance(written, dict):
        written = dict.fromkeys(map(str, written if isinstance(written, list) else [written]))
    for names, reason in written.items():
        for tag in filter(None, map(str.strip, str(names).casefold().split(","))):
            if reason is not False:
                why = reason if isinstance(reason, str) else None
                yield TagStatement(without_format(dataset), tag, key == "tags", why, position)
