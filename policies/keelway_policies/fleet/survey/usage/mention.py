"""A place where a project uses something, or where that cannot be told."""

from typing import NamedTuple

from keelway.errors import Position


class Mention(NamedTuple):
    position: Position
    #: What stands there or, if it is not certain, why.
    text: str
    is_certain: bool = True
    kind: str = ""


def doubt(position: Position, cause: str) -> Mention:
    return Mention(position, cause, is_certain=False)


def ends_with(name: str, wanted: str) -> bool:
    """By whole parts: `pandas.CSVDataset` ends with `CSVDataset`, but not with `Dataset`."""
    return f".{name}".endswith(f".{wanted}")
