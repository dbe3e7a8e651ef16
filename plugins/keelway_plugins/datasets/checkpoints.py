"""Remembers which partitions of an incremental dataset have been read."""

import json
import operator
import posixpath
from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import Any, NamedTuple

from keelway.errors import DatasetError
from keelway.io.definitions import build_dataset
from keelway.io.traits import Traits
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.nested_datasets import Dataset, guarded
from keelway_plugins.datasets.text import TextDataset

_RECORD_VERSION = 1


class Progress(NamedTuple):
    """What a checkpoint and its record say."""

    #: The last partition that was read, as Kedro keeps it.
    checkpoint: str | None
    #: The checkpoint when the record was written. Kedro or a person may have moved it since.
    recorded_at: str | None = None
    read: frozenset[str] = frozenset()


class Checkpoint:
    """Kedro's checkpoint, and beside it a hidden record of every file that has been read.

    The checkpoint alone cannot tell a file that arrived late from one that was read.

    Args:
        entry: The catalog entry of the checkpoint, with `comparison_func` and `force_checkpoint`.
        suffix: The partitions' suffix. The record holds file names, so it outlives a change of it.
    """

    def __init__(self, entry: Arguments, suffix: str) -> None:
        forced = entry.pop("force_checkpoint", None)
        self._forced = None if forced is None else str(forced)
        compare = entry.pop("comparison_func", operator.gt)
        self._is_after: Callable[[str, str], bool] = (
            resolve_name(compare) if isinstance(compare, str) else compare
        )
        if entry.keys() & {"versioned", "version"}:
            raise DatasetError("A checkpoint cannot be versioned. Remove 'versioned' from it.")
        self._suffix = suffix
        self._dataset: Dataset = build_dataset("checkpoint", entry)
        folder, name = posixpath.split(str(entry["filepath"]))
        self._record_location = posixpath.join(folder, f".{name}.read")
        options = entry.get("fs_args") or {}
        self._record = TextDataset(
            filepath=self._record_location,
            credentials=entry.get("credentials"),
            fs_args={key: it for key, it in options.items() if not key.startswith("open_args_")},
        )

    def locations(self) -> list[str]:
        """Where the checkpoint is kept."""
        return Traits(self._dataset).locations() or []

    def unread(self, names: Iterable[str], owner: Dataset) -> list[str]:
        """Those of the partitions that the next load takes."""
        progress = Progress(self._forced) if self._forced is not None else self._progress(owner)
        return [name for name in names if self._is_unread(name, progress)]

    def confirm(self, loaded: list[str], passed_over: Iterable[str], owner: Dataset) -> None:
        """Record what was loaded, and what counted as read already. Doing so twice is harmless."""
        progress = self._progress(owner)
        latest = progress.checkpoint if self._forced is None or not loaded else None
        for name in loaded:
            if latest is None or self._is_after(name, latest):
                latest = name
        if latest is None:
            return
        read = progress.read | {name + self._suffix for name in (*loaded, *passed_over)}
        guarded(self._dataset, owner, write=True)
        # In this order, a kill between the two has files read again, and none passed over.
        if (latest, read) != (progress.recorded_at, progress.read):
            record = {"version": _RECORD_VERSION, "checkpoint": latest, "read": sorted(read)}
            guarded(self._record, owner, write=True).save(json.dumps(record, indent=0))
        if latest != progress.checkpoint:
            self._dataset.save(latest)

    def _is_unread(self, name: str, progress: Progress) -> bool:
        if progress.checkpoint is None or self._is_after(name, progress.checkpoint):
            return True
        if progress.recorded_at is None or name + self._suffix in progress.read:
            return False
        return self._is_after(progress.recorded_at, name)

    def _progress(self, owner: Dataset) -> Progress:
        # Deleting the checkpoint starts afresh, whatever the record says.
        if not guarded(self._dataset, owner, write=False).exists():
            return Progress(None)
        # An editor ends the line when someone moves the checkpoint by hand.
        checkpoint = str(self._dataset.load()).rstrip("\r\n")
        if not guarded(self._record, owner, write=False).exists():
            return Progress(checkpoint)
        try:
            record: Any = json.loads(self._record.load())
            return Progress(checkpoint, record["checkpoint"], frozenset(record["read"]))
        except (ValueError, LookupError, TypeError):
            raise DatasetError(
                f"'{self._record_location}' is not a record of the files that were read. Restore "
                "it, or delete it to count every file up to the checkpoint as read."
            ) from None
