"""Makes an append to a local file whole or absent, without copying the file.

While an append is under way, a hidden journal beside the file says where the file ended and what
is being added. The append counts once the journal is gone. If a kill leaves the journal, readers
stop where the file ended, and the next append cuts it back. The caller holds the file's lock.
"""

import os
from contextlib import suppress
from typing import IO
from zlib import crc32

from keelway.errors import DatasetError
from keelway_plugins.datasets.storage.drafts import write_all
from keelway_plugins.datasets.storage.permissions import create_like

_FORMAT = b"keelway-append 1"
# This much of the earlier content tells the file from another that has taken its name.
_EARLIER_BYTES = 4096


def journal_of(path: str) -> str:
    """Where the journal of a file lies. `path` must not end in a link."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.keelway-append-{name[-50:]}-{crc32(os.fsencode(name)):x}"


def whole_size(file: IO[bytes], path: str) -> int:
    """The file's size, without what an interrupted append has left."""
    size = os.fstat(file.fileno()).st_size
    try:
        with open(journal_of(path), "rb") as journal:
            heading, expected = journal.readline(), journal.read()
    except FileNotFoundError:
        return size
    if not (heading.startswith(_FORMAT) and heading.endswith(b"\n")):
        return size
    start, end = map(int, heading.split()[-2:])
    file.seek(start)
    found = file.read(len(expected) + 1)
    file.seek(0)
    if size <= end or found[: end - start] != expected[: end - start]:
        return size
    if not expected.startswith(found):
        raise DatasetError(
            f"An append to '{path}' was interrupted after byte {end}, and another program has "
            f"written to the file since. Check the file's end, then delete '{journal_of(path)}'."
        )
    return end


def append(file: IO[bytes], path: str, size: int, addition: bytes) -> None:
    """Add to an unbuffered file, whose `whole_size` is `size`."""
    descriptor = file.fileno()
    status = os.fstat(descriptor)
    if status.st_size > size:
        file.truncate(size)
    forget(path)
    start = file.seek(max(0, size - _EARLIER_BYTES))
    earlier = file.read(size - start)
    try:
        with open(create_like(journal_of(path), path, status), "wb") as journal:
            journal.writelines([b"%s %d %d\n" % (_FORMAT, start, size), earlier, addition])
            journal.flush()
            os.fsync(journal.fileno())
        write_all(descriptor, addition)
        os.fsync(descriptor)
    except BaseException:  # An interrupt must not leave half an append.
        file.truncate(size)
        forget(path)
        raise
    os.unlink(journal_of(path))


def forget(path: str) -> None:
    """Remove the file's journal, if it has one."""
    with suppress(FileNotFoundError):
        os.unlink(journal_of(path))
