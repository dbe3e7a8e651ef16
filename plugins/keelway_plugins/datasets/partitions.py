"""A folder of files of one type, as a dict by partition name."""

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from keelway.errors import DatasetError, KeelwayError, listed
from keelway.io import AbstractDataset, Location, Version
from keelway.io.clearing import Clearing
from keelway.io.definitions import build_dataset, copy_entry, parse_dataset_definition
from keelway.io.mocks import replacement
from keelway.io.traits import Traits
from keelway.io.usage import Usage
from keelway.io.validators.errors import DataValidationError
from keelway.io.versions import generate_timestamp
from keelway_plugins.datasets.checkpoints import Checkpoint
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.nested_datasets import Dataset, guarded, member_path
from keelway_plugins.datasets.partition import Partition
from keelway_plugins.datasets.storage import Drafts, storage_at
from keelway_plugins.datasets.text import TextDataset

Definition = str | type[Dataset] | Arguments
_NEWEST = Version(None, None)
_CHECKPOINT = "CHECKPOINT"
# What Windows hides, and what Spark and Hadoop leave beside their data.
_NEVER_DATA = ("/Thumbs.db", "/desktop.ini", "/_SUCCESS")
_OPEN_IN_OFFICE = "/~$"


class PartitionedDataset(AbstractDataset[Mapping[str, Any], dict[str, Any]]):
    """Loads as a function for each partition. Saves data, or functions that make it.

    `gone_keys` is "keep" or "drop": what a node with `each` does with a partition of this dataset
    when its input no longer has that key. `overwrite: true` means "drop".
    """

    _UNSHOWN = ("dataset_config",)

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
        gone_keys: str | None = None,
    ) -> None:
        if gone_keys not in (None, "keep", "drop"):
            raise DatasetError(f"'gone_keys' is {gone_keys!r}. Write 'keep' or 'drop'.")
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
        self._usage = Usage("")
        self._gone_keys = gone_keys or ("drop" if overwrite else None)
        self._clearing = None
        if overwrite or gone_keys == "drop":
            setting = "'overwrite: true'" if overwrite else "'gone_keys: drop'"
            self._clearing = Clearing(self._path, setting)
        self._model: FileDataset[Any, Any] | None = None
        if issubclass(self._dataset_type, FileDataset):
            # Shows a wrong setting now, and not when the first partition is saved.
            self._model = build_dataset("dataset", entry | {filepath_arg: self._path})
            self._appends = Traits(self._model).appends and not overwrite
        # A project's own subclass may work out more from its path when it is built.
        is_ours = self._dataset_type.__module__.startswith(f"{__package__}.")
        self._copies_model = is_ours and self._protocol == "file" and not self._is_versioned

    def __setattr__(self, name: str, value: Any) -> None:
        # Kedro's hooks and plugins assign it, and the data would stay where it was.
        if name == "_path" and vars(self).get(name, value) != value:
            raise DatasetError(
                f"The partitions in '{self._path}' cannot be given another path. Build a new "
                "dataset, or write kedro_datasets. before this one's type."
            )
        super().__setattr__(name, value)

    def _prepare_for_usage(self, usage: Usage) -> None:
        self._usage = usage._replace(other_locations=dict)
        if self._clearing:
            self._clearing.prepare(usage)
        if self._model:
            Traits(self._model).prepare(usage)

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
        if self._clearing:
            self._clearing.check()
        version, names = Version(None, generate_timestamp()), self._names_by_path(data)
        self._prepare_to_read_back()
        # Other types write in place, and may refuse or add to what is there, so it goes first.
        has_drafts = self._model is not None and Traits(self._model).is_atomic
        with Drafts() as drafts:
            parts = [(names[it], self._dataset_at(it, version, drafts)) for it in sorted(names)]
            if self._overwrite and not has_drafts:
                self._remove_all_but(set())
            for name, dataset in parts:
                part = data[name]
                dataset.save(self._made(name, part, drafts) if callable(part) else part)
        if self._overwrite and has_drafts:
            self._remove_all_but(drafts.targets)

    def _made(self, name: str, function: Callable[[], Any], drafts: Drafts) -> Any:
        if not self._save_lazily:
            return function
        try:
            return function()
        except Exception as error:  # The user's function may raise anything.
            # The finished ones may have taken hours. Appends wait, or the next try doubles them.
            if not self._appends:
                drafts.publish()
            if isinstance(error, DataValidationError):  # It names the partition already.
                raise
            failure = DatasetError(
                f"The function for the partition '{name}' raised {type(error).__name__}: {error}"
            )
            failure.shows_cause = not isinstance(error, KeelwayError)
            raise failure from error

    def _partition(self, key: str, path: str | None) -> Partition:
        if self._model and Traits(self._model).appends and self._usage.is_written:
            raise DatasetError(
                f"The partitions in '{self._path}' are appended to, so a key that runs again "
                "would double its rows. Remove 'mode: a' from the entry."
            )
        if path is None:
            [path] = self._names_by_path([key])
            if path != f"{self._storage.root}/{key}{self._filename_suffix}":
                raise DatasetError(
                    f"The key {key!r} would be read back from '{path}' as another key. Use keys "
                    "such as '2026/01', with single forward slashes."
                )
        is_atomic = self._model is not None and Traits(self._model).is_atomic
        return Partition(self._storage, path, self._dataset_at, is_atomic)

    def _remove_partitions(self, keys: Iterable[str]) -> None:
        if self._clearing:
            self._clearing.check()
        gone = set(map(self._partitions().get, keys))
        own = self._files(follow_links=False)
        of = _partition_of if self._is_versioned else str
        self._storage.remove([path for path in own if (it := of(path)) and it in gone])

    def _prepare_to_read_back(self) -> None:
        """What this object saves needs no guess at its layout when it is loaded."""
        self._usage = self._usage._replace(is_written=True)
        if self._model:
            Traits(self._model).prepare(self._usage)

    def _names_by_path(self, data: Iterable[str]) -> dict[str, str]:
        root = self._storage.root
        names: dict[str, str] = {}
        for name in data:
            path = member_path(root, f"{name}{self._filename_suffix}")
            if path in names:
                raise DatasetError(
                    f"The partitions {names[path]!r} and {name!r} would be one file. Rename one."
                )
            if "/." in path[len(root) :]:
                raise DatasetError(
                    f"The partition {name!r} would be a hidden file, which is never loaded. "
                    "Give it a name that starts with no dot."
                )
            names[path] = name
        return names

    def _remove_all_but(self, kept: set[str]) -> None:
        """Only what a load would take goes, and nothing in a folder that is linked from here."""
        own = self._files(follow_links=False)
        if self._is_versioned:
            own = [path for path in own if _partition_of(path)]
        old = [path for path in own if path not in kept]
        # Where letter case does not count, a save may have replaced 'B.TXT' under that name.
        if self._protocol == "file" and (twins := {path.lower(): path for path in kept}):
            old = [it for it in old if not _is_same_file(it, twins.get(it.lower()))]
        self._storage.remove(old)

    def _files(self, *, follow_links: bool = True) -> list[str]:
        root, suffix = self._storage.root, self._filename_suffix.lower()
        checkpoint = f"{root}/{_CHECKPOINT}"
        return [
            path
            for path in self._storage.files_under(
                root, follow_links=follow_links, **self._load_args
            )
            if path.lower().endswith(suffix)
            and not (path.endswith(_NEVER_DATA) or _OPEN_IN_OFFICE in path or path == checkpoint)
        ]

    def _partitions(self) -> dict[str, str]:
        """Each partition's path, by its name."""
        paths = self._files()
        if self._is_versioned:
            paths = list(dict.fromkeys(map(_without_version, paths)))
        start, end = len(self._storage.root), -len(self._filename_suffix) or None
        partitions = {path[start:end].lstrip("/"): path for path in paths}
        if len(partitions) < len(paths):
            lost = min(set(paths) - set(partitions.values()))
            raise DatasetError(
                f"'{lost}' and '{partitions[lost[start:end].lstrip('/')]}' would be one "
                "partition. Rename or remove one."
            )
        return partitions

    def _every_loader(self) -> dict[str, Callable[[], Any]]:
        every = PartitionedDataset._partitions(self)
        return {name: partial(self._load_partition, path) for name, path in every.items()}

    def _load_partition(self, path: str) -> Any:
        return self._dataset_at(path, _NEWEST).load()

    def _dataset_at(self, path: str, version: Version, drafts: Drafts | None = None) -> Dataset:
        dataset: Dataset
        if self._model and self._copies_model:
            dataset = self._model.at_local_path(path, drafts)
        else:
            arguments = copy_entry(self._dataset_config)
            arguments[self._filepath_arg] = self._storage.location_of(path)
            if self._is_versioned:
                arguments["version"] = version
            dataset = self._dataset_type(**arguments)
            if isinstance(dataset, FileDataset):
                dataset.drafts = drafts
                Traits(dataset).prepare(self._usage)
        if self._location_check is None:
            return dataset
        return guarded(dataset, self, write=drafts is not None)

    def _exists(self) -> bool:
        return bool(self._partitions())

    def _locations(self) -> list[str]:
        return [self._path]

    def _fingerprint(self) -> str | None:
        return self._storage.fingerprint(self._storage.root)

    def _describe(self) -> Arguments:
        config = {key: it for key, it in self._dataset_config.items() if key != "credentials"}
        kind = self._dataset_type.__name__
        return {"path": self._path, "dataset_type": kind, "dataset_config": config}


