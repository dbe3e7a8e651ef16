"""Decides whether a dataset may remove the files in its folder."""

import os

from keelway.errors import DatasetError, listed
from keelway.io.location import Location
from keelway.io.usage import Usage

_PROJECT_MARKS = ("pyproject.toml", ".git")
_PROJECT_FOLDERS = ("src", "conf", "tests", "notebooks", ".git", ".keelway")


class Clearing:
    """The folder of a dataset whose save removes what it did not write this time.

    Args:
        location: The folder's path or URL.
        setting: What makes the dataset remove files, as the user would write it.
    """

    def __init__(self, location: str, setting: str) -> None:
        self._location, self._setting = location, setting
        self._holds: str | None = None

    def prepare(self, usage: Usage) -> None:
        """Learn what else is in the folder. A run that would save the dataset stops now."""
        self._holds = self._what_it_holds(usage)
        if usage.in_run and usage.is_written:
            self.check()

    def check(self) -> None:
        """Raise `DatasetError` if the folder holds a project, or another entry's data."""
        place = Location.parse(self._location)
        is_project = place.is_local and any(
            os.path.lexists(f"{place}/{mark}") for mark in _PROJECT_MARKS
        )
        if holds := "a project" if is_project else self._holds:
            raise DatasetError(
                f"With {self._setting}, a save removes files from '{self._location}', but that "
                f"folder holds {holds}. Give this dataset a folder of its own."
            )

    def _what_it_holds(self, usage: Usage) -> str | None:
        folder = Location.parse(self._location).resolved()
        if usage.project_path:
            project = Location.parse(usage.project_path).resolved()
            if folder.contains(project):
                return "the project"
            is_code = project.child("src").contains(folder) or project.child(".git").contains(
                folder
            )
            if is_code or folder in map(project.child, _PROJECT_FOLDERS):
                return "the project's own files"
        inside = []
        for name, locations in usage.other_locations().items():
            places = [_without_pattern(location) for location in locations or ()]
            # An entry with the same path is another way to read the same data.
            is_other = name != usage.name and folder not in places
            if is_other and any(folder.contains(it) and not _is_part(folder, it) for it in places):
                inside.append(name)
        return f"the data of {listed(inside)}" if inside else None


def _is_part(folder: Location, inner: Location) -> bool:
    """A folder such as `year=2026` is a part of the table that it lies in."""
    return "=" in inner.parts[len(folder.parts)]


def _without_pattern(location: str) -> Location:
    """The folder that `data/parts/*.csv` reads from, or else the location itself."""
    place = Location.parse(location)
    if "*" in place.parts[-1]:
        place = place._replace(parts=place.parts[:-1])
    return place.resolved()
