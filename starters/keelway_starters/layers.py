"""A starter is a stack of cookiecutter templates, each laid over those that it extends."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from keelway.errors import listed
from keelway_starters.errors import StarterError
from keelway_starters.packaged import is_packaged, is_starter
from keelway_starters.yaml_file import VERSION_1, read_mapping

_LIST = {"type": ["array", "null"]}
SCHEMA = {
    "properties": {
        "version": VERSION_1,
        "description": {"type": ["string", "null"]},
        "extends": _LIST,
        "optional": {
            "type": ["object", "null"],
            "additionalProperties": {
                "type": "object",
                "expected": "`{answer: layer}`, since it stands under 'optional'",
            },
        },
        "without": _LIST,
        "keep": _LIST,
    },
    "additionalProperties": False,
}


class Layer:
    """One folder: `cookiecutter.json`, the project's files, and `starter.yml`. Each is optional."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "starter.yml"
        manifest = read_mapping(self.file, SCHEMA) if self.file.is_file() else {}
        self.description: str = manifest.get("description") or ""
        self.without: list[str] = manifest.get("without") or []
        self.keep: list[str] = manifest.get("keep") or []
        self._extends: list[str] = manifest.get("extends") or []
        self._optional: dict[str, dict[str, str]] = manifest.get("optional") or {}

    @property
    def project(self) -> Path | None:
        """The folder, such as `{{ cookiecutter.repo_name }}`, that becomes the project."""
        return next(
            (f for f in sorted(self.folder.glob("*{{*cookiecutter*}}*")) if f.is_dir()), None
        )

    def variables(self) -> dict[str, Any]:
        file = self.folder / "cookiecutter.json"
        try:
            variables = json.loads(file.read_bytes()) if file.is_file() else {}
        except ValueError as error:
            raise StarterError(f"{file} is not valid JSON: {error}.") from None
        if not isinstance(variables, dict):
            raise StarterError(f"{file} must hold an object of variables and their defaults.")
        return variables

    def beneath(self, answers: Mapping[str, Any], templates: Path) -> Iterator[Path]:
        """The folders that this one extends, given a team's answers."""
        chosen = (
            name
            for question, choices in self._optional.items()
            for choice, name in choices.items()
            if str(choice) in str(answers.get(question, "")).split(",")
        )
        for name in map(str, (*self._extends, *chosen)):
            folder = (templates if is_packaged(name, templates) else self.folder) / name
            if not folder.is_dir():
                raise StarterError(
                    f"{self.file} extends '{name}', which is neither one of Keelway's starters "
                    "nor a folder, counted from that file."
                )
            yield folder.resolve()


def stack(folder: Path, answers: Mapping[str, Any], templates: Path) -> list[Layer]:
    """A starter's layers, the lowest first. One that is extended twice is laid once."""
    if not is_starter(folder):
        inside = [each.parent.name for each in folder.glob("*/cookiecutter.json")]
        inside += [each.parent.name for each in folder.glob("*/starter.yml")]
        hint = f" Choose one with --directory: {listed(set(inside))}." if inside else ""
        raise StarterError(f"{folder} has no cookiecutter.json or starter.yml.{hint}")
    laid: dict[Path, Layer] = {}

    def lay(folder: Path, above: tuple[Path, ...]) -> None:
        if folder in above:
            raise StarterError(f"{folder / 'starter.yml'} extends itself. Break the circle.")
        if folder not in laid:
            layer = Layer(folder)
            for lower in layer.beneath(answers, templates):
                lay(lower, (*above, folder))
            laid[folder] = layer

    lay(folder.resolve(), ())
    return list(laid.values())


def variables_of(layers: Sequence[Layer]) -> dict[str, Any]:
    """An upper layer's default wins, but private lists, such as `_requirements`, add up."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, default in layer.variables().items():
            if name.startswith("_") and isinstance(default, list):
                lower = merged.get(name, [])
                merged[name] = [*lower, *(item for item in default if item not in lower)]
            else:
                merged[name] = default
    return merged
