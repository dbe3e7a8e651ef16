"""Reduces the many spellings of a location to the places that it can reach."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import unquote

_ALIASES = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfss": "abfs", "az": "abfs", "local": "file"}
# In a chained URL these only unpack or cache what the last link holds. A cache with a path of
# its own would fetch that path instead.
_is_wrapper = re.compile(r"(zip|tar)(://.*)?|(simple|file|block)cache(://)?", re.DOTALL).fullmatch
_DATABASES = ("postgresql", "mysql", "mariadb", "mssql", "oracle", "redshift")
# These say how to reach a database. Other options, such as `dbname`, can name another one.
_is_harmless_option = re.compile(
    r"(?i)(ssl\w*|connect_timeout|application_name|charset|driver|encrypt)=[^&;]*"
).fullmatch
_url = re.compile(r"([A-Za-z][\w.-]+)(?:\+\w+)?://(.*)", re.DOTALL).fullmatch
# Braces and commas count as separators because Spark expands `{a,..}`.
_climbs = re.compile(r"(^|[/\\{,])\.\.($|[/\\},])").search


class UnclearLocationError(ValueError):
    """Different libraries would take this location to mean different places."""


class Place(NamedTuple):
    protocol: str
    # For a URL, the first is the bucket or the host.
    parts: tuple[str, ...]

    def holds(self, other: "Place") -> bool:
        """Whole parts are compared, so `acme` does not hold `acme-2`."""
        return self.protocol == other.protocol and other.parts[: len(self.parts)] == self.parts

    def __str__(self) -> str:
        if self.protocol == "file":
            return str(PurePath(*self.parts))
        return f"{self.protocol}://{'/'.join(self.parts)}"


def is_url(location: str) -> bool:
    return _url(location) is not None


def place_of(location: str) -> Place:
    """The one place that a prefix of the tenants file stands for."""
    return next(places_reached(location))


def places_reached(location: str, *, contents: bool = False) -> Iterator[Place]:
    """Every place that a location may mean. `contents` adds where links inside a folder lead."""
    *wrappers, target = location.split("::")
    if not all(map(_is_wrapper, wrappers)):
        raise UnclearLocationError("it is a chained URL that does more than unpack or cache a file")
    if "\0" in target:
        raise UnclearLocationError("it holds a null character")
    url = _url(target)
    protocol, path = (url[1].lower(), url[2]) if url else ("file", target)
    protocol = _ALIASES.get(protocol, protocol)
    if protocol in ("sqlite", "duckdb"):
        protocol, path = "file", path.removeprefix("/").partition("?")[0]
    if protocol != "file":
        yield _remote(protocol, path)
        return
    for local in _local_paths(re.sub(r"^/(?=[A-Za-z]:)", "", path), contents):
        yield Place("file", PurePath(local).parts)


def _remote(protocol: str, path: str) -> Place:
    if protocol in ("http", "https"):
        path = re.split(r"[?#]", path)[0]
    if protocol in _DATABASES:
        database, _, options = path.partition("?")
        if "@" not in options and all(map(_is_harmless_option, options.split("&"))):
            path = database
    if _climbs(unquote(path)):
        raise UnclearLocationError("it holds '..', which some stores follow and others do not")
    host, _, rest = path.partition("/")
    if "\\" in host:
        raise UnclearLocationError("its host holds a backslash")
    # Before an '@' stands a user, except where it is the container.
    if protocol not in ("abfs", "oci", "wasb", "wasbs"):
        host = host.rpartition("@")[2]
    return Place(protocol, (host, *filter(None, rest.split("/"))))


def _local_paths(path: str, contents: bool) -> Iterator[str]:
    if "{" in path and _climbs(path[path.index("{") :]):
        raise UnclearLocationError("it holds '..' after a brace")
    # The system follows a link before it applies '..'; some libraries apply '..' first.
    readings = dict.fromkeys(
        os.path.realpath(reading)
        for spelling in (os.path.expanduser(path), path)
        for reading in (spelling, os.path.abspath(spelling))
    )
    yield from readings
    if contents:
        matches = glob.iglob(path, recursive=True) if re.search(r"[*?[]", path) else ()
        yield from _link_targets([*readings, *map(os.path.realpath, matches)])


def _link_targets(pending: list[str]) -> Iterator[str]:
    """These paths, and all that links under them lead to. The caller stops at the first stray."""
    seen = set()
    while pending:
        path = pending.pop()
        if path not in seen:
            seen.add(path)
            yield path
            for folder, folders, files in os.walk(path):
                children = (os.path.join(folder, name) for name in folders + files)
                pending += map(os.path.realpath, filter(os.path.islink, children))
