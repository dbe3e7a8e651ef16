"""Versions are UTC timestamps, to the millisecond, that sort as text."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from keelway.errors import DatasetError

VERSION_FORMAT = "%Y-%m-%dT%H.%M.%S.%fZ"
is_timestamp = re.compile(r"\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z").fullmatch

_clock = threading.Lock()
_latest = 0


class Version(NamedTuple):
    """The version to load (None: the newest) and the version to save (None: now)."""

    load: str | None
    save: str | None


def generate_timestamp() -> str:
    """Now, or a millisecond after the previous call if that was in this millisecond too."""
    global _latest
    with _clock:
        _latest = max(_latest + 1, time.time_ns() // 1_000_000)
        return timestamp_at(_latest)


def timestamp_at(epoch_milliseconds: int) -> str:
    seconds, milliseconds = divmod(epoch_milliseconds, 1000)
    return f"{time.strftime('%Y-%m-%dT%H.%M.%S', time.gmtime(seconds))}.{milliseconds:03}Z"


def newest_first(versions: Iterable[str], saved_at: Callable[[str], float]) -> list[str]:
    """Versions in the order in which a load would take them.

    They order by name. A name such as `hotfix` would then outrank every timestamp for good, so it
    comes first only until a timestamped version is saved after it.
    """
    ordered = sorted((it for it in versions if not it.startswith(".")), reverse=True)
    stamped = list(filter(is_timestamp, ordered))
    if len(stamped) in (0, len(ordered)):
        return ordered

    def saved(version: str) -> str:
        return timestamp_at(int(saved_at(version) * 1000))

    latest = max(stamped[0], saved(stamped[0]))
    named = [it for it in ordered if not is_timestamp(it)]
    later = [it for it in named if it > stamped[0] and saved(it) > latest]
    return [*later, *stamped, *(it for it in named if it not in later)]


def check_version(version: str) -> None:
    """A version becomes a folder name, so it must not lead out of the dataset's folder."""
    if version in ("", ".", "..") or "/" in version or "\\" in version:
        raise DatasetError(
            f"'{version}' is not a version. Give one folder name, like 2026-01-31T08.00.00.000Z."
        )
