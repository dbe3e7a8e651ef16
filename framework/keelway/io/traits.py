"""What the engine asks of a dataset beyond `load` and `save`.

Datasets answer through names that start with an underscore, as Kedro's do and as the manual shows.
This is the one file that reads those names from outside.
"""

from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from keelway.errors import DatasetError
from keelway.io.cached_dataset import CachedDataset
from keelway.io.dataset import AbstractDataset, type_name
from keelway.io.memory_dataset import MemoryDataset
from keelway.io.usage import Usage
from keelway.io.versioned_dataset import AbstractVersionedDataset
from keelway.io.versions import Version
from keelway.kedro_names import DATASETS_PACKAGE

Dataset = AbstractDataset[Any, Any]
_APPROVED = "keelway_plugins."


def is_stored(dataset: Dataset) -> bool:
    """Whether the dataset's data outlives the run."""
    # A look-alike may lack the name, and a mock answers to any.
    return getattr(dataset, "_EPHEMERAL", False) is not True


def looks_like_dataset(value: Any) -> bool:
    """Whether it can load and save, as a mock can."""
    return all(callable(getattr(value, name, None)) for name in ("load", "save"))


def held_by(memory: MemoryDataset) -> Any:
    """The very object that a memory dataset holds, and not a copy of it."""
    return memory._data


def hold(memory: MemoryDataset, data: Any) -> MemoryDataset:
    """Put an object that nothing else will change into a memory dataset, without a copy."""
    memory._data = data
    return memory


def copies_by_default(dataset: Dataset) -> bool:
    """Whether this is plain memory, for which no `copy_mode` was chosen."""
    return type(dataset) is MemoryDataset and dataset._copy_mode is None