class IncrementalDataset(PartitionedDataset):
    """Loads the data of the partitions that have not been read. `confirm` marks them as read.

    `checkpoint` is a partition name to start after, or an entry for the dataset that keeps it,
    which may also have `comparison_func` and `force_checkpoint`.
    """

    DEFAULT_CHECKPOINT_FILENAME = _CHECKPOINT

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
        default = member_path(self._storage.root, self.DEFAULT_CHECKPOINT_FILENAME)
        entry = {"type": TextDataset, "filepath": self._storage.location_of(default)} | settings
        self._checkpoint = Checkpoint(self._with_access(entry), filename_suffix)
        # Kept until release, so that every node of a run gets the same partitions.
        self._new: dict[str, str] | None = None
        self._loaded: list[str] | None = None
        self._is_pinned = False

    def _prepare_for_usage(self, usage: Usage) -> None:
        super()._prepare_for_usage(usage)
        if usage.in_run and usage.is_read:
            self._check_folder()

    def _check_folder(self) -> None:
        """Object stores have no empty folders, and a node that saves nothing makes none."""
        is_missing = self._protocol == "file" and not os.path.isdir(self._storage.root)
        if is_missing and not self._usage.is_written:
            raise DatasetError(
                f"There is no folder '{self._path}'. Correct 'path' or, if no file has come yet, "
                "make the folder."
            )

    def load(self) -> dict[str, Any]:
        if self._new is None:
            self._check_folder()
            self._new = self._pinned_partitions() if self._is_pinned else self._partitions()
        loaded = {name: self._load_partition(path) for name, path in self._new.items()}
        self._loaded = list(loaded)
        return loaded

    def save(self, data: Mapping[str, Any]) -> None:
        self._new = None
        super().save(data)

    def confirm(self) -> None:
        """Mark as read what the last `load` returned, and no file that has come since."""
        if mock := replacement(self, IncrementalDataset, "confirm"):
            mock()
            return
        if self._loaded is None:
            self._logger.warning("%s was not loaded, so there is nothing to confirm.", self._label)
            return
        every = super()._partitions()
        read_before = every.keys() - self._checkpoint.unread(every, self)
        self._checkpoint.confirm(self._loaded, read_before, self)

    def _loaded_keys(self) -> list[str] | None:
        """The partitions that `confirm` would cover, or None before any load."""
        return self._loaded

    def _pin_keys(self, keys: Iterable[str]) -> None:
        """Take over another object's load: `load` and `confirm` now cover exactly these."""
        self._loaded, self._is_pinned, self._new = list(keys), True, None

    def _pinned_partitions(self) -> dict[str, str]:
        every, names = super()._partitions(), self._loaded or []
        if gone := set(names) - every.keys():
            raise DatasetError(
                f"The partitions {listed(gone)} were loaded earlier in this run, but are no "
                f"longer in '{self._path}'. Put them back, or start a new run."
            )
        return {name: every[name] for name in names}

    def _partitions(self) -> dict[str, str]:
        every = super()._partitions()
        return {name: every[name] for name in self._checkpoint.unread(every, self)}

    def _files(self, *, follow_links: bool = True) -> list[str]:
        own = set(map(Location.parse, self._checkpoint.locations()))
        names = tuple(place.parts[-1] for place in own)
        return [
            path
            for path in super()._files(follow_links=follow_links)
            if not (path.endswith(names) and Location.parse(self._storage.location_of(path)) in own)
        ]

    def _release(self) -> None:
        self._new = None

    def _locations(self) -> list[str]:
        return [self._path, *self._checkpoint.locations()]

    def _fingerprint(self) -> None:
        """What is new depends on the checkpoint, which the run itself moves."""


def _partition_of(path: str) -> str | None:
    """`a.csv` for `a.csv/<version>/a.csv`, and None for a file that is no version."""
    partition = posixpath.dirname(posixpath.dirname(path))
    return partition if posixpath.basename(partition) == posixpath.basename(path) else None


def _without_version(path: str) -> str:
    if partition := _partition_of(path):
        return partition
    raise DatasetError(
        f"'{path}' is a plain file, but the partitions are versioned. Move it to "
        f"'{path}/{generate_timestamp()}/{posixpath.basename(path)}', by way of another name."
    )


def _is_same_file(path: str, other: str | None) -> bool:
    return other is not None and os.path.samefile(path, other)
