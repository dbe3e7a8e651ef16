"""Tells when two catalogs mean the same place in storage."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from keelway.io import Location

_GLOB = re.compile(r"[*?[]")


def canonical(location: str, base: str) -> str:
    """One spelling for a place, without credentials. `base` is where relative paths start."""
    # A catalog may have been written on Windows.
    return str(Location.parse(location.replace("\\", "/"), base))


class Places:
    """Finds the locations that share data with one: itself, its folders and its contents."""

    def __init__(self, locations: Iterable[str]) -> None:
        self._at: dict[str, list[str]] = defaultdict(list)
        self._under: dict[str, list[str]] = defaultdict(list)
        for location in dict.fromkeys(locations):
            self._at[_fixed_part(location)].append(location)
            for folder in _folders(_fixed_part(location)):
                self._under[folder].append(location)

    def overlapping(self, location: str) -> list[str]:
        fixed = _fixed_part(location)
        near = [it for place in (fixed, *_folders(fixed)) for it in self._at.get(place, ())]
        return [it for it in (*near, *self._under.get(fixed, ())) if _overlap(location, it)]


def _fixed_part(location: str) -> str:
    """The folder before the first wildcard."""
    wildcard = _GLOB.search(location)
    return location[: wildcard.start()].rpartition("/")[0] if wildcard else location


def _folders(location: str) -> Iterator[str]:
    while (location := location.rpartition("/")[0]) and not location.endswith(":/"):
        yield location


def _overlap(one: str, other: str) -> bool:
    """One is the other's prefix, segment by segment."""
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    for a, b in pairs:
        if "**" in (a, b):
            return True
        if a != b and not fnmatchcase(a, b) and not fnmatchcase(b, a):
            return False
    return True
