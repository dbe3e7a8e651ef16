"""Joins the files of one environment, and one environment with another."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from keelway.config.errors import ConfigError
from keelway.config.reader import Document

# OmegaConf's mark for a value that is still to be given.
_UNSET = "???"


def soft_merge(base: Any, overlay: Any) -> Any:
    """Blocks merge key by key; any other value is replaced. Neither argument is changed."""
    if not (isinstance(base, dict) and isinstance(overlay, Mapping)):
        return base if isinstance(overlay, str) and overlay == _UNSET else overlay
    merged = dict(base)
    for key, value in overlay.items():
        merged[key] = soft_merge(base[key], value) if key in base else value
    return merged


def join(documents: Sequence[Document], *, by_leaf: bool) -> dict[Any, Any]:
    """No two files may have one top-level key or, `by_leaf`, give one nested key a value."""
    joined: dict[Any, Any] = {}
    for document in documents:
        for key, value in (document.data or {}).items():
            if key not in joined:
                joined[key] = value
                continue
            clash = _clash(joined[key], value, (key,)) if by_leaf else (key,)
            if str(key).startswith("_"):
                clash = _clash_of_templates(joined[key], value, key, documents)
            if clash:
                first = next(filter(None, (other.locate(*clash) for other in documents)))
                raise ConfigError(
                    f"The key '{'.'.join(map(str, clash))}' is also set in {first}. Keep one, or "
                    "move the one that should win to another environment.",
                    document.locate(*clash),
                )
            joined[key] = soft_merge(joined[key], value)
    return joined


def _clash_of_templates(
    first: Any, second: Any, key: str, documents: Sequence[Document]
) -> tuple[Any, ...] | None:
    """Each file may have its own for its anchors, but a `${…}` would get the last file's."""
    if soft_merge(first, second) == soft_merge(second, first):
        return None
    reference = rf"\$\{{\.*{re.escape(key)}[.}}\[]"
    return (key,) if any(re.search(reference, repr(it.data)) for it in documents) else None


def _clash(first: Any, second: Any, path: tuple[Any, ...]) -> tuple[Any, ...] | None:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return path
    clashes = (_clash(first[key], second[key], (*path, key)) for key in second if key in first)
    return next(filter(None, clashes), None)
