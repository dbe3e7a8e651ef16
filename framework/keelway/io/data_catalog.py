"""The catalog: every dataset by name. All loads and saves pass its guard and its validators."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from keelway.errors import (
    DatasetError,
    DatasetNotFoundError,
    InvalidValueError,
    VersionAlreadyExistsError,
    did_you_mean,
)
from keelway.io.config_resolver import DEFAULT_RUNTIME_PATTERNS, CatalogConfigResolver, Entry
from keelway.io.dataset import AbstractDataset, type_name
from keelway.io.dataset_types import stands_in_for
from keelway.io.definitions import (
    build_dataset,
    copy_entry,
    entry_error,
    in_own_file,
    lacks_type,
    parse_dataset_definition,
)
from keelway.io.guard import LocationGuard
from keelway.io.memory_dataset import MemoryDataset
from keelway.io.traits import Traits, is_stored, looks_like_dataset
from keelway.io.usage import Usage
from keelway.io.validators import DatasetValidators
from keelway.io.versions import Version, check_version

Dataset = AbstractDataset[Any, Any]
logger = logging.getLogger(__name__)


class DataCatalog:
    """Datasets by name, used like a dict. One that comes from config is built when first used.

    `catalog["x"]` is the dataset, and `catalog.load("x")` is its data. Assigning a value that is
    no dataset keeps it in memory.

    Args:
        datasets: Datasets that are built already, by name. Any object with `load` and `save`
            counts as one here, such as a mock.
        config_resolver: The entries and factories. `from_config` makes it for you.
        load_versions: The version to load, by the name of a versioned dataset.
        save_version: The version that every versioned dataset saves.
        validation_enabled: With False, the entries' validators do not run.

    Example:
        entries = {"cars": {"type": "pandas.CSVDataset", "filepath": "data/cars.csv"}}
        catalog = DataCatalog.from_config(entries)
        cars = catalog.load("cars")
    """

    default_runtime_patterns = DEFAULT_RUNTIME_PATTERNS
    #: Approves every location that a dataset reads or writes. A tenant's run has one.
    guard: LocationGuard | None = None
    # Says how the project uses a dataset.
    _usage: Callable[[str], Usage] | None = None

    def __init__(
        self,
        datasets: Mapping[str, Dataset] | None = None,
        config_resolver: CatalogConfigResolver | None = None,
        load_versions: dict[str, str] | None = None,
        save_version: str | None = None,
        validation_enabled: bool = True,
    ) -> None:
        resolver = config_resolver or CatalogConfigResolver({}, {}, self.default_runtime_patterns)
        self._config_resolver = resolver
        self._datasets: dict[str, Dataset] = {}
        self._unbuilt = dict.fromkeys(resolver.entries)
        # Names that were put in by hand, and so are not what the config says of them.
        self._assigned: set[str] = set()
        #: Internal: the names whose datasets are another environment's, and are only read.
        self.deferred: set[str] = set()
        self._load_versions = dict(load_versions or {})
        self._save_version = save_version
        #: What hooks leave for their node hooks, since the catalog reaches every runner's workers.
        self.hook_notes: dict[str, Any] = {}
        self._building = threading.RLock()
        self.validation = DatasetValidators(enabled=validation_enabled, locate=resolver.locate)
        for name, entry in resolver.entries.items():
            if "type" not in entry:
                placed = in_own_file(lacks_type(entry), "type", partial(resolver.position, name))
                raise entry_error(name, *placed)
            if "validator" in entry:
                self.validation.declare(name, entry["validator"])
        for name, dataset in (datasets or {}).items():
            if isinstance(dataset, AbstractDataset) or not looks_like_dataset(dataset):
                self[name] = dataset
            else:
                self._assign(name, dataset)

    @classmethod
    def from_config(
        cls,
        catalog: Mapping[str, Entry] | None,
        credentials: Mapping[str, Any] | None = None,
        load_versions: dict[str, str] | None = None,
        save_version: str | None = None,
        validation_enabled: bool = True,
    ) -> "DataCatalog":
        """Build a catalog from the contents of `catalog.yml` and `credentials.yml`.

        Args:
            catalog: Entries and factories, by name.
            credentials: The blocks that entries name under `credentials`.
            load_versions: The version to load, by the name of a versioned dataset.
            save_version: The version that every versioned dataset saves.
            validation_enabled: With False, the entries' validators do not run.

        Raises:
            DatasetError: An entry or a factory is malformed.
            DatasetNotFoundError: `load_versions` names a dataset that has no entry.
        """
        resolver = CatalogConfigResolver(catalog, credentials, cls.default_runtime_patterns)
        for name, version in (load_versions or {}).items():
            if version:
                check_version(version)
            if resolver.key(name) is None:
                raise DatasetNotFoundError(
                    f"A version of '{name}' was asked for, but it is not in the catalog."
                    f"{did_you_mean(name, resolver.entries)}"
                )
        built = cls(
            config_resolver=resolver, load_versions=load_versions, save_version=save_version
        )
        built.validation.enabled = validation_enabled and built.validation.enabled
        return built

    @property
    def config_resolver(self) -> CatalogConfigResolver:
        """The entries and factories that datasets are built from."""
        return self._config_resolver

    @property
    def validation_enabled(self) -> bool:
        """Whether loads and saves run their validators. It can be assigned."""
        return self.validation.enabled

    @validation_enabled.setter
    def validation_enabled(self, enabled: bool) -> None:
        self.validation.enabled = enabled

    @property
    def validator_specs(self) -> dict[str, Any]:
        """The `ValidatorSpec` of each dataset that declares a validator, by name."""
        return dict(self.validation.specs)

    @property
    def validators(self) -> dict[str, Any]:
        """Each declared validator, as its entry would be written."""
        return {name: spec.to_config() for name, spec in self.validation.specs.items()}

    def keys(self) -> list[str]:
        """The datasets' names. One that only a factory covers is listed once it has been used."""
        return [*self._unbuilt, *self._datasets]

    def values(self) -> list[Dataset]:
        """The datasets. This builds every one, so it needs all their credentials."""
        return [self[name] for name in self]

    def items(self) -> list[tuple[str, Dataset]]:
        """Each name with its dataset. This builds every one, as `values` does."""
        return [(name, self[name]) for name in self]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._unbuilt) + len(self._datasets)

    def __contains__(self, ds_name: str) -> bool:
        return ds_name in self._datasets or self._config_resolver.key(ds_name) is not None

    def __getitem__(self, ds_name: str) -> Dataset:
        dataset = self.get(ds_name)
        if dataset is None:
            raise self._not_found(ds_name)
        return dataset

    def __setitem__(self, ds_name: str, value: Any) -> None:
        """Add or replace a dataset. Any other value is kept in memory."""
        self._assign(ds_name, value if isinstance(value, AbstractDataset) else MemoryDataset(value))

    def _assign(self, ds_name: str, dataset: Dataset) -> None:
        if version := Traits(dataset).given_version:
            self._adopt_version(ds_name, version)
        self.validation.forget(ds_name)
        self._unbuilt.pop(ds_name, None)
        self._assigned.add(ds_name)
        self._datasets[ds_name] = dataset

    def _adopt_version(self, name: str, version: Any) -> None:
        if not isinstance(version, Version):
            return
        if version.save and not self._may_save(version.save):
            raise VersionAlreadyExistsError(
                f"'{name}' saves version {version.save}, but this catalog saves "
                f"{self._save_version or 'under the present time'}. Give it Version(load, None)."
            )
        if version.load:
            self._load_versions[name] = version.load
        self._save_version = self._save_version or version.save

    def _may_save(self, version: str) -> bool:
        """Whether the catalog can take this version without moving its own entries to it."""
        if self._save_version:
            return version == self._save_version
        resolver = self._config_resolver
        entries = (*resolver.entries.values(), *resolver.factories.values())
        built = (Traits(dataset).given_version for dataset in self._datasets.values())
        is_own = any(isinstance(it, Version) and it.save == version for it in built)
        return is_own or not any(entry.get("versioned") for entry in entries)

    def get(
        self, key: str, fallback_to_runtime_pattern: bool = False, version: Version | None = None
    ) -> Dataset | None:
        """The dataset of this name, or None.

        Args:
            key: A name that an entry or a factory covers.
            fallback_to_runtime_pattern: Give an unknown name a dataset in memory, as a run does.
            version: Get a copy of the dataset that loads and saves these versions.

        Raises:
            DatasetError: The entry cannot be built.
        """
        dataset = self._datasets.get(key)
        if dataset is None:
            with self._building:
                dataset = self._datasets.get(key) or self._build(key, fallback_to_runtime_pattern)
        # A hook may call the dataset's own `load` and `save`, and not the catalog's.
        if self.guard is not None and dataset is not None:
            Traits(dataset).guard_with(partial(self.guard.check, key))
        return dataset if version is None or dataset is None else Traits(dataset).at(version)

    def _build(self, name: str, fallback: bool) -> Dataset | None:
        resolver = self._config_resolver
        key = resolver.key(name)
        dataset: Dataset
        if key is None and not fallback:
            return None
        if key is None and resolver.runtime_factories is DEFAULT_RUNTIME_PATTERNS:
            dataset = MemoryDataset()
        else:
            entry = resolver.resolve_pattern(name)
            versions = self._load_versions.get(name), self._save_version
            dataset = build_dataset(name, entry, *versions, partial(resolver.position, key))
            if key != name and "validator" in entry:
                self.validation.declare(name, entry["validator"])
            if self._usage is not None:
                self._prepare(dataset, self._usage(name))
            elif self.validation_enabled and (spec := self.validation.specs.get(name)):
                # Outside a project too, a file is read with the types of its contract.
                self._prepare(dataset, Usage(name, validators=[spec]))
        self._datasets[name] = dataset
        self._unbuilt.pop(name, None)
        return dataset

    @property
    def built(self) -> dict[str, Dataset]:
        """Internal: the datasets that have been built or assigned so far, by name."""
        return self._datasets

    def is_assigned(self, ds_name: str) -> bool:
        """Internal: whether a dataset was put in by hand, and so is not what the config says of
        it.
        """
        return ds_name in self._assigned

    def defer(self, ds_name: str, other: "DataCatalog") -> None:
        """Internal: read this dataset as another catalog has it, and move no checkpoint of it."""
        self._datasets[ds_name] = other[ds_name]
        self._unbuilt.pop(ds_name, None)
        self.deferred.add(ds_name)
        self._assigned.discard(ds_name)
        if other.is_assigned(ds_name):
            self._assigned.add(ds_name)
        entry = other.config_resolver.resolve_pattern(ds_name)
        self._config_resolver.entries[ds_name] = entry
        # This catalog's own validator stays, since its quarantine is an output of this run.
        if "validator" in entry and ds_name not in self.validation.specs:
            self.validation.declare(ds_name, entry["validator"])

    def tell_usage(self, usage: Callable[[str], Usage] | None) -> None:
        """Internal: have each dataset that is built from now on told how its project uses it."""
        self._usage = usage

    def is_made_by_a_node(self, ds_name: str) -> bool:
        """Internal: whether the pipelines of the catalog's project save the dataset."""
        return self._usage is not None and self._usage(ds_name).is_written

    def prepare(self, ds_name: str, usage: Usage) -> None:
        """Internal: tell one dataset how it is used. It may refuse that, with a `DatasetError`."""
        self._prepare(self[ds_name], usage)

    def _prepare(self, dataset: Dataset, usage: Usage) -> None:
        try:
            Traits(dataset).prepare(usage)
        except DatasetError as error:
            position = self._config_resolver.position(self._config_resolver.key(usage.name))
            raise entry_error(usage.name, str(error), position) from None

    def _not_found(self, name: str) -> DatasetNotFoundError:
        return DatasetNotFoundError(f"The catalog has no '{name}'.{did_you_mean(name, self)}")

    def load(self, ds_name: str, version: str | None = None) -> Any:
        """A dataset's data, once it has passed its validator.

        Args:
            ds_name: The dataset's name.
            version: One version of a versioned dataset.

        Raises:
            DatasetNotFoundError: The catalog has no such name.
            DatasetError: The dataset cannot be built or read.
            DataValidationError: The data fails its validator.
        """
        dataset = self.get(ds_name, version=Version(version, None) if version else None)
        if dataset is None:
            raise self._not_found(ds_name)
        if self.guard is not None:
            Traits(dataset).check_locations(write=False)
        if is_stored(dataset):
            logger.info("Loading %s (%s)", ds_name, type(dataset).__name__)
        try:
            data = dataset.load()
        except DatasetError as error:
            _name_dataset(error, ds_name)
            raise
        return self.validation.on_load(ds_name, data, self)

    def save(self, ds_name: str, data: Any) -> None:
        """Check data with the dataset's validator, and then save it.

        Raises:
            DatasetNotFoundError: The catalog has no such name.
            DatasetError: The dataset cannot be built or written, or the data is None.
            DataValidationError: The data fails its validator. Nothing is saved.
        """
        dataset = self[ds_name]
        if self.guard is not None:
            self.check_locations(ds_name, write=True)
        data = self.validation.on_save(ds_name, data, self)
        if is_stored(dataset):
            logger.info("Saving %s (%s)", ds_name, type(dataset).__name__)
        try:
            dataset.save(data)
        except DatasetError as error:
            _name_dataset(error, ds_name)
            raise
        self.validation.saved(ds_name)

    def exists(self, ds_name: str) -> bool:
        """Whether the dataset has data to load. False for a name that the catalog lacks."""
        dataset = self.get(ds_name)
        if dataset is not None:
            self.check_locations(ds_name, write=False)
        return dataset is not None and dataset.exists()

    def release(self, ds_name: str) -> None:
        """Let go of the data that a dataset holds in memory. Stored data stays.

        Raises:
            DatasetNotFoundError: The catalog has no such name.
        """
        self[ds_name].release()
        self.validation.released(ds_name)

    def confirm(self, ds_name: str) -> None:
        """Tell an incremental dataset that what it last gave has been dealt with.

        Raises:
            DatasetError: The dataset has nothing to confirm.
        """
        dataset = self[ds_name]
        if not hasattr(dataset, "confirm"):
            raise DatasetError(
                f"'{ds_name}' is a {type(dataset).__name__}, which has nothing to confirm. "
                "Remove it from the node's 'confirms'."
            )
        if ds_name in self.deferred:
            logger.info("Not confirming %s, whose checkpoint is another environment's", ds_name)
            return
        self.check_locations(ds_name, write=False)
        dataset.confirm()

    def check_locations(self, ds_name: str, *, write: bool) -> None:
        """Internal: raise if the catalog's `guard` forbids the dataset to read, or to write, where
        it is.
        """
        if self.guard is not None:
            Traits(self[ds_name]).check_locations(write=write)

    def get_type(self, ds_name: str) -> str | None:
        """The dotted path of a dataset's class. This needs no credentials and builds nothing."""
        return type_name(self.class_of(ds_name)) if ds_name in self else None

    def class_of(self, name: str) -> type:
        """Internal: a dataset's class. This needs no credentials and builds nothing."""
        if name in self._datasets:
            return type(self._datasets[name])
        resolver = self._config_resolver
        entry = resolver.entry(name) or resolver.runtime_entry(name)
        cls: type = parse_dataset_definition(entry)[0]
        return cls

    def filter(
        self,
        name_regex: str | re.Pattern[str] | None = None,
        type_regex: str | re.Pattern[str] | None = None,
        by_type: type | Iterable[type] | None = None,
    ) -> list[str]:
        """The names that pass every filter.

        Args:
            name_regex: Searched for in each name.
            type_regex: Searched for in the dotted path of each dataset's class.
            by_type: One or more classes. Their subclasses do not count.

        Raises:
            InvalidValueError: A pattern is not a regular expression.
        """
        names = self.keys()
        if name_regex:
            names = list(filter(_regex(name_regex).search, names))
        if type_regex:
            fits = _regex(type_regex).search
            names = [name for name in names if fits(type_name(self.class_of(name)))]
        if by_type:
            types = {by_type} if isinstance(by_type, type) else set(by_type)
            classes = {name: self.class_of(name) for name in names}
            names = [
                name
                for name, cls in classes.items()
                if cls in types or any(stands_in_for(cls, other) for other in types)
            ]
        return names

    def to_config(self) -> tuple[dict[str, Entry], dict[str, Any], dict[str, Any], str | None]:
        """The four arguments with which `from_config` would build this catalog again."""
        entries, credentials = {}, {}
        for name in self:
            if name.startswith("params:") or name == "parameters":
                continue
            if name in self._assigned:
                if type(self._datasets[name]) is MemoryDataset:
                    continue
                entry = copy_entry(Traits(self._datasets[name]).entry())
                if entry.pop("version", None):
                    entry["versioned"] = True
            elif self._config_resolver.key(name) is None and not is_stored(self._datasets[name]):
                continue  # A run left it in memory.
            else:
                entry = copy_entry(self._config_resolver.resolve_pattern(name))
            if entry.get("credentials"):
                credentials[f"{name}_credentials"] = entry["credentials"]
                entry["credentials"] = f"{name}_credentials"
            entries[name] = entry
        load_versions = {name: self._load_versions.get(name) for name in entries}
        return entries, credentials, load_versions, self._save_version

    def _ipython_key_completions_(self) -> list[str]:
        return self.keys()

    def __repr__(self) -> str:
        entries = self._config_resolver.entries
        lines = [f"{name!r}: {entries[name].get('type')}" for name in self._unbuilt]
        return "\n".join(lines + [f"{name!r}: {item!r}" for name, item in self._datasets.items()])

    def __getstate__(self) -> dict[str, Any]:
        return {key: it for key, it in vars(self).items() if key not in ("_building", "_usage")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _building=threading.RLock())


def _name_dataset(error: DatasetError, name: str) -> None:
    error.args = (f"Dataset '{name}': {error}",)


def _regex(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InvalidValueError(f"'{pattern}' is not a regular expression: {error}.") from None
