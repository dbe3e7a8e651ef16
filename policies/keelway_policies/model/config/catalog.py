"""One environment's datasets, resolved by the framework's own factory code."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keelway.errors import DatasetError, Position
from keelway.io import CatalogConfigResolver, patterns
from keelway.io.dataset_types import short_type
from keelway_policies.model.config.environments import Environment, is_unresolved
from keelway_policies.model.python.pipelines import Pipelines
from keelway_policies.model.repository.files import Problem

_OLD_TYPES = {"matplotlib.MatplotlibWriter": "matplotlib.MatplotlibDataset"}
_MEMORY = {"MemoryDataset", "SharedMemoryDataset"}
_PICKLES = ("PickleDataset", "JoblibDataset")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A catalog entry, as one environment has it.

    Attributes:
        name: The name that nodes use.
        environment: The environment, such as `base`.
        key: Its own name, or the factory pattern that covers it.
        entry: With globals and placeholders filled in. Credentials stay as the name of their block.
        position: Where the entry is written.
        is_read: Whether a node reads it.
        is_written: Whether a node writes it.
    """

    name: str
    environment: str
    key: str
    entry: dict[str, Any]
    position: Position
    is_read: bool
    is_written: bool

    @property
    def type(self) -> str:
        """As it is spelled today, such as `pandas.CSVDataset`."""
        return modern_type(self.entry.get("type"))

    @property
    def types(self) -> list[str]:
        """Its type, then those of the datasets that it wraps."""
        return [modern_type(entry["type"]) for entry in wrapped(self.entry) if "type" in entry]

    @property
    def location(self) -> str | None:
        """Its path or URL. None if it has none, or if that is known only in a run."""
        return None if is_unresolved(self.written_location) else self.written_location

    @property
    def written_location(self) -> str | None:
        """Its path or URL, with `<unknown>` standing for any part that only a run knows."""
        places = (e.get(key) for e in wrapped(self.entry) for key in ("filepath", "path", "url"))
        return next((place for place in places if isinstance(place, str)), None)

    @property
    def validator(self) -> Any:
        """The entry's `validator` as it is written, or None."""
        return self.entry.get("validator")

    @property
    def is_memory(self) -> bool:
        """Whether its data is lost when the run ends."""
        return self.types[-1] in _MEMORY if self.types else False

    @property
    def is_pickle(self) -> bool:
        """Whether its type or its file's name says that it is a pickle."""
        is_named_so = (self.written_location or "").endswith((".pkl", ".pickle", ".joblib"))
        return is_named_so or any(name.endswith(_PICKLES) for name in self.types)


class Catalog:
    def __init__(self, environment: Environment, pipelines: Pipelines) -> None:
        self.environment = environment
        self.name = environment.name
        self._pipelines = pipelines
        #: The entries that a run would refuse, by key.
        self.faults: dict[str, Problem] = {}
        entries = {}
        for key, entry in environment.catalog.items():
            if cause := _fault(key, entry):
                self.faults[key] = Problem(environment.locate("catalog", key), cause)
            entries[key] = {} if cause else entry
        try:
            self._resolver = CatalogConfigResolver(entries)
        except DatasetError as error:
            factories = [key for key in entries if patterns.is_pattern(key)]
            if not self.faults.keys() & factories:
                position = environment.locate("catalog", factories[-1])
                self.faults[factories[-1]] = Problem(position, str(error))
            self._resolver = CatalogConfigResolver(
                {k: entries[k] for k in entries.keys() - factories}
            )

    @property
    def is_complete(self) -> bool:
        """Whether a name that it lacks is certainly missing."""
        has_bad_factory = any(map(patterns.is_pattern, self.faults))
        return "catalog" not in self.environment.unreadable and not has_bad_factory

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        readers, writers = self._pipelines.readers, self._pipelines.writers
        explicit = (key for key in self.environment.catalog if not patterns.is_pattern(key))
        return {
            name: Dataset(
                name,
                self.name,
                key,
                self._resolver.entry(name) or {},
                self.environment.locate("catalog", key),
                is_read=name in readers,
                is_written=name in writers,
            )
            for name in dict.fromkeys([*explicit, *readers, *writers])
            if (key := self._resolver.key(name))
        }

    def keeps(self, name: str) -> bool:
        """Whether the dataset outlives the process that made it."""
        return name in self.datasets and not self.datasets[name].is_memory


def modern_type(name: object) -> str:
    text = str(name or "").replace("kedro.extras.datasets.", "kedro_datasets.")
    short = short_type(text.replace("DataSet", "Dataset"))
    return _OLD_TYPES.get(short, short)


def wrapped(entry: Any) -> Iterator[dict[str, Any]]:
    """An entry, then the one under its `dataset` key, and so on."""
    while isinstance(entry, dict):
        yield entry
        inner = entry.get("dataset", entry.get("data_set"))
        is_wrapper = modern_type(entry.get("type")).endswith(
            ("PartitionedDataset", "IncrementalDataset")
        )
        entry = {"type": inner} if isinstance(inner, str) and is_wrapper else inner


def _fault(key: str, entry: Any) -> str:
    if is_unresolved(entry):
        return ""
    if not isinstance(entry, dict) or not entry.get("type"):
        return "It has no 'type'. Add one or, if it is only a template, start its name with '_'."
    try:
        if patterns.is_pattern(key):
            patterns.Pattern(key).check_entry(entry)
    except DatasetError as error:
        return str(error)
    return ""
