"""Today's form of a dotted name or a dataset type."""

import re
from functools import lru_cache
from typing import NamedTuple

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
    while entry := _longest_match(name := found.name if found else dotted):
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


def _longest_match(dotted: str) -> Deprecation | None:
    names = entries(Kind.NAME)
    while dotted and dotted not in names:
        dotted = dotted.rpartition(".")[0]
    return names.get(dotted)
