"""Files on this machine, without fsspec."""

import errno
import glob
import os
import shutil
import time
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import PurePath
from typing import IO, Any

from keelway_plugins.datasets.storage.drafts import Draft, draft_name, is_draft

_ABANDONED_AFTER_SECONDS = 24 * 3600


class LocalStorage:
    protocol = "file"

    def __init__(self, path: str) -> None:
        self.root = PurePath(os.path.expanduser(path)).as_posix()

    @property
    def filesystem(self) -> Any:
        import fsspec

        return fsspec.filesystem("file", auto_mkdir=True)

    def location_of(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern)

    def files_under(self, path: str, maxdepth: int | None = None, **_: Any) -> list[str]:
        found = []
        for folder, folders, names in os.walk(path, onerror=_raise_unless_missing):
            inner = PurePath(folder).relative_to(path).parts
            if maxdepth is not None and len(inner) + 1 >= maxdepth:
                folders.clear()
            found += ["/".join((path, *inner, name)) for name in names if not is_draft(name)]
        return sorted(found)

    def remove(self, paths: list[str]) -> None:
        for path in paths:
            os.unlink(path)
            with suppress(OSError):
                while (path := os.path.dirname(path)).startswith(f"{self.root}/"):
                    os.rmdir(path)

    def open(self, path: str, **_: Any) -> IO[bytes]:
        return open(path, "rb")

    def fingerprint(self, path: str) -> str | None:
        """Goes by content, so that neither a checkout nor a copy that keeps times misleads it."""
        from hashlib import sha256

        digest = sha256()
        files = [path] if os.path.isfile(path) else self.files_under(path)
        for name in files:
            digest.update(b"%s\0%d\0" % (os.fsencode(name[len(path) :]), os.path.getsize(name)))
            with open(name, "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()[:32] if files else None

    def draft(self, path: str, *, mode: str, **_: Any) -> Draft:
        """`mode` is "w" to replace the file, "x" to refuse if there is one, or "a" to add to it."""
        # A link stays a link, and the file that it leads to is replaced.
        target = os.path.realpath(path)
        if os.path.isdir(target):
            raise IsADirectoryError(
                f"'{path}' is a folder. If it holds versions, add 'versioned: true'."
            )
        # A rename would get round the file's permissions.
        if os.path.exists(target) and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", path)
        if os.path.exists(path) and not os.path.isfile(path):
            from tempfile import gettempdir

            # A device or a pipe, such as /dev/null, must be written to and never replaced.
            draft = os.path.join(gettempdir(), draft_name())
            return Draft(path, draft, partial(_append, draft, path))
        # On the target's file system, yet without making folders for a save that may fail.
        folder = os.path.dirname(target)
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        remove_abandoned_drafts(folder)
        draft = os.path.join(folder, draft_name())
        return Draft(path, draft, partial(_publish, draft, target, mode))


def _publish(draft: str, target: str, mode: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if mode == "a" and os.path.exists(target):
        _append(draft, target)
        return
    # Without this a power cut can leave the new name on a file whose content never arrived.
    with open(draft, "ab") as file:
        os.fsync(file.fileno())
    if mode == "x":
        try:
            os.link(draft, target)
            return
        except OSError:
            # Some file systems have no hard links, and a look beforehand must do there.
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, "Another run saved this", target) from None
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(target, draft)
    os.replace(draft, target)


def _append(draft: str, target: str) -> None:
    size = os.path.getsize(target)
    try:
        with open(draft, "rb") as source, open(target, "ab") as file:
            shutil.copyfileobj(source, file)
    except BaseException:
        with suppress(OSError):
            os.truncate(target, size)
        raise


@lru_cache(maxsize=4096)
def remove_abandoned_drafts(folder: str) -> None:
    """A killed process leaves its draft. Once a folder, or saving partitions is quadratic."""
    with suppress(OSError):
        for name in filter(is_draft, os.listdir(folder)):
            path = os.path.join(folder, name)
            if os.path.getmtime(path) < time.time() - _ABANDONED_AFTER_SECONDS:
                os.unlink(path)


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
