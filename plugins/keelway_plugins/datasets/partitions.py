"""A folder of files of one type, as a dict by partition name."""

import operator
import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any

from keelway.errors import DatasetError
from keelway.io import AbstractDataset, Version
from keelway.io.definitions import build_dataset, copy_entry, parse_dataset_definition
from keelway.io.versions import generate_timestamp
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.members import guarded, member_path
from keelway_plugins.datasets.storage import Drafts, storage_at
from keelway_plugins.datasets.text import TextDataset

Dataset = AbstractDataset[Any, Any]
Definition = str | type[Dataset] | Arguments
_NEVER_DATA = (".gitkeep", ".DS_Store", "Thumbs.db")


class PartitionedDataset(AbstractDataset[Mapping[str, Any], dict[str, Any]]):
    """Loads as a function for each partition. Saves data, or functions that make it."""

    def __init__(
        self,
        *,
        path: str | os.PathLike[str],
        dataset: Definition,
        filepath_arg: str = "filepath",
        filename_suffix: str = "",
        credentials: Arguments | None = None,
        load_args: Arguments | None = None,
        fs_args: Arguments | None = None,
        overwrite: bool = False,
        save_lazily: bool = True,
        metadata: Arguments | None = None,
    ) -> None:
        self._access = {"credentials": credentials, "fs_args": fs_args}
        entry = self._with_access(dataset if isinstance(dataset, dict) else {"type": dataset})
        if "validator" in entry:
            raise DatasetError(
                "Move 'validator' out of 'dataset', up to the entry itself. A table's schema "
                "there holds for each partition."
            )
        self._dataset_type, self._dataset_config = parse_dataset_definition(entry)
        self._is_versioned = self._dataset_config.pop("version", None) is not None
        options = {**(credentials or {}), **(fs_args or {})}
        self._storage = storage_at(
            path, {key: it for key, it in options.items() if not key.startswith("open_args_")}
        )
        self._protocol = self._storage.protocol
        self._path = self._storage.location_of(self._storage.root)
        self._filepath_arg = filepath_arg
        self._filename_suffix = filename_suffix
        self._load_args = dict(load_args or {})
        self._overwrite = overwrite
        self._save_lazily = save_lazily
        self.metadata = metadata
        if issubclass(self._dataset_type, FileDataset):
            # Shows a wrong setting now, and not when the first partition is saved.
            build_dataset("dataset", entry | {filepath_arg: self._path})

    def _with_access(self, entry: Arguments) -> Arguments:
        return {key: value for key, value in self._access.items() if value} | entry

    def load(self) -> dict[str, Any]:
        partitions = self._partitions()
        if not partitions:
            ending = f" that end in '{self._filename_suffix}'" if self._filename_suffix else ""
            raise DatasetError(
                f"No partitions found in '{self._path}': it has no files{ending}. "
                "Correct 'path', or run the node that saves them."
            )
        return {name: partial(self._load_partition, path) for name, path in partitions.items()}

    def save(self, data: Mapping[str, Any]) -> None:
        if not isinstance(data, Mapping):
            raise DatasetError(
                f"{self._label} saves a dict of partitions by name, not a {type(data).__name__}."
            )
        version = Version(None, generate_timestamp())
        paths = {
            member_path(self._storage.root, f"{name}{self._filename_suffix}"): name for name in data
        }
        if len(paths) < len(data):
            lost = next(iter(data.keys() - paths.values()))
            raise DatasetError(f"The partition {lost!r} and another would be one file. Rename it.")
        datasets = [(paths[path], self._dataset_at(path, version)) for path in sorted(paths)]
        # Other types write in place, and may refuse or add to what is there, so it goes first.
        has_drafts = all(isinstance(it, FileDataset) and it._atomic for _, it in datasets)
        if self._overwrite and not has_drafts:
            self._remove_all_but(set())
        with Drafts() as drafts:
            for name, dataset in datasets:
                if isinstance(dataset, FileDataset):
                    dataset._drafts = drafts
                part = data[name]
                dataset.save(part() if self._save_lazily and callable(part) else part)
        if self._overwrite and has_drafts:
            self._remove_all_but(drafts.targets)

    def _remove_all_but(self, kept: set[str]) -> None:
        self._storage.remove([path for path in self._files() if path not in kept])

    def _files(self, **find_args: Any) -> list[str]:
        found = self._storage.files_under(self._storage.root, **find_args)
        return [path for path in found if posixpath.basename(path) not in _NEVER_DATA]

    def _partitions(self) -> dict[str, str]:
        """Each partition's path, by its name."""
        paths = self._files(**self._load_args)
        if self._is_versioned:
            paths = list(map(_without_version, paths))
        start, suffix = len(self._storage.root), self._filename_suffix
        return {
            path[start:].lstrip("/").removesuffix(suffix): path
            for path in paths
            if path.endswith(suffix)
        }

    def _load_partition(self, path: str) -> Any:
        return self._dataset_at(path, Version(None, None)).load()

    def _dataset_at(self, path: str, version: Version) -> Dataset:
        arguments = copy_entry(self._dataset_config)
        arguments[self._filepath_arg] = self._storage.location_of(path)
        if self._is_versioned:
            arguments["version"] = version
        return guarded(self._dataset_type(**arguments), self, write=version.save is not None)

    def _exists(self) -> bool:
        return bool(self._partitions())

    def _locations(self) -> list[str]:
        return [self._path]

    def _fingerprint(self) -> str | None:
        return self._storage.fingerprint(self._storage.root)

    def _describe(self) -> Arguments:
        return {"path": self._path, "dataset": self._dataset_type.__name__}


