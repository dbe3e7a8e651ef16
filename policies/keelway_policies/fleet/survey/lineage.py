"""Joins the catalogs of all projects by storage location."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from keelway_policies.fleet.survey.facts import Project, Use
from keelway_policies.fleet.survey.locations import Places


class End(NamedTuple):
    project: Project
    use: Use


class Affected(NamedTuple):
    """A project's dataset that is downstream, `distance` projects away."""

    distance: int
    project: Project
    use: Use
    writes: list[str]


class Lineage:
    def __init__(self, projects: Iterable[Project]) -> None:
        self.ends = [End(project, use) for project in projects for use in project.uses]
        self._ends_at: dict[str, list[End]] = defaultdict(list)
        for end in self.ends:
            self._ends_at[end.use.location].append(end)
        self._places = Places(self._ends_at)

    @property
    def locations(self) -> list[str]:
        return list(self._ends_at)

    def writers(self, location: str) -> list[End]:
        return [end for end in self._touching(location) if end.use.is_written]

    def readers(self, location: str) -> list[End]:
        return [end for end in self._touching(location) if end.use.is_read]

    def handovers(self) -> Iterator[tuple[End, list[End]]]:
        """Each written dataset that other projects read, with those readers."""
        for writer in self.ends:
            if writer.use.is_written:
                readers = self.readers(writer.use.location)
                if others := [end for end in readers if end.project is not writer.project]:
                    yield writer, others

    def downstream(self, location: str) -> list[Affected]:
        """Nearest first. Inside a project, only what its nodes derive from the data is followed."""
        found = []
        # A project that reads back what it derived is reported once, where the data enters it.
        covered: set[End] = set()
        queue, seen = [(location, 1)], {location}
        for place, distance in queue:
            for end in self.readers(place):
                if end in covered:
                    continue
                project, use = end
                derived = project.derived_from(use.dataset)
                covered.update([end], (End(project, it) for it in derived))
                writes = sorted({it.location for it in derived})
                found.append(Affected(distance, project, use, writes))
                queue += [(it, distance + 1) for it in writes if it not in seen]
                seen.update(writes)
        return found

    def _touching(self, location: str) -> list[End]:
        return [end for it in self._places.overlapping(location) for end in self._ends_at[it]]
