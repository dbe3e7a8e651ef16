"""Locks on open files. The system lets go of one when its process ends, however it ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from keelway.errors import DatasetError

if sys.platform == "win32":
    import errno
    import msvcrt
    import os

    def _on_far_byte(descriptor: int, action: int) -> None:
        # A lock on Windows keeps readers out, so it lies on a byte that no file reaches.
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, 1 << 43, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, action, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

    def _lock(descriptor: int, exclusive: bool) -> None:
        while True:
            try:
                return _on_far_byte(descriptor, msvcrt.LK_LOCK)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:
                    raise

    def _unlock(descriptor: int) -> None:
        _on_far_byte(descriptor, msvcrt.LK_UNLCK)

else:
    import fcntl

    def _lock(descriptor: int, exclusive: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(descriptor: int, path: str, *, exclusive: bool) -> Iterator[None]:
    """Wait for the lock. Where there are none, nothing can append, so a reader needs none."""
    try:
        _lock(descriptor, exclusive)
    except OSError as error:
        if exclusive:
            raise DatasetError(
                f"'{path}' is on a file system without locks ({error.strerror}), so an append "
                "could lose rows. Save each batch as a file, with partitions.PartitionedDataset."
            ) from None
    try:
        yield
    finally:
        # Closing is not enough: a process that was forked meanwhile shares the lock.
        with suppress(OSError):
            _unlock(descriptor)
