"""Catalog entries as a project means them: a relative path starts at the project's folder."""

import re
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from keelway.config import AbstractConfigLoader, OmegaConfigLoader
from keelway.errors import KeelwayWarning
from keelway.io.config_resolver import LocatedEntries
from keelway.io.patterns import is_pattern

_PATH_KEYS = ("filepath", "path", "filename")
# A root, a drive or a protocol.
_is_anchored = re.compile(r"[/\\]|[A-Za-z][\w+.-]*:").match


def catalog_entries(
    config: Mapping[str, Any], project_path: Path, loader: AbstractConfigLoader
) -> dict[str, Any]:
    in_factory = Path(str(project_path).replace("{", "{{").replace("}", "}}"))
    entries = {
        name: _anchored(entry, in_factory if is_pattern(str(name)) else project_path)
        for name, entry in config.items()
    }
    if not isinstance(loader, OmegaConfigLoader):
        return entries
    for name, entry in entries.items():
        if isinstance(entry, dict) and "validator" not in entry:
            _warn_of_dropped_validator(name, loader)
    return LocatedEntries(entries, partial(loader.locate, "catalog"))


def _anchored(entry: Any, root: Path) -> Any:
    if not isinstance(entry, dict):
        return entry
    anchored = dict(entry)
    for key, value in entry.items():
        if key in _PATH_KEYS and isinstance(value, str) and not _is_anchored(value):
            anchored[key] = (root / value).as_posix()
        elif isinstance(value, dict) and key != "validator":
            anchored[key] = _anchored(value, root)
    return anchored


def _warn_of_dropped_validator(name: str, loader: OmegaConfigLoader) -> None:
    if declared := loader.locate("catalog", name, "validator"):
        warnings.warn(
            f"{loader.locate('catalog', name)}: This entry replaces the whole of '{name}', and so "
            f"drops its validator ({declared}). Repeat it, or write 'validator: null'.",
            KeelwayWarning,
            stacklevel=1,
        )