class _LookAlike(AbstractDataset[Any, Any]):
    """Gives the default answers for an object that only has a dataset's methods."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def load(self) -> Any:
        return self._original.load()

    def save(self, data: Any) -> None:
        self._original.save(data)

    def _describe(self) -> dict[str, Any]:
        return {"original": self._original}

    def _init_config(self) -> dict[str, Any]:
        return {"type": type_name(type(self._original))}


class Traits:
    """One dataset, as the engine sees it."""

    def __init__(self, dataset: Dataset) -> None:
        # Not `isinstance`, which a mock can pass.
        if AbstractDataset not in type(dataset).__mro__:
            dataset = _LookAlike(dataset)
        self._outer = dataset
        while isinstance(dataset, CachedDataset):
            dataset = dataset._dataset
        #: The dataset that does the storing, inside any cache.
        self.storing = dataset

    @property
    def is_atomic(self) -> bool:
        """Whether a save that fails or is killed leaves the earlier data whole."""
        return self.storing._atomic

    @property
    def is_approved(self) -> bool:
        """Whether it saves with Keelway's own code, whose appends are whole or not at all."""
        return type(self.storing).save.__module__.startswith(_APPROVED)

    @property
    def needs_one_process(self) -> bool:
        return self._outer._SINGLE_PROCESS

    @property
    def needs_one_thread(self) -> bool:
        return getattr(self.storing, "_SINGLE_THREAD", False) is True

    @property
    def can_tell_existence(self) -> bool:
        return self._outer._can_tell_existence()

    @property
    def appends(self) -> bool:
        """Whether saving twice doubles the data. Other people's datasets say so in arguments."""
        if self.storing._appends:
            return True
        modes = (self._setting("mode"), self._setting("if_exists"))
        return not self.is_approved and any(str(mode).lower().startswith("a") for mode in modes)

    @property
    def replaces(self) -> bool:
        """Whether a save is known to take the place of all that an earlier one left."""
        dataset = self.storing
        if isinstance(dataset, MemoryDataset):
            return True
        is_known = self.is_approved or type(dataset).save.__module__.startswith(DATASETS_PACKAGE)
        if (
            not is_known
            or self.appends
            or self._setting("partitionBy", "partition_cols", "partition_by")
        ):
            return False
        is_file = bool(getattr(getattr(dataset, "_filepath", None), "suffix", None))
        is_replaced_table = self._setting("if_exists") == "replace"
        return is_file or is_replaced_table or getattr(dataset, "_overwrite", False) is True

    @property
    def has_partitions(self) -> bool:
        return hasattr(self.storing, "_filename_suffix")

    @property
    def replaces_partitions(self) -> bool:
        """Whether a partition is known to take the place of an earlier one of its name."""
        kind = getattr(self.storing, "_dataset_type", None) if self.has_partitions else None
        return kind is not None and kind.save.__module__.startswith(_APPROVED) and not self.appends

    @property
    def has_single_partitions(self) -> bool:
        """Whether a partition can be loaded or saved alone, just as it would be with the rest."""
        is_ours = self.is_approved and type(self.storing).load.__module__.startswith(_APPROVED)
        return is_ours and hasattr(self.storing, "_partition") and not self.is_incremental

    def partition_paths(self) -> dict[str, str]:
        """Where each stored partition is, by its key."""
        return self.storing._partitions()  # type: ignore[attr-defined, no-any-return]

    def partition_loaders(self) -> dict[str, Callable[[], Any]]:
        """What loads each stored partition, also those that a checkpoint has marked as read."""
        if hasattr(self.storing, "_every_loader"):
            return self.storing._every_loader()  # type: ignore[no-any-return]
        if self.is_incremental:
            raise DatasetError("It gives only the partitions that have not been read yet.")
        return self.storing.load()  # type: ignore[no-any-return]

    def partition(self, key: str, path: str | None) -> Dataset:
        """One partition as a dataset. `path` is from `partition_paths`, if it was there."""
        return self.storing._partition(key, path)  # type: ignore[attr-defined, no-any-return]

    @property
    def gone_keys(self) -> str | None:
        """What becomes of a partition whose input is gone: "keep", "drop", or None if unsaid."""
        return self.storing._gone_keys  # type: ignore[attr-defined, no-any-return]

    def remove_partitions(self, keys: Iterable[str]) -> None:
        self.storing._remove_partitions(keys)  # type: ignore[attr-defined]

    @property
    def copy_mode(self) -> str | None:
        return getattr(self._outer, "_copy_mode", None)

    def _setting(self, *names: str) -> Any:
        blocks = (getattr(self.storing, it, None) for it in ("_save_args", "_fs_open_args_save"))
        given = (block.get(name) for block in blocks if isinstance(block, dict) for name in names)
        return next(filter(None, given), None)

    @property
    def constructor_arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self._outer._init_call

    def entry(self) -> dict[str, Any]:
        """The catalog entry that would build the dataset again."""
        return self._outer._init_config()

    def prepare(self, usage: Usage) -> None:
        self._outer._prepare_for_usage(usage)

    def locations(self) -> list[str] | None:
        """The paths or URLs that it reads and writes, or None if that cannot be told."""
        return self._outer._locations()

    @property
    def is_files(self) -> bool:
        """Whether its data is the file or the folder at its location, as a table's is not."""
        return any(hasattr(self.storing, name) for name in ("_protocol", "_filename_suffix")) or (
            hasattr(self.storing, "_filepath") and not hasattr(self.storing, "engine")
        )

    def local_path(self) -> str | None:
        """The file or folder on this machine that a load reads, if there is just one."""
        locations = self.locations() or ()
        if len(locations) != 1 or "://" in locations[0] or not self.is_files:
            return None
        return str(self.versioned._get_load_path()) if self.versioned else locations[0]

    @property
    def load_path(self) -> str | None:
        """Of a dataset that is one file or folder, what a load reads, without its protocol."""
        dataset = self.storing
        is_file = isinstance(dataset, AbstractVersionedDataset)
        return str(dataset._get_load_path()) if is_file else None  # type: ignore[attr-defined]

    @property
    def plain_file(self) -> tuple[str, str] | None:
        """The format and the path, if another reader would get the same rows as a load does."""
        dataset = self.storing
        formats = {"ParquetDataset": "parquet", "CSVDataset": "csv"}
        kind = formats.get(type(dataset).__name__) or getattr(dataset, "_file_format", "")
        if not type(dataset).load.__module__.startswith(_APPROVED) or kind not in formats.values():
            return None
        has_settings = any(
            getattr(dataset, it, None) for it in ("_load_args", "_fs_open_args_load")
        )
        path = None if has_settings or not self.filesystem else self.load_path
        return (str(kind), path) if path and (kind == "parquet" or path.endswith(".csv")) else None

    @property
    def own_fingerprint(self) -> Callable[[], str | None] | None:
        """Gives a text that changes whenever the stored data does, if the dataset has that."""
        has_one = type(self.storing)._fingerprint is not AbstractDataset._fingerprint
        return self.storing._fingerprint if has_one else None

    @property
    def seen_bytes(self) -> int | None:
        """The size of remote data, as its latest fingerprint happened to find it."""
        return getattr(getattr(self.storing, "_storage", None), "seen_bytes", None)

    @property
    def is_judged_by_content(self) -> bool:
        """Whether the same stored bytes are known to give the same data."""
        has_proof = self.own_fingerprint or isinstance(self.storing, AbstractVersionedDataset)
        return bool(has_proof) and not self.is_incremental

    @property
    def versioned(self) -> AbstractVersionedDataset[Any, Any] | None:
        """The storing dataset, if it keeps versions."""
        dataset = self.storing
        is_versioned = isinstance(dataset, AbstractVersionedDataset)
        return dataset if is_versioned and getattr(dataset, "_version", None) else None  # type: ignore[return-value]

    @property
    def filepath(self) -> str:
        """Of a dataset with versions, without its protocol."""
        return str(self.storing._filepath)  # type: ignore[attr-defined]

    @property
    def filesystem(self) -> Any:
        """The fsspec file system that it stores through, if it has one."""
        return getattr(self.storing, "_fs", None)

    @property
    def table_name(self) -> str | None:
        return getattr(self.storing, "_table_name", None)

    @property
    def given_version(self) -> object:
        return getattr(self._outer, "_version", None)

    def version_path(self, version: str) -> PurePosixPath:
        return self.storing._get_versioned_path(version)  # type: ignore[attr-defined, no-any-return]

    def at(self, version: Version) -> Dataset:
        return self._outer._at(version)

    def load_version(self, version: str) -> None:
        if dataset := self.versioned:
            dataset._version = Version(version, dataset._version and dataset._version.save)

    def allow_saving_again(self) -> None:
        """Where a run repeats its own work, it may replace the version that it saved before."""
        if dataset := self.versioned:
            dataset._replaces_version = True

    def guard_with(self, check: Callable[..., None]) -> None:
        if type(self._outer) is _LookAlike:
            check(None, write=True)  # It would not ask the guard by itself.
        self._outer._location_check = check

    def guard_like(self, owner: Dataset) -> None:
        """Put it under the tenant guard that watches the dataset which it is a part of."""
        self._outer._location_check = owner._location_check

    def check_locations(self, *, write: bool) -> None:
        self._outer._check_own_locations(write=write)

    @property
    def is_incremental(self) -> bool:
        return hasattr(self.storing, "confirm")

    @property
    def can_fix_keys(self) -> bool:
        """Whether it is incremental, and can be told which partitions to load and confirm."""
        return hasattr(self.storing, "_pin_keys")

    def unread_keys(self) -> list[str]:
        return list(self.storing._partitions())  # type: ignore[attr-defined]

    def loaded_keys(self) -> list[str] | None:
        return self.storing._loaded_keys() if self.can_fix_keys else None  # type: ignore[attr-defined]

    def fix_keys(self, keys: Iterable[str]) -> None:
        self.storing._pin_keys(keys)  # type: ignore[attr-defined]
