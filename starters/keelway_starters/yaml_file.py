"""Reads a starter's YAML files."""

from pathlib import Path
from typing import Any

from keelway.config.shape import Schema, read_shaped
from keelway_starters.errors import StarterError

VERSION_1 = {"maximum": 1, "enum": [1, "1", None]}


def read_mapping(file: Path, schema: Schema | None = None) -> dict[str, Any]:
    """A YAML file of keys and values, in the schema's shape. An empty file has none."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise StarterError(f"{file} cannot be read: {error.strerror}.") from None
    return parse_mapping(content, file, schema)


def parse_mapping(content: bytes, file: Path, schema: Schema | None = None) -> dict[str, Any]:
    """The same, for a file that has been read."""
    document = read_shaped(content, str(file), {"type": "object", **(schema or {})}, StarterError)
    return {str(key): value for key, value in document.data.items()}
