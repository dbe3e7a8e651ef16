"""A starter's `migrations/` folder: what has been renamed, for an upgrade to apply to projects."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from keelway.config.shape import nearest, read_shaped
from keelway_starters.errors import StarterError
from keelway_starters.layers import Layer
from keelway_starters.record import stays_inside
from keelway_starters.yaml_file import VERSION_1


def _text(pattern: str, expected: str) -> dict[str, Any]:
    return {"type": "string", "pattern": f"^(?:{pattern})$", "expected": expected}


def _mapping(keys: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "propertyNames": keys, "additionalProperties": values}


_WORD = r"[^\W\d]\w*"
_DOTTED = _text(rf"{_WORD}(\.{_WORD})*", "a full Python name, such as acme_lib.text.tidy_names")
_ARGUMENT = _text(_WORD, "the name of a keyword argument")
_KIND = _text(r"[\w-]+", "a kind of config file, such as parameters or catalog")
_KEY = _text(r"(([\w-]+|\*)\.)*[\w-]+", "a config key, such as model.learning_rate")
_PATH = _text(".+", "a path in the project")
_STEP = {
    "type": "object",
    "properties": {
        "find": _text(".+", "a regular expression"),
        "in": _PATH,
        "do": {"type": "string"},
    },
    "required": ["find", "do"],
    "additionalProperties": False,
}
SCHEMA = {
    "type": "object",
    "properties": {
        "version": VERSION_1,
        "why": {"type": "string", "minLength": 1},
        "python": _mapping(_DOTTED, _DOTTED),
        "arguments": _mapping(_DOTTED, _mapping(_ARGUMENT, _ARGUMENT) | {"type": "object"}),
        "datasets": _mapping(_DOTTED, _DOTTED),
        "config": _mapping(_KIND, _mapping(_KEY, _KEY) | {"type": "object"}),
        "files": _mapping(_PATH, _PATH),
        "manual": {"type": ["array", "null"], "items": _STEP},
    },
    "required": ["why"],
    "additionalProperties": False,
}

Renames = dict[str, str]


class ManualStep(NamedTuple):
    pattern: re.Pattern[str]
    #: A glob of the paths to search.
    paths: str
    instruction: str


@dataclass(frozen=True)
class Migration:
    """One file. Each mapping gives the new name for an old one."""

    #: The file's name without its suffix, by which a project's record knows it.
    name: str
    why: str
    #: Python names and dataset types alike.
    names: Renames = field(default_factory=dict)
    #: By the function or class that takes them.
    arguments: dict[str, Renames] = field(default_factory=dict)
    #: By the kind of config file.
    config: dict[str, Renames] = field(default_factory=dict)
    files: Renames = field(default_factory=dict)
    manual: tuple[ManualStep, ...] = ()


def migration_files(layers: Sequence[Layer]) -> dict[str, Path]:
    """By name, in the order in which they apply: layer by layer, and in each by number."""
    found: dict[str, Path] = {}
    for layer in layers:
        for file in sorted((layer.folder / "migrations").glob("*"), key=_by_number):
            is_read = file.suffix.lower() in (".yml", ".yaml") and not file.name.startswith(".")
            if is_read and (file.is_symlink() or file.parent.is_symlink()):
                raise StarterError(f"{file} is a link. Copy the migration in.")
            if is_read and found.setdefault(file.stem, file) != file:
                raise StarterError(f"{file} has the name of {found[file.stem]}. Rename one.")
    return found


def read_migration(file: Path, fill: Callable[[str, Path], str]) -> Migration:
    """`fill` puts the project's variables into a path."""
    document = read_shaped(file.read_bytes(), f"migrations/{file.name}", SCHEMA, StarterError)
    data = {key: value for key, value in document.data.items() if value}

    def refuse(message: str, *keys: str | int) -> StarterError:
        return StarterError(f"{nearest(document, *keys)}: {message}")

    tables: dict[tuple[str, ...], Renames]
    tables = {(key,): data.get(key, {}) for key in ("python", "datasets", "files")}
    for key in ("arguments", "config"):
        tables |= {(key, owner): renames for owner, renames in data.get(key, {}).items()}
    for keys, renames in tables.items():
        for old, new in renames.items():
            if new in renames:
                raise refuse(
                    f"'{new}' is both an old and a new name. Use two migrations.", *keys, old
                )
            if keys[0] == "config" and old.rpartition(".")[0] != new.rpartition(".")[0]:
                raise refuse("Only the last part of a key can change. Use 'manual'.", *keys, old)
    files = {}
    for old, new in data.get("files", {}).items():
        paths = [fill(path, file).removeprefix("./").rstrip("/") for path in (old, new)]
        if not all(path and stays_inside(path) for path in paths):
            raise refuse("Both paths must lie inside the project.", "files", old)
        files[paths[0]] = paths[1]
    steps = []
    for index, step in enumerate(data.get("manual", ())):
        try:
            pattern = re.compile(step["find"], re.MULTILINE)
        except re.error as error:
            raise refuse(f"'find' is no regular expression: {error}.", "manual", index) from None
        steps.append(ManualStep(pattern, fill(step.get("in", "*"), file), step["do"].strip()))
    names = data.get("python", {}) | data.get("datasets", {})
    arguments, config = data.get("arguments", {}), data.get("config", {})
    return Migration(file.stem, data["why"].strip(), names, arguments, config, files, tuple(steps))


def _by_number(file: Path) -> list[str | int]:
    """So that `10-x` comes after `9-x`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]
