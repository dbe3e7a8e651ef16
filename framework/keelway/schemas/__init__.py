"""The JSON Schema of each YAML file that people write, for editors to check and complete it.

Another package adds one through the entry point group `keelway.schemas`. The entry names a schema,
or a function that returns one.
"""

from typing import Any

from keelway.errors import InvalidValueError, did_you_mean, listed
from keelway.plugins import permitted_entry_points

_GROUP = "keelway.schemas"


def schema_names() -> list[str]:
    return sorted({entry.name for entry in permitted_entry_points(_GROUP)})


def schema_of(name: str) -> dict[str, Any]:
    entries = {entry.name: entry for entry in permitted_entry_points(_GROUP)}
    stem = name.lower().removesuffix(".yml").removesuffix(".yaml")
    if stem not in entries:
        hint = did_you_mean(stem, entries) or f" There are {listed(entries, 20)}."
        raise InvalidValueError(f"There is no schema '{name}'.{hint}")
    found = entries[stem].load()
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"Keelway {stem}"}
    return head | dict(_described(found() if callable(found) else found))


def _described(part: Any) -> Any:
    """Our own keyword `expected` becomes the description, which editors show."""
    if isinstance(part, list | tuple):
        return list(map(_described, part))
    if not isinstance(part, dict):
        return part
    shown = {key: _described(it) for key, it in part.items()}
    if isinstance(part.get("expected"), str):
        shown.setdefault("description", f"It must be {shown.pop('expected')}.")
        shown.pop("expected", None)
    return shown
