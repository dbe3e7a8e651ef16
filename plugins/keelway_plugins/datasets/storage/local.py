"""Files on this machine, without fsspec, which takes longer to import than a small run does."""

import errno
import glob
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import PurePath
from typing import IO, Any

from keelway_plugins.datasets.storage import journal
from keelway_plugins.datasets.storage.drafts import (
    NEW_FILE,
    Draft,
    Drafts,
    NamelessFile,
    draft_name,
    remove_abandoned_drafts,
)
from keelway_plugins.datasets.storage.local_listing import files_under
from keelway_plugins.datasets.storage.locks import locked
from keelway_plugins.datasets.storage.permissions import create_like
from keelway_plugins.datasets.storage.ranges import Change, first_bytes

_READ_UNLESS_LINK = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class LocalStorage:
    """`root` is a file or a folder, written with forward slashes."""

    protocol = "file"
    can_append = True

    def __init__(self, root: str) -> None:
        self.root = root

    @property
    def filesystem(self) -> Any:
        import fsspec  # Takes 30 ms to import, and only other people's code asks for this.

        return fsspec.filesystem("file", auto_mkdir=True)

    def moved_to(self, root: str) -> "LocalStorage":
        return LocalStorage(root)

    def location_of(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern)

    def files_under(
        self, path: str, *, follow_links: bool = True, maxdepth: int | None = None, **_: Any
    ) -> list[str]:
        """The files at any depth that are not hidden, in order."""
        return files_under(path, follow_links, maxdepth)

    def remove(self, paths: list[str]) -> None:
        """Remove files, and the folders under the root that this leaves empty."""
        for path in paths:
            os.unlink(path)
            journal.forget(path)
            with suppress(OSError):
                while (path := os.path.dirname(path)).startswith(f"{self.root}/"):
                    os.rmdir(path)

    @contextmanager
    def reading(self, path: str, **_: Any) -> Iterator[IO[bytes]]:
        """The file, without any part of an unfinished append. Appends wait for the block."""
        with open(path, "rb") as file, locked(file.fileno(), path, exclusive=False):
            yield _whole(file, path)

    def snapshot(self, path: str, **_: Any) -> IO[bytes]:
        """The file as it is now, for a reader that takes its time. Appends do not wait."""
        file = open(path, "rb")  # noqa: SIM115 - The snapshot closes it.
        if not file.seekable():
            return file
        with locked(file.fileno(), path, exclusive=False):
            size = journal.whole_size(file, _through_link(path))
        return first_bytes(size, partial(_range, file), file.close)

    def read(self, path: str, **_: Any) -> bytes:
        """What `reading` gives, in a third of the time for a small file."""
        try:
            descriptor = os.open(path, _READ_UNLESS_LINK)
        except OSError:
            return self._read_locked(path)
        try:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                return b"".join(iter(partial(os.read, descriptor, 1 << 16), b""))
            content = os.read(descriptor, status.st_size + 1)
            # An append that overlapped this read still has its journal, or has changed the size.
            has_journal = os.access(journal.journal_of(path), os.F_OK)
            if not has_journal and os.lseek(descriptor, 0, os.SEEK_END) == len(content):
                return content
        finally:
            os.close(descriptor)
        return self._read_locked(path)

    def _read_locked(self, path: str) -> bytes:
        with self.reading(path) as file:
            return file.read()

    def fingerprint(self, path: str) -> str | None:
        """The planner judges local files itself. This serves a subclass that builds on that."""
        from keelway.planning import fingerprints  # A catalog used alone loads no planner.

        found = fingerprints.of_path(path, fingerprints.ALL_BYTES)
        return found.partition("/")[2] or None

    def draft(self, path: str, *, is_new: bool = False, **_: Any) -> Draft:
        """A draft of the file. With `is_new`, publishing it fails if the file exists by then."""
        target, status = path, _status(path)
        if status and stat.S_ISLNK(status.st_mode):
            # A link stays a link, and the file that it leads to is replaced.
            target = _through_link(path)
            status = os.stat(path) if os.path.exists(path) else None
        if status:
            if stat.S_ISDIR(status.st_mode):
                raise IsADirectoryError(
                    f"'{path}' is a folder. If it holds versions, add 'versioned: true'."
                )
            # A rename would get round the file's permissions.
            if not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, "The file is read-only", path)
            if not stat.S_ISREG(status.st_mode):
                # A device or a pipe, such as /dev/null, must be written to and never replaced.
                file = NamelessFile()
                return Draft(path, file, file.descriptor(), partial(_copy_to_device, file, path))
        # On the target's file system, yet without making folders for a save that may fail.
        folder = _folder_of(target)
        while True:
            draft = f"{folder}/{draft_name()}"
            try:
                descriptor = (
                    create_like(draft, target, status)
                    if status
                    else os.open(draft, NEW_FILE, 0o666)
                )
                break
            except FileNotFoundError:
                if folder == (folder := _folder_of(folder)):
                    raise
        remove_abandoned_drafts(folder)
        publish = partial(_publish, draft, target, is_new)
        return Draft(path, draft, descriptor, publish, needs_sync=True)

    def update(self, path: str, change: Change, *, appends: bool, **_: Any) -> None:
        """Add to the file, or else replace it, with what `change` makes of its content.

        No other update comes between the reading and the writing.
        """
        target = _through_link(path)
        while True:
            if not os.path.isfile(path):
                with suppress(FileExistsError):
                    return self._write(path, change(io.BytesIO()), is_new=True)
                if not os.path.isfile(path):
                    raise NotADirectoryError(errno.ENOTDIR, "Its folder is a file", path)
            with open(target, "r+b", 0) as file, locked(file.fileno(), path, exclusive=True):
                # The file may have been replaced while we waited for its lock.
                status = _status(target)
                if not (status and os.path.samestat(status, os.fstat(file.fileno()))):
                    continue
                size = journal.whole_size(file, target)
                content = change(first_bytes(size, partial(_range, file)))
                if appends:
                    return journal.append(file, target, size, content)
                if os.name == "nt":
                    file.close()  # Windows replaces no file that is open.
                return self._write(path, content, is_new=False)

    def _write(self, path: str, content: bytes, *, is_new: bool) -> None:
        with Drafts() as drafts:
            drafts.write(self.draft(path, is_new=is_new), content)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


