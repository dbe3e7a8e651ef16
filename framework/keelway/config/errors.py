from typing import Any

from yaml.parser import ParserError

from keelway.errors import InvalidValueError, KeelwayError, Position
from keelway.masking import mask


class ConfigError(InvalidValueError):
    """Something that a user wrote in a config file cannot be used."""

    def __init__(self, cause: str, position: Position | None = None) -> None:
        self.args = (f"{position}: {cause}" if position else cause,)
        self.position = position

    def __str__(self) -> str:
        return mask(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


class YamlError(ConfigError, ParserError):
    """A file is not YAML, or is past a limit."""


class MissingConfigException(KeelwayError):
    """A config folder, or every file of one kind, is missing."""
