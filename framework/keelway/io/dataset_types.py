"""Finds the class that a catalog entry's `type` names."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from keelway.errors import DatasetError, did_you_mean
from keelway.kedro_names import DATASETS_PACKAGE, both_spellings
from keelway.plugins import entry_points, permitted_entry_points

_GROUP = "keelway.datasets"
_BUILT_IN = ("MemoryDataset", "CachedDataset")
_PREFIXES = (f"{DATASETS_PACKAGE}.", *both_spellings("io."))


def dataset_class(name: str) -> Any:
    """The approved set comes first, then kedro-datasets, then any dotted path."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise _unknown(name)
    short = short_type(name)
    if short in _BUILT_IN:
        return getattr(import_module("keelway.io"), short)
    # Naming kedro-datasets in full asks for its class, where it is installed.
    if name.startswith(f"{DATASETS_PACKAGE}.") and (found := _imported(name)):
        return found
    if any(entry.name == short for entry in entry_points(_GROUP)):
        for entry in permitted_entry_points(_GROUP):
            if entry.name == short:
                return entry.load()
    found = _imported(f"{DATASETS_PACKAGE}.{name}") or _imported(name)
    if found is None:
        raise _unknown(name)
    return found


def short_type(name: str) -> str:
    """`pandas.CSVDataset` for that name with any package before it or module inside it."""
    for prefix in _PREFIXES:
        if name.startswith(prefix):
            *modules, cls = name.removeprefix(prefix).split(".")
            return cls if cls in _BUILT_IN else ".".join([*modules[:1], cls])
    return name


def stands_in_for(approved: type, other: type) -> bool:
    """Whether a short `type` gives `approved` where Kedro gives `other`, from kedro-datasets."""
    if not other.__module__.startswith(f"{DATASETS_PACKAGE}."):
        return False
    short = short_type(f"{other.__module__}.{other.__name__}")
    homes = (it.value.partition(":")[0] for it in entry_points(_GROUP) if it.name == short)
    is_at_home = any(f"{approved.__module__}.".startswith(f"{home}.") for home in homes)
    return is_at_home and approved.__name__ == other.__name__


def _imported(path: str) -> Any:
    module, _, attribute = path.rpartition(".")
    if not module:
        return None
    try:
        return getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if error.name and f"{module}.".startswith(f"{error.name}."):
            return None
        raise DatasetError(
            f"The type '{path}' needs the module '{error.name}'. Install it."
        ) from error


def _unknown(name: str) -> DatasetError:
    from difflib import get_close_matches  # Only a mistake needs it.

    approved = [*_BUILT_IN, *(entry.name for entry in entry_points(_GROUP))]
    short = short_type(name)
    # Most names of types look alike, so only a slip of the keys is a sure sign of another.
    slips = [it for it in approved if get_close_matches(short.lower(), [it.lower()], cutoff=0.92)]
    hint = did_you_mean(short, slips)
    if not hint and (module := short.partition(".")[0]) != short and short.endswith("Dataset"):
        hint = (
            " Types outside the approved set come from the package kedro-datasets. "
            + (
                "The one that is installed does not have it."
                if find_spec(DATASETS_PACKAGE)
                else f"If it is one of those, install 'kedro-datasets[{module}]'."
            )
            + " For a class of your own, give its full dotted path."
        )
    hint = (
        hint
        or did_you_mean(name, approved)
        or (" Types outside the approved set need kedro-datasets, or a full dotted path.")
    )
    return DatasetError(f"There is no dataset type '{name}'.{hint}")
