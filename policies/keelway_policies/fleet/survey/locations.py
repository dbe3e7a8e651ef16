"""Tells when two catalogs mean the same place in storage."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from keelway.io import Location
from keelway.io.queries import Table

_GLOB = re.compile(r"[*?[{]")
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_AZURE_ACCOUNT = re.compile(r"^(abfs://[^/@]*)@[^/]*")
# Other ways to the same storage: Spark's names on Databricks, and the clouds' web addresses.
_SAME_PLACE = {
    r"dbfs:/+(?=Volumes/)|file:/(?!/)": "/",
    r"dbfs:/+": "/dbfs/",
    r"https://([^/]+)\.s3([.-][\w-]+)?\.amazonaws\.com/([^?]*).*": r"s3://\1/\3",
    r"https://storage\.googleapis\.com/([^?]*).*": r"gs://\1",
    r"https://(\w+\.(?:blob|dfs)\.core\.windows\.net)/([^/?]+)([^?]*).*": r"abfs://\2@\1\3",
}


class Place(NamedTuple):
    """A file, a folder or a table."""

    #: Its canonical location or, for a table without a server, its schema and name.
    name: str
    table: Table | None = None
    #: Of a table. "file" is SQLite's or DuckDB's, and "any" is for a name that a person asks about.
    server: Literal["known", "unknown", "file", "any"] = "known"
    #: Whether a `*` in its name stands for what only a run knows.
    is_guess: bool = False

    @property
    def is_exact(self) -> bool:
        return self.server in ("known", "file")

    def joins_by_name(self, other: "Place") -> bool:
        """Whether the two may be one table, though that cannot be confirmed."""
        servers = {self.server, other.server}
        is_open = "any" in servers or ("unknown" in servers and "file" not in servers)
        return bool(is_open and self.table and other.table and self.table.may_be(other.table))

    def lies_in(self, other: "Place") -> bool:
        return self.name.count("/") >= other.name.count("/") and _overlap(self.name, other.name)


def canonical(location: str, base: str) -> str:
    """One spelling for a place, without credentials. `base` is where relative paths start."""
    # A catalog may have been written on Windows.
    location = location.replace("\\", "/")
    for spelling, usual in _SAME_PLACE.items():
        location = re.sub(f"^(?:{spelling})", usual, location)
    return str(Location.parse(location, base))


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
    location = _AZURE_ACCOUNT.sub(r"\1", location)
    wildcard = _GLOB.search(location)
    return location[: wildcard.start()].rpartition("/")[0] if wildcard else location


def _folders(location: str) -> Iterator[str]:
    while (location := location.rpartition("/")[0]) and not location.endswith(":/"):
        yield location


def _overlap(one: str, other: str) -> bool:
    """One is the other's prefix, segment by segment."""
    if not (_AZURE_ACCOUNT.match(one) and _AZURE_ACCOUNT.match(other)):
        # A URL without an account takes it from the credentials, so it may be any.
        one, other = (_AZURE_ACCOUNT.sub(r"\1", it) for it in (one, other))
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    for a, b in pairs:
        if "**" in (a, b):
            return True
        if a != b and not _matches(a, b) and not _matches(b, a):
            return False
    return True


def _matches(name: str, glob: str) -> bool:
    if choice := _CHOICE.search(glob):  # Spark's `{a,b}`.
        before, after = glob[: choice.start()], _CHOICE.sub("*", glob[choice.end() :])
        return any(fnmatchcase(name, before + it + after) for it in choice[1].split(","))
    if "*" not in name or "*" not in glob:
        return fnmatchcase(name, glob)
    # Two globs, such as `2024-*` and `*.csv`, share a name if their starts agree, and their ends.
    starts = sorted((it.partition("*")[0] for it in (name, glob)), key=len)
    ends = sorted((it.rpartition("*")[2] for it in (name, glob)), key=len)
    return fnmatchcase(starts[1], f"{starts[0]}*") and fnmatchcase(ends[1], f"*{ends[0]}")