def _folder_of(path: str) -> str:
    folder, slash, _ = path.rpartition("/")
    return folder or slash or "."


def _through_link(path: str) -> str:
    return PurePath(os.path.realpath(path)).as_posix() if os.path.islink(path) else path


def _range(file: IO[bytes], start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _whole(file: IO[bytes], path: str) -> IO[bytes]:
    target = _through_link(path)
    if not os.access(journal.journal_of(target), os.F_OK):
        return file
    return first_bytes(journal.whole_size(file, target), partial(_range, file))


def _publish(draft: str, target: str, is_new: bool) -> None:
    place = _link if is_new else os.replace
    # A journal that an interrupted append has left is not about the new content.
    is_stale = os.access(journal.journal_of(target), os.F_OK)
    if is_stale and not os.path.exists(target):
        journal.forget(target)
    try:
        place(draft, target)
    except FileNotFoundError:
        os.makedirs(_folder_of(target), exist_ok=True)
        place(draft, target)
    if is_stale and not is_new:
        journal.forget(target)


def _link(draft: str, target: str) -> None:
    try:
        os.link(draft, target)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:
        # Some file systems have no hard links. Making the name first keeps other savers out.
        os.close(os.open(target, NEW_FILE, 0o600))
        os.replace(draft, target)
    else:
        os.unlink(draft)


def _copy_to_device(draft: NamelessFile, target: str) -> None:
    with open(target, "ab") as device:
        device.writelines(draft.blocks())
    draft.close()
