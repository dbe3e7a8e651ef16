"""Finding projects, files, objects and near misses, as `kedro.utils` offers it."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from keelway.project.metadata import find_root


def load_obj(obj_path: str, default_obj_path: str = "") -> Any:
    """The object at a dotted path. A bare name is looked up in `default_obj_path`."""
    module, _, name = obj_path.rpartition(".")
    return getattr(import_module(module or default_obj_path), name)


def find_kedro_project(current_dir: Path) -> Path | None:
    return find_root(Path(current_dir))


def is_kedro_project(project_path: str | Path) -> bool:
    folder = Path(project_path).expanduser().resolve()
    return find_root(folder) == folder


def find_config_file(filename: str, extensions: Iterable[str] = (".yml", ".yaml")) -> Path | None:
    return next(filter(Path.is_file, (Path(f"{filename}{ending}") for ending in extensions)), None)


def get_close_matches(
    input: str | list[str], targets: Iterable[str], max_suggestions: int = 3, cutoff: float = 0.6
) -> list[str]:
    known = list(targets)
    matches = (
        match
        for word in ([input] if isinstance(input, str) else input)
        for match in difflib.get_close_matches(word, known, max_suggestions, cutoff)
    )
    return list(dict.fromkeys(matches))[:max_suggestions]
