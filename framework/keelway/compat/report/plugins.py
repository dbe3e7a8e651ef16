"""Finds the installed packages that build on Kedro, and their Python files."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from keelway.compat.report.uses import files_under
from keelway.kedro_names import NEVER_LOADED, PACKAGE
from keelway.plugins.entry_points import (
    PLATFORM,
    distributions,
    entry_point_groups,
    entry_points,
    metadata_text,
)

_NEEDS_KEDRO = re.compile(r"(?im)^Requires-Dist: *kedro(?![\w.-])(?!.*extra *==)")


class Plugin(NamedTuple):
    name: str
    version: str
    # Its top-level packages and modules.
    roots: list[Path]

    def files(self) -> Iterator[Path]:
        for root in self.roots:
            yield from files_under(root, ".py") if root.is_dir() else [root]


def installed_plugins() -> Iterator[Plugin]:
    """Those that declare an entry point of Kedro's, or that require it."""
    groups = [group for group in entry_point_groups() if group.startswith(f"{PACKAGE}.")]
    entries = entry_points(*groups)
    for name, (version, folder) in sorted(distributions().items()):
        modules = [it.value for it in entries if it.distribution == name]
        is_plugin = modules or _NEEDS_KEDRO.search(metadata_text(folder, "METADATA"))
        if is_plugin and name not in (PLATFORM, *NEVER_LOADED):
            listed = re.findall(r"(?m)^(\w+)(?:/.*)?\.py,", metadata_text(folder, "RECORD"))
            # An editable install lists none of its files.
            tops = {*listed, *(re.split(r"[.:]", it)[0].strip() for it in modules)}
            yield Plugin(name, version, [root for top in sorted(tops) for root in _roots(top)])


def _roots(top: str) -> list[Path]:
    """Finding a top-level name runs none of its code."""
    spec = find_spec(top) if top.isidentifier() else None
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(it) for it in places if Path(it).is_dir() or it.endswith(".py")]
