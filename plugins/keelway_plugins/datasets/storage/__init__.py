"""Where files lie. Every save is written as a draft, and takes the file's place only when whole."""

import os
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

from keelway.io.paths import get_protocol_and_path
from keelway_plugins.datasets.storage.drafts import Draft, Drafts
from keelway_plugins.datasets.storage.local import LocalStorage

if TYPE_CHECKING:
    from keelway_plugins.datasets.storage.remote import RemoteStorage

__all__ = ["Draft", "Drafts", "LocalStorage", "Storage", "storage_at"]

Storage: TypeAlias = "LocalStorage | RemoteStorage"


def storage_at(location: str | os.PathLike[str], options: dict[str, Any]) -> Storage:
    """`options` are the credentials and settings of fsspec's file system for the location."""
    location = os.fspath(location)
    protocol, path = get_protocol_and_path(location)
    is_chained = "::" in location and "://" in location
    if protocol == "file" and not is_chained:
        return LocalStorage(PurePath(os.path.expanduser(path)).as_posix())
    from keelway_plugins.datasets.storage.remote import RemoteStorage  # 4 ms of a local run.

    return RemoteStorage(location, options)
