"""Texts that tell whether data is what it was.

A fingerprint is `stamp/content`. The stamp is cheap: for files, their sizes and times. The content
is a digest of the data itself, and is left out where a plain run would pay too much for it.
"""

import glob
import os
import stat
import time
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256

from keelway.io.traits import Traits

MISSING = "missing/"
# Differs from every fingerprint, also from itself.
UNKNOWN = "/"
# What a plain run reads of one dataset, only for its fingerprint: about 10 ms.
PLAIN_BYTES = 16 << 20
ALL_BYTES = 1 << 60
_BYTES_TO_OPEN = 16 << 10
# A file can be written again within one tick of the file system's clock, and keep its stamp.
_TOO_RECENT = "~"
_Files = list[tuple[str, os.stat_result]]


def digest_of(value: object) -> str:
    return sha256(repr(value).encode(errors="backslashreplace")).hexdigest()[:24]


def are_same(one: str | None, other: str | None) -> bool:
    if one is None or other is None:
        return False
    (stamp, _, content), (other_stamp, _, other_content) = one.partition("/"), other.partition("/")
    if content and other_content:
        return content == other_content
    return bool(stamp) and stamp.lstrip(_TOO_RECENT) == other_stamp.lstrip(_TOO_RECENT)


def stamp_of(fingerprint: str) -> str:
    return fingerprint.partition("/")[0].lstrip(_TOO_RECENT) or fingerprint


def essence_of(fingerprint: str) -> str:
    """The part that stays when a file is copied, if there is one."""
    return fingerprint.partition("/")[2] or stamp_of(fingerprint)


def of_path(
    path: str, most_bytes: int, like: str | None = None, most_files: int = ALL_BYTES
) -> str:
    """Of a file, a folder or a glob. `like` is an earlier fingerprint to compare it with."""
    try:
        if like and _is_still(path, like):
            return like
        files: _Files = []
        for found in _files(path):
            if len(files) == most_files:
                return UNKNOWN
            files.append(found)
        if not files and not os.path.isdir(path):
            return MISSING
        start = len(path) * (not glob.has_magic(path) or os.path.exists(path))
        named = [(name[start:], it) for name, it in files]
        stamp = digest_of(
            [(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for n, s in named]
        )
        if like and like.startswith(f"{stamp}/"):
            return like
        most_bytes = ALL_BYTES if like and not like.endswith("/") else most_bytes
        if sum(it.st_size + _BYTES_TO_OPEN for _, it in files) > most_bytes:
            return f"{stamp}/"
        names = tuple(name for name, _ in files)
        changed = max((it.st_ctime_ns for _, it in files), default=0)
        tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
        if time.time_ns() - changed > tick:
            return f"{stamp}/{_content_once(names, start, stamp)}"
        content = _content(names, start)
        return f"{_TOO_RECENT * (time.time_ns() - changed <= tick)}{stamp}/{content}"
    except (OSError, ValueError):
        return UNKNOWN


def _is_still(path: str, like: str) -> bool:
    """The quick way for one file, since a node may have 100,000 keys to look at."""
    try:
        s = os.stat(path)
    except OSError:
        return False
    stamp = f"[('', {s.st_size}, {s.st_mtime_ns}, {s.st_ctime_ns}, {s.st_ino})]"
    return like.startswith(sha256(stamp.encode()).hexdigest()[:24])


def as_just_saved(fingerprint: str, path: str) -> str:
    """For a new file that a save has just put in place, so that it is not read at every run.

    Only an edit in the same few milliseconds could keep its stamp, unless the clock is coarse.
    """
    try:
        is_fine = os.stat(path).st_ctime_ns % 1_000_000_000
    except OSError:
        return fingerprint
    return fingerprint.lstrip(_TOO_RECENT) if is_fine else fingerprint


def of_dataset(traits: Traits, most_bytes: int, like: str | None = None) -> str | None:
    """None for a dataset whose data cannot be judged, such as a query."""
    try:
        own = traits.own_fingerprint
        is_foreign = own is not None and not traits.is_approved
        if not is_foreign and (path := traits.local_path()):
            return of_path(path, most_bytes, like)
        text = own() if own else None
    except Exception:  # A store may refuse in any way. If that matters, the load or save says so.
        return UNKNOWN
    return f"/{digest_of(text)}" if text else None


def of_listing(folder: str) -> str:
    try:
        return f"/{digest_of(sorted(filter(_counts, os.listdir(folder))))}"
    except (OSError, ValueError):
        return MISSING


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


def _files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    is_glob = glob.has_magic(path) and not os.path.exists(path)
    pending = sorted(glob.glob(path, recursive=True), reverse=True) if is_glob else [path]
    folders = set()
    while pending:
        try:
            status = os.stat(name := pending.pop())
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(status.st_mode):
            yield name, status
        elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in folders:
            folders.add((status.st_dev, status.st_ino))  # Links are followed, and may loop.
            inside = sorted(filter(_counts, os.listdir(name)), reverse=True)
            pending += [f"{name}/{child}" for child in inside]


def _content(names: tuple[str, ...], start: int) -> str:
    digest = sha256()
    for name in names:
        digest.update(b"%s\0" % os.fsencode(name[start:]))
        with open(name, "rb", buffering=0) as file:
            while block := file.read(1 << 18):
                digest.update(block)
            digest.update(b"\0%d\0" % file.tell())
    return digest.hexdigest()[:24]


@lru_cache(256)
def _content_once(names: tuple[str, ...], start: int, stamp: str) -> str:
    return _content(names, start)
