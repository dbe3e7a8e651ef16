"""Today's form of a dotted name or a dataset type."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from keelway.io.dataset_types import short_type
from keelway_policies.deprecations.table import Deprecation, Kind, entries

_SPELLED = ("kedro", "kedro_datasets", "kedro_datasets_experimental", "kedro_mlflow")
# The first part of a short catalog type, such as `pandas` in `pandas.CSVDataset`.
_DATASET_MODULES = {
    "api", "biosequence", "dask", "databricks", "email", "geopandas", "holoviews", "json",
    "matplotlib", "networkx", "pandas", "partitions", "pickle", "pillow", "plotly", "polars",
    "redis", "snowflake", "spark", "svmlight", "tensorflow", "text", "tracking", "video", "yaml",
}  # fmt: skip
_BUILT_IN = re.compile(r"(Cached|Incremental|Lambda|Memory|Partitioned)Data[sS]et")


class Successor(NamedTuple):
    #: Empty if nothing took its place.
    name: str
    #: The last entry on the way to that name.
    deprecation: Deprecation


@lru_cache(maxsize=4096)
def successor(dotted: str) -> Successor | None:
    """None for a name that is not deprecated."""
    if not dotted.startswith("kedro"):
        return None
    found = None
    for spelling in entries(Kind.SPELLING).values():
        if spelling.old in dotted and dotted.partition(".")[0] in _SPELLED:
            found = Successor(dotted.replace(spelling.old, spelling.new), spelling)
    while entry := _longest_match(name := found.name if found else dotted, entries(Kind.NAME)):
        found = Successor(entry.new and entry.new + name.removeprefix(entry.old), entry)
    return found


def type_successor(written: str, own_package: str) -> Successor | None:
    """The same for a catalog's `type`. A short one stays short."""
    module = written.partition(".")[0]
    if module == own_package:
        return None
    if _BUILT_IN.fullmatch(written):
        prefix = "kedro.io."
    elif module in _DATASET_MODULES:
        prefix = "kedro_datasets."
    elif module in ("langchain", "langfuse", "opik"):
        prefix = "kedro_datasets_experimental."
    else:
        prefix = ""
    found = successor(prefix + written)
    if found and (prefix or written.startswith("kedro.extras.datasets.")):
        short = found.name.removeprefix(prefix).removeprefix("kedro_datasets.")
        return found._replace(name=short)
    return found


class KedroNames:
    """Tells the codemods what has become of a name. These are Kedro's."""

    def successor(self, dotted: str) -> Successor | None:
        return successor(dotted)

    def of_type(self, written: str, own_package: str) -> Successor | None:
        """For a dataset's type."""
        return type_successor(written, own_package)

    def in_text(self, text: str) -> Successor | None:
        """For a string that may be anything."""
        return successor(text)

    def needs_import(self, old: str, new: str) -> bool:
        """Whether the modules that were imported for the old name may not reach the new one."""
        return new.startswith("kedro.pipeline.pipeline.")


class RenamedNames(KedroNames):
    """Those of a starter's migration, with its entries by their old names."""

    def __init__(self, table: Mapping[str, Deprecation]) -> None:
        self._table = table

    def successor(self, dotted: str) -> Successor | None:
        entry = _longest_match(dotted, self._table)
        # A module may have moved into a package of its old name.
        if entry is None or (
            entry.new.startswith(entry.old) and f"{dotted}.".startswith(f"{entry.new}.")
        ):
            return None
        return Successor(entry.new + dotted.removeprefix(entry.old), entry)

    def of_type(self, written: str, own_package: str) -> Successor | None:
        return self.successor(written) or self.successor(short_type(written))

    def in_text(self, text: str) -> Successor | None:
        """The bare name of a package is too common a word to go by, as in `acme.csv`."""
        found = self.successor(text) if "." in text else None
        is_clear = found and ("." in found.deprecation.old or text.rpartition(".")[2][:1].isupper())
        return found if is_clear else None

    def needs_import(self, old: str, new: str) -> bool:
        module = old.rpartition(".")[0]
        moved = self.successor(module)
        return (moved.name if moved else module) != new.rpartition(".")[0]


def _longest_match(dotted: str, names: Mapping[str, Deprecation]) -> Deprecation | None:
    while dotted and dotted not in names:
        dotted = dotted.rpartition(".")[0]
    return names.get(dotted)
