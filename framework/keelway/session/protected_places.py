"""Every place where an environment keeps data, so that a run can be kept from writing there."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from keelway.errors import KeelwayError
from keelway.io import DataCatalog, Location
from keelway.io.patterns import fill
from keelway.io.traits import Traits
from keelway.tenancy.destinations import UnclearLocationError, destinations
from keelway.tenancy.named_locations import named_locations

_GAP = r"(\{[^{}]*\}|\*+)"
_THIS_MACHINE = r"^(127\.0\.0\.1|\[::1\])(?=:|$)"


class _Template(NamedTuple):
    """A location with gaps, as a factory or a glob has them."""

    entry: str
    folder: Location
    # For each step below the folder, its texts with the gaps between them.
    steps: list[list[str]]

    def values_for(self, place: Location) -> dict[str, str] | None:
        """What fills the gaps, if the place is, holds or lies in one of these locations."""
        if not self.folder.contains(place):
            return {} if place.contains(self.folder) else None
        values: dict[str, str] = {}
        for step, part in zip(self.steps, place.parts[len(self.folder.parts) :], strict=False):
            if not (found := re.fullmatch("(.*)".join(map(re.escape, step[::2])), part)):
                return None
            values |= zip(step[1::2], found.groups(), strict=True)
        return values


class ProtectedPlaces:
    """A table stands for its whole schema, or for the file of its database."""

    def __init__(self, catalog: DataCatalog, names: Iterable[str], root: str) -> None:
        """`names` are those that the pipelines use, which a factory may cover."""
        resolver = catalog.config_resolver
        self._names = set(catalog.keys())
        self._owners: dict[object, str] = {}
        self._holders: dict[Location, str] = {}
        self._templates: list[_Template] = []
        #: By table, an entry that cannot be built here, so that its database is not known.
        self.unplaced_tables: dict[str, str] = {}
        for name in sorted({*self._names, *filter(catalog.__contains__, names)}):
            entry = resolver.entry(name) or {}
            for location in (*self._told(catalog, name, entry), *named_locations(entry, root)):
                self._add(name, location)
        for key, entry in resolver.factories.items():
            entry = fill(entry, {})
            # Any name that fits will show the database, which the credentials hold.
            told = self._told(catalog, key, entry) if "table_name" in entry else []
            for location in (*told, *named_locations(entry, root)):
                self._add(key, location)

    def _told(self, catalog: DataCatalog, name: str, entry: Mapping[str, Any]) -> list[str]:
        try:
            locations = Traits(catalog[name]).locations() or []
        except KeelwayError:  # Nobody need have the credentials of what their run does not read.
            if "table_name" in entry:
                self.unplaced_tables[str(entry["table_name"]).lower()] = name
            return []
        schemas = set(re.findall(r'(\w+)"?\."?\w', str(entry.get("sql", ""))))
        servers = [it for it in locations if Location.parse(it).is_database]
        queried = (Location.in_database(it, schema=name) for it in servers for name in schemas)
        return [*locations, *map(str, queried)]

    def _add(self, name: str, location: str) -> None:
        if gap := re.search(_GAP, location):
            folder = location[: gap.start()].rpartition("/")[0] + "/"
            steps = [re.split(_GAP, it) for it in location[len(folder) :].split("/") if it]
            for start in _plain_places(folder, contents=False):
                # A gap in a bucket's name leaves only the protocol before it.
                start = start._replace(parts=tuple(filter(None, start.parts)))
                self._templates.append(_Template(name, start, steps))
        for place in _plain_places(location, contents=True):
            self._owners.setdefault(place, name)
            if file := _identity(place):
                self._owners.setdefault(file, name)
            for parent in place.parents():
                self._holders.setdefault(parent, name)

    def owner(self, place: Location) -> str | None:
        """The entry whose data this place is, holds or lies in."""
        for key in (place, *place.parents(), _identity(place)):
            if key in self._owners:
                return self._owners[key]
        for template in self._templates:
            if (values := template.values_for(place)) is not None:
                name = template.entry
                for gap, value in values.items():
                    name = name.replace(gap, value)
                # A factory does not hold for a name that has an entry of its own.
                if name == template.entry or name not in self._names:
                    return template.entry
        return self._holders.get(place)


def places_of(location: str, *, contents: bool) -> Iterator[Location]:
    """All that a location may mean. Raises `UnclearLocationError` where libraries would differ."""
    for place in destinations(location, contents=contents):
        if place.is_database:
            schema = Location.in_database(str(place), table="any").parents()[0]
            host, *names = (part.lower() for part in schema.parts)
            place = Location(place.protocol, (re.sub(_THIS_MACHINE, "localhost", host), *names))
        yield place


def _plain_places(location: str, *, contents: bool) -> list[Location]:
    try:
        return list(places_of(location, contents=contents))
    except UnclearLocationError:
        return [Location.parse(location)]


def _identity(place: Location) -> tuple[int, int] | None:
    """The same for a hard link, and for other letter case on a disk that ignores it."""
    if place.is_local:
        with suppress(OSError):
            found = os.stat(str(place))
            return found.st_dev, found.st_ino
    return None
