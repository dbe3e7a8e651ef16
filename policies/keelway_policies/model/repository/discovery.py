"""Finds the Keelway and Kedro projects in a folder."""

import re
from pathlib import Path

from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.model.repository.walk import is_not_source, walk

_MARK = re.compile(r"""^\s*\[\s*tool\s*\.\s*["']?(keelway|kedro)["']?\s*\]""", re.MULTILINE)
_LARGEST_PYPROJECT = 1 << 20


def is_project(folder: Path) -> bool:
    """Told from the text, so that a project whose pyproject.toml is broken is still found."""
    path = folder / "pyproject.toml"
    if not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _MARK.search(file.read(_LARGEST_PYPROJECT).replace("\0", "")) is not None
    except OSError:
        return True


def find_projects(folder: Path) -> list[Path]:
    """The projects at and under `folder`, outermost first."""

    def skip(path: str) -> bool:
        inner = folder / path
        return is_not_source(inner) or (
            inner.name in ("data", "build") and is_project(inner.parent)
        )

    entries = walk(folder, repository_root(folder) or folder.resolve(), skip)
    named = (folder / entry.path for entry in entries if entry.path.endswith("pyproject.toml"))
    return sorted({path.parent for path in named if is_project(path.parent)})


def enclosing_project(folder: Path) -> Path | None:
    return next(filter(is_project, (folder, *folder.parents)), None)
