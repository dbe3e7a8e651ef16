"""Joins the catalogs of all projects by storage location and by table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from keelway.io import Location
from keelway.io.queries import Table
from keelway_policies.fleet.survey.facts import Project, Use
from keelway_policies.fleet.survey.locations import Place, Places, canonical


class End(NamedTuple):
    project: Project
    use: Use


class Step(NamedTuple):
    """A project that is `distance` projects away, and the dataset by which it was reached."""

    distance: int
    project: Project
    use: Use
    #: Downstream, what it then writes. Upstream, what it read to make the dataset.
    onward: list[str]
    #: Whether it was reached by a table's name, with no server to confirm it.
    is_by_name: bool


class Lineage:
    def __init__(self, projects: Iterable[Project]) -> None:
        self.ends = [End(project, use) for project in projects for use in project.uses]
        self._ends_at: dict[str, list[End]] = defaultdict(list)
        self._tables: dict[str, list[End]] = defaultdict(list)
        for end in self.ends:
            place = end.use.place
            if place.is_exact:
                self._ends_at[place.name].append(end)
            if place.table:
                self._tables[place.table.name].append(end)
        self._places = Places(self._ends_at)

    @property
    def locations(self) -> list[str]:
        return list(dict.fromkeys(use.location for _, use in self.ends))

    def place_named(self, text: str, folder: str) -> Place:
        """What a person means by a path, a URL or a table's name. A path starts at `folder`."""
        if not re.search(r"[/\\]|^[.~]", text):
            table = Table.parse(text)
            place = Place(str(table), table, "any")
            if self._touching(place):
                return place
        name, location = canonical(text, folder), Location.parse(text)
        if location.is_database and len(location.parts) > 2:
            return Place(name, Table.parse(".".join(location.parts[2:])), "known")
        return Place(name)

    def writers(self, place: Place) -> list[End]:
        return [end for end in self._touching(place) if end.use.is_written]

    def readers(self, place: Place) -> list[End]:
        return [end for end in self._touching(place) if end.use.is_read]

    def unused(self, place: Place) -> list[End]:
        """The entries there that no known node reads or writes."""
        return [it for it in self._touching(place) if not (it.use.is_read or it.use.is_written)]

    def handovers(self) -> Iterator[tuple[End, list[End]]]:
        """Each written dataset that other projects read, with those readers."""
        for writer in self.ends:
            if writer.use.is_written:
                readers = self.readers(writer.use.place)
                if others := [end for end in readers if end.project is not writer.project]:
                    yield writer, others

    def follow(self, start: Place, *, upstream: bool = False) -> list[Step]:
        """Nearest first. Inside a project, only what its nodes connect to the data is followed."""
        found = []
        # A project that reads back what it derived is reported once, where the data enters it.
        covered: set[End] = set()
        queue, seen = [(start, 1)], {start}
        for place, distance in queue:
            for end in self.writers(place) if upstream else self.readers(place):
                if end in covered:
                    continue
                project, use = end
                onward = project.sources_of(use) if upstream else project.derived_from(use)
                covered.update([end], (End(project, it) for it in onward))
                places = sorted({it.place for it in onward}, key=lambda it: it.name)
                names = list(dict.fromkeys(it.name for it in places))
                found.append(Step(distance, project, use, names, place.joins_by_name(use.place)))
                queue += [(it, distance + 1) for it in places if it not in seen]
                seen.update(places)
        return found

    def _touching(self, place: Place) -> list[End]:
        exact = self._places.overlapping(place.name) if place.is_exact else ()
        named = self._tables.get(place.table.name, ()) if place.table else ()
        return [
            *(end for it in exact for end in self._ends_at[it]),
            *(end for end in named if place.joins_by_name(end.use.place)),
        ]
