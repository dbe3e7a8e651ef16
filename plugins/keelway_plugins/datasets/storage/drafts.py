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
_ABANDONED_AFTER_SECONDS = 24 * 3600


def draft_name() -> str:
    """A hidden name that no other save has."""
    return f"{_PREFIX}{os.urandom(8).hex()}"


def temporary_draft() -> tuple[str, int]:
    """The path and descriptor of a new file that only this user can read."""
    from tempfile import gettempdir  # Takes 5 ms to import, and local saves do without it.

    remove_abandoned_drafts(gettempdir())
    path = os.path.join(gettempdir(), draft_name())
    return path, os.open(path, NEW_FILE, 0o600)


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
    local_file: str
    descriptor: int
    #: Puts the content in its place, and leaves no local file.
    publish: Callable[[], None]
    needs_upload: bool = False
    #: Unless it is synced, a power cut can leave the name on content that never arrived.
    needs_sync: bool = False

    def discard(self) -> None:
        """Remove the local file, if it is still there."""
        with suppress(FileNotFoundError):
            os.unlink(self.local_file)


class Drafts:
    """Publishes its drafts together when the block ends, or none of them if it raises."""

    def __init__(self) -> None:
        self.targets: set[str] = set()
        self._waiting: list[Draft] = []
        self._bytes = 0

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
        # A remote dataset may be far larger than the local disk on which its drafts wait.
        if draft.needs_upload and len(self._waiting) > 1:
            self._bytes += os.path.getsize(self._waiting[-2].local_file)
            if self._bytes > _MOST_BYTES_AWAITING_UPLOAD:
                for complete in self._waiting[:-1]:
                    complete.publish()
                self._waiting, self._bytes = [draft], 0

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
