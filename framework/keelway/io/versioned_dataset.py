"""Datasets that keep each save, as `<filepath>/<version>/<file name>`."""

import glob
import os
import warnings
from abc import ABC
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from functools import wraps
from pathlib import PurePath, PurePosixPath
from typing import Any

from keelway.errors import DatasetError, KeelwayWarning, VersionNotFoundError
from keelway.io.dataset import AbstractDataset, Loaded, Saved
from keelway.io.usage import Usage
from keelway.io.versions import Version, check_version, generate_timestamp, newest_first

# Holds a version's place in a path while the rest is escaped. No real path has this character.
_ANY = "\0"


class AbstractVersionedDataset(AbstractDataset[Saved, Loaded], ABC):
    """A dataset that can keep each save, as `<filepath>/<version>/<file name>`.

    A subclass reads from `_get_load_path()` and writes to `_get_save_path()`.

    Args:
        filepath: The path, without its protocol.
        version: What the catalog passes for `versioned: true`. With None, there is one plain file.
        exists_function: Says whether a path exists. By default, on the local disk.
        glob_function: Lists the paths that fit a pattern. By default, on the local disk.
    """

    _found_version: str | None = None
    _new_version: str | None = None
    # Set where a run repeats its own work, and so may find the version that it saved before.
    _replaces_version = False
    # None where no project has said whether a run is under way.
    _in_run: bool | None = None

    def __init__(
        self,
        filepath: PurePosixPath,
        version: Version | None,
        exists_function: Callable[[str], bool] | None = None,
        glob_function: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        self._filepath = filepath
        self._version = version
        self._exists_function = exists_function or os.path.exists
        self._glob_function = glob_function or glob.iglob

    def _prepare_for_usage(self, usage: Usage) -> None:
        if usage.in_run != self._in_run:
            self._in_run, self._found_version = usage.in_run, None

    def resolve_load_version(self) -> str | None:
        """The pinned version, else the one that this run saved, else the newest.

        A run keeps to the first version that it finds. Outside one, each call looks again.

        Raises:
            VersionNotFoundError: No version has been saved.
        """
        if not self._version:
            return None
        if self._version.load:
            return self._version.load
        return self._fetch_latest_load_version()

    def _fetch_latest_load_version(self) -> str:
        """Kedro's private name, which datasets call."""
        # Another run may have saved a newer version since; reading that would mix the two runs.
        own = self._version.save if self._version and self._in_run is not False else None
        if own and self._exists_function(str(self._get_versioned_path(own))):
            return own
        if self._found_version is None or not self._in_run:
            versions = self.list_versions(full_path=False)
            if not versions:
                raise VersionNotFoundError(
                    f"{self._label} has no saved version. Run the node that produces it first."
                )
            self._found_version = versions[0]
        return self._found_version

    def resolve_save_version(self) -> str | None:
        """The version that a save writes: the given one, or a timestamp. None without versions."""
        if not self._version:
            return None
        if self._version.save:
            return self._version.save
        self._new_version = self._new_version or generate_timestamp()
        return self._new_version

    def list_versions(self, full_path: bool = True) -> list[str]:
        """The saved versions, newest first: their paths or, without `full_path`, their names."""
        # A subclass may keep its versions elsewhere than under its file.
        pattern = glob.escape(str(self._get_versioned_path(_ANY))).replace(_ANY, "*")
        found = self._glob_function(pattern)
        paths = {PurePath(path).parent.name: path for path in found}
        versions = newest_first(paths, lambda version: self._saved_at(paths[version]))
        return [paths[version] for version in versions] if full_path else versions

    def _saved_at(self, path: str) -> float:
        """Seconds since 1970, or 0 where the storage does not tell."""
        with suppress(AttributeError, NotImplementedError, OSError):
            if (getattr(self, "_protocol", None) or "file") == "file":
                return os.path.getmtime(path)
            return float(self._fs.modified(path).timestamp())  # type: ignore[attr-defined]
        return 0

    def _at(self, version: Version) -> AbstractDataset[Saved, Loaded]:
        other: AbstractVersionedDataset[Saved, Loaded] = copy(self)
        other._version = version
        return other

    def _get_versioned_path(self, version: str) -> PurePosixPath:
        check_version(version)
        return self._filepath / version / self._filepath.name

    def _get_load_path(self) -> PurePosixPath:
        version = self.resolve_load_version()
        return self._get_versioned_path(version) if version else self._filepath

    def _get_save_path(self) -> PurePosixPath:
        version = self.resolve_save_version()
        if not version:
            return self._filepath
        if self._has_plain_file():
            raise DatasetError(
                f"'{self._filepath}' is a plain file, but with 'versioned: true' it must be a "
                "folder of versions. To keep the file as a version, move it to "
                f"'{self._get_versioned_path(generate_timestamp())}', by way of another name."
            )
        path = self._get_versioned_path(version)
        if not self._replaces_version and self._exists_function(str(path)):
            raise DatasetError(
                f"'{path}' exists, and a saved version is never overwritten. "
                "Save once in each run, or start a new session."
            )
        return path

    def _has_plain_file(self) -> bool:
        if (getattr(self, "_protocol", None) or "file") == "file":
            return os.path.isfile(self._filepath)
        filesystem = getattr(self, "_fs", None)
        return filesystem is not None and bool(filesystem.isfile(str(self._filepath)))

    @classmethod
    def _save_wrapper(cls, save: Callable[..., Any]) -> Callable[..., Any]:
        reporting_save = super()._save_wrapper(save)

        @wraps(save)
        def versioned_save(self: "AbstractVersionedDataset[Any, Any]", data: Any) -> None:
            self._found_version = self._new_version = None
            try:
                reporting_save(self, data)
            except (FileNotFoundError, NotADirectoryError) as error:
                raise self._failure("save", error) from error
            version = getattr(self, "_version", None)
            if version and version.load and version.load != self.resolve_save_version():
                warnings.warn(
                    f"{self._label} saved a new version, but it still loads {version.load}.",
                    KeelwayWarning,
                    stacklevel=2,
                )

        return versioned_save

    def _release(self) -> None:
        self._found_version = self._new_version = None
