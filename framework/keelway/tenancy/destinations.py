"""Every place that a location may lead to, by links or by the quirks of a library."""

import glob
import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from keelway.io.location import Location, protocol_and_rest

# In a chained URL these only unpack or cache what the last link holds. A cache with a path of
# its own would fetch that path instead.
_is_wrapper = re.compile(r"(zip|tar)(://.*)?|(simple|file|block)cache(://)?", re.DOTALL).fullmatch
# Braces and commas count as separators because Spark expands `{a,..}`.
_climbs = re.compile(r"(^|[/\\{,])\.\.($|[/\\},])").search


class UnclearLocationError(ValueError):
    """Different libraries would take this location to mean different places."""


def destination(location: str) -> Location:
    """The one place that a prefix of the tenants file stands for."""
    return next(destinations(location))


def destinations(location: str, *, contents: bool = False) -> Iterator[Location]:
    """Every place that a location may mean. `contents` adds where links inside a folder lead."""
    if not all(map(_is_wrapper, location.split("::")[:-1])):
        raise UnclearLocationError("it is a chained URL that does more than unpack or cache a file")
    if "\0" in location:
        raise UnclearLocationError("it holds a null character")
    protocol, path = protocol_and_rest(location.rpartition("::")[2])
    if protocol == "file":
        yield from map(Location.parse, _local_paths(path, contents))
        return
    if _climbs(unquote(re.split("[?#]", path)[0] if protocol.startswith("http") else path)):
        raise UnclearLocationError("it holds '..', which some stores follow and others do not")
    if "\\" in path.partition("/")[0]:
        raise UnclearLocationError("its host holds a backslash")
    yield Location.parse(location)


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
