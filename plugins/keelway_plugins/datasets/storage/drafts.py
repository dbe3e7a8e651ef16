"""A file's next content, kept out of every reader's sight until it is published."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import IO, NamedTuple

NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_PREFIX = ".keelway-draft-"
_MOST_BYTES_AWAITING_UPLOAD = 1 << 30
_BLOCK = 8 << 20
_ABANDONED_AFTER_SECONDS = 24 * 3600


def draft_name() -> str:
    """A hidden name that no other save has."""
    return f"{_PREFIX}{os.urandom(8).hex()}"


class NamelessFile:
    """Temporary content, which the system takes back even if the process is killed."""

    def __init__(self) -> None:
        from tempfile import TemporaryFile  # Takes 5 ms to import, and local saves do without it.

        self._file: IO[bytes] = TemporaryFile()  # noqa: SIM115
        # Where the content lies, once it has moved into another's file.
        self._span: tuple[int, int] | None = None

    def descriptor(self) -> int:
        """A new one, for the writer to close."""
        return os.dup(self._file.fileno())

    @property
    def size(self) -> int:
        start, end = self._span or (0, os.fstat(self._file.fileno()).st_size)
        return end - start

    def blocks(self) -> Iterator[bytes]:
        size, start = self.size, self._span[0] if self._span else 0
        self._file.seek(start)
        for done in range(0, size, _BLOCK):
            yield self._file.read(min(_BLOCK, size - done))

    def move_into(self, other: "NamelessFile") -> None:
        """A process may have only so many files open, and a dataset may have more partitions."""
        shared = other._file  # noqa: SLF001
        start = shared.seek(0, os.SEEK_END)
        shared.writelines(self.blocks())
        self.close()
        self._file, self._span = shared, (start, shared.tell())

    def close(self) -> None:
        if not self._span:
            self._file.close()


@lru_cache(maxsize=4096)
def remove_abandoned_drafts(folder: str) -> None:
    """A killed process leaves its draft. Once a folder, or saving partitions is quadratic."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(_PREFIX):
                path = os.path.join(folder, name)
                if os.path.getmtime(path) < time.time() - _ABANDONED_AFTER_SECONDS:
                    os.unlink(path)


def write_all(descriptor: int, content: bytes) -> None:
    """One call of `os.write` may take only a part."""
    written = os.write(descriptor, content)
    while written < len(content):
        written += os.write(descriptor, memoryview(content)[written:])


class Draft(NamedTuple):
    """A new local file, open for writing. Hand it to `Drafts`, which closes it."""

    target: str
    local_file: str | NamelessFile
    descriptor: int
    #: Puts the content in its place, and leaves no local file.
    publish: Callable[[], None]
    #: Unless it is synced, a power cut can leave the name on content that never arrived.
    needs_sync: bool = False

    def read(self) -> bytes:
        if isinstance(self.local_file, NamelessFile):
            return b"".join(self.local_file.blocks())
        with open(self.local_file, "rb") as file:
            return file.read()

    def discard(self) -> None:
        """Remove the local file, if it is still there."""
        if isinstance(self.local_file, NamelessFile):
            self.local_file.close()
            return
        with suppress(FileNotFoundError):
            os.unlink(self.local_file)


class Drafts:
    """Publishes its drafts together when the block ends, or none of them if it raises."""

    def __init__(self) -> None:
        self.targets: set[str] = set()
        self._waiting: list[Draft] = []
        self._bytes = 0
        self._spool: NamelessFile | None = None

    @contextmanager
    def writing(self, draft: Draft) -> Iterator[IO[bytes]]:
        """The draft as a file. It has no name, which a library might record, as gzip would."""
        try:
            self._add(draft)
            with open(draft.descriptor, "wb", closefd=False) as file:
                yield file
            if draft.needs_sync:
                os.fsync(draft.descriptor)
        finally:
            os.close(draft.descriptor)

    def write(self, draft: Draft, content: bytes) -> None:
        """Fill the draft at once, which is quicker for small files."""
        try:
            self._add(draft)
            write_all(draft.descriptor, content)
            if draft.needs_sync:
                os.fsync(draft.descriptor)
        finally:
            os.close(draft.descriptor)

    def _add(self, draft: Draft) -> None:
        self._waiting.append(draft)
        self.targets.add(draft.target)
        if len(self._waiting) == 1 or isinstance(last := self._waiting[-2].local_file, str):
            return
        self._bytes += last.size
        # A remote dataset may be far larger than the local disk on which its drafts wait.
        if self._bytes > _MOST_BYTES_AWAITING_UPLOAD:
            for complete in self._waiting[:-1]:
                complete.publish()
            self._waiting, self._bytes = [draft], 0
            self._close_spool()
        else:
            self._spool = self._spool or NamelessFile()
            last.move_into(self._spool)

    def _close_spool(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool = None

    def publish(self) -> None:
        """Publish those that are written so far."""
        for draft in self._waiting:
            draft.publish()
        self._waiting = []

    def __enter__(self) -> "Drafts":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.publish()
        finally:
            for draft in self._waiting:
                draft.discard()
            self._close_spool()
