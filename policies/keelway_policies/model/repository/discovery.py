"""Finds the Keelway and Kedro projects in a folder."""

import os
import posixpath
import re
import sys
from pathlib import Path

from keelway_policies.model.repository.tracking import Repository, repository_root
from keelway_policies.model.repository.walk import is_not_source, walk

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MARK = re.compile(r"""^\s*\[\s*tool\s*\.\s*["']?(keelway|kedro)["']?\s*\]""", re.MULTILINE)
_LARGEST_PYPROJECT = 8 << 20
_TEMPLATE_FILES = ("cookiecutter.json", "starter.yml", "copier.yml", "copier.yaml")


def is_project(folder: Path) -> bool:
    """Told from the text first, so that a project whose pyproject.toml is broken is still found."""
    path = os.path.join(folder, "pyproject.toml")
    if not os.path.isfile(path):
        return False
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_PYPROJECT).replace("\0", "")
    except OSError:
        return True
    return _MARK.search(text) is not None or _has_table_without_heading(text)


def _has_table_without_heading(text: str) -> bool:
    """As in `tool.keelway.package_name = "shop"`."""
    try:
        tools = tomllib.loads(text)["tool"] if "package_name" in text else {}
        return any("package_name" in tools.get(name, ()) for name in ("keelway", "kedro"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def find_projects(folder: Path) -> list[Path]:
    """The projects at and under `folder`, outermost first.

    Hidden folders, data and build output are not searched, but what git tracks counts anywhere.
    """

    def skip(path: str) -> bool:
        inner = folder / path
        return is_not_source(inner) or (
            inner.name in ("data", "build") and is_project(inner.parent)
        )

    paths = {
        entry.path for entry in walk(folder, repository_root(folder) or folder.resolve(), skip)
    }
    named = (
        p for p in paths | Repository(folder).tracked if posixpath.basename(p) == "pyproject.toml"
    )
    roots = ((folder / path).parent for path in named if not _is_template(folder, path))
    return sorted(filter(is_project, roots))


def _is_template(folder: Path, path: str) -> bool:
    """Whether it lies in a folder such as `{{ cookiecutter.repo_name }}`, in a starter."""
    outer = posixpath.dirname(path.partition("{{")[0])
    return "{{" in path and any((folder / outer / name).is_file() for name in _TEMPLATE_FILES)


def why_no_project(folder: Path) -> str:
    """Words to follow the name of a folder in which no project was found."""
    return why_too_old(folder) or (
        "holds no project: no pyproject.toml has [tool.keelway] or [tool.kedro]"
    )


def why_too_old(folder: Path) -> str:
    """The same for one with a project of Kedro 0.16 or before. Empty for any other."""
    if not any(
        found for pattern in (".kedro.yml", "*/.kedro.yml") for found in folder.glob(pattern)
    ):
        return ""
    return (
        "has a .kedro.yml, so its project is older than Keelway can read. "
        "Move it to Kedro 0.18 first, by Kedro's own migration guides"
    )


def enclosing_project(folder: Path) -> Path | None:
    return next(filter(is_project, (folder, *folder.parents)), None)