class IncrementalDataset(PartitionedDataset):
    """Loads the data of the partitions after its checkpoint, which `confirm` moves on.

    `checkpoint` is a partition name to start after, or an entry for the dataset that keeps it,
    which may also have `comparison_func` and `force_checkpoint`.
    """

    DEFAULT_CHECKPOINT_FILENAME = "CHECKPOINT"

    def __init__(
        self,
        *,
        path: str | os.PathLike[str],
        dataset: Definition,
        checkpoint: str | Arguments | None = None,
        filepath_arg: str = "filepath",
        filename_suffix: str = "",
        credentials: Arguments | None = None,
        load_args: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        super().__init__(
            path=path,
            dataset=dataset,
            filepath_arg=filepath_arg,
            filename_suffix=filename_suffix,
            credentials=credentials,
            load_args=load_args,
            fs_args=fs_args,
            metadata=metadata,
        )
        is_entry = isinstance(checkpoint, dict)
        settings: Any = copy_entry(checkpoint) if is_entry else {"force_checkpoint": checkpoint}
        forced = settings.pop("force_checkpoint", None)
        self._forced = None if forced is None else str(forced)
        compare = settings.pop("comparison_func", operator.gt)
        self._is_after: Callable[[str, str], bool] = (
            resolve_name(compare) if isinstance(compare, str) else compare
        )
        if settings.keys() & {"versioned", "version"}:
            raise DatasetError("A checkpoint cannot be versioned. Remove 'versioned' from it.")
        default = member_path(self._storage.root, self.DEFAULT_CHECKPOINT_FILENAME)
        entry = {"type": TextDataset, "filepath": self._storage.location_of(default)} | settings
        self._checkpoint: Dataset = build_dataset("checkpoint", self._with_access(entry))
        # Kept until release, so that every node of a run gets the same partitions.
        self._new: dict[str, str] | None = None
        self._last_loaded: list[str] | None = None
        self._pinned: list[str] | None = None

    def load(self) -> dict[str, Any]:
        if self._pinned is not None:
            every = PartitionedDataset._partitions(self)
            self._new = {name: every[name] for name in self._pinned}
        if self._new is None:
            self._new = self._partitions()
        loaded = {name: self._load_partition(path) for name, path in self._new.items()}
        self._last_loaded = list(loaded)
        return loaded

    def save(self, data: Mapping[str, Any]) -> None:
        self._new = self._last_loaded = None
        super().save(data)

    def _loaded_keys(self) -> list[str] | None:
        """The partitions that `confirm` would cover, or None before any load."""
        return self._last_loaded

    def _pin_keys(self, keys: Iterable[str]) -> None:
        """Take over another object's load: `load` and `confirm` now cover exactly these."""
        self._pinned = self._last_loaded = list(keys)

    def confirm(self) -> None:
        """Move the checkpoint past what was loaded, and not past files that came in since."""
        names = self._partitions() if self._last_loaded is None else self._last_loaded
        latest = None
        for name in names:
            if latest is None or self._is_after(name, latest):
                latest = name
        if latest is not None:
            guarded(self._checkpoint, self, write=True).save(latest)

    def _partitions(self) -> dict[str, str]:
        checkpoint = self._forced
        if checkpoint is None and guarded(self._checkpoint, self, write=False).exists():
            # An editor ends the line when someone moves the checkpoint by hand.
            checkpoint = str(self._checkpoint.load()).rstrip("\r\n")
        return {
            name: path
            for name, path in super()._partitions().items()
            if checkpoint is None or self._is_after(name, checkpoint)
        }

    def _files(self, **find_args: Any) -> list[str]:
        own = set(map(_comparable, self._checkpoint._locations() or ()))
        paths = super()._files(**find_args)
        return [path for path in paths if _comparable(self._storage.location_of(path)) not in own]

    def _release(self) -> None:
        self._new = None

    def _locations(self) -> list[str]:
        return [self._path, *(self._checkpoint._locations() or ())]

    def _fingerprint(self) -> None:
        """What is new depends on the checkpoint, which the run itself moves."""


def _without_version(path: str) -> str:
    partition = posixpath.dirname(posixpath.dirname(path))
    if posixpath.basename(partition) != posixpath.basename(path):
        raise DatasetError(
            f"'{path}' is a plain file, but the partitions are versioned. Move it to "
            f"'{path}/{generate_timestamp()}/{posixpath.basename(path)}', by way of another name."
        )
    return partition


def _comparable(location: str) -> str:
    return location if "://" in location else os.path.abspath(location)
