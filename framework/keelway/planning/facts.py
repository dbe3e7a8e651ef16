"""What history keeps of one try of a work item, for the planner to judge it by later."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_read_json = json.JSONDecoder().raw_decode
# In place of the fingerprint of an input that nothing can judge and no node of the run made.
UNJUDGED = "unjudged/"


class Appended(NamedTuple):
    """What a node has added to one output."""

    saves: int
    # Of the data of all those saves, or None if it cannot be compared.
    digest: str | None
    is_whole: bool


class Facts(NamedTuple):
    """Datasets map to fingerprints. That of data in memory says how the data was made."""

    recipe: Mapping[str, str] = _NOTHING
    # The key of the snapshot's note.
    surroundings: str = ""
    inputs: Mapping[str, str] = _NOTHING
    outputs: Mapping[str, str] = _NOTHING
    reads: Mapping[str, str] = _NOTHING
    written: Sequence[str] = ()
    unpickled: Sequence[Sequence[str]] = ()
    doubt: str | None = None
    # Of its outputs in memory, to tell whether making them again gives the same.
    samples: Mapping[str, str] = _NOTHING
    appended: Mapping[str, Sequence[Any]] = _NOTHING
    # Of its outputs in memory that a node takes by key: see `Keys.digests`.
    parts: Mapping[str, Mapping[str, str]] = _NOTHING

    def to_json(self) -> str:
        return _to_json({key: it for key, it in zip(self._fields, self, strict=True) if it})

    @classmethod
    def from_json(cls, text: str) -> "Facts":
        # All the keys of a node begin alike, and reading that once halves the time and the memory.
        start, inputs, rest = text.partition(',"inputs":')
        if not inputs:
            return cls(**_known(text))
        return cls(**_known_start(start), **_known(f'{{"inputs":{rest}'))


def _known(text: str) -> dict[str, Any]:
    """A later Keelway may add fields."""
    fields: dict[str, Any] = _read_json(text)[0]
    return (
        fields if fields.keys() <= _FIELDS else {it: fields[it] for it in _FIELDS & fields.keys()}
    )


@lru_cache(16)
def _known_start(start: str) -> dict[str, Any]:
    return _known(f"{start}}}")


_FIELDS = frozenset(Facts._fields)
