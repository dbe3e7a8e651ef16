"""Finds entry points without importing what they point at.

`importlib.metadata` would do, but importing and running it takes longer than all the rest of
`keelway --help`, so the `entry_points.txt` files on `sys.path` are read directly.
"""

import os
import re
import sys
from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from typing import Any, NamedTuple

from keelway.errors import KeelwayError
from keelway.kedro_names import NEVER_LOADED, both_spellings

PLATFORM = "keelway"


class EntryPoint(NamedTuple):
    group: str
    name: str
    value: str
    distribution: str
    version: str

    def load(self) -> Any:
        module, _, attribute = self.value.partition("[")[0].partition(":")
        path = filter(None, attribute.strip().split("."))
        return reduce(getattr, path, import_module(module.strip()))


def entry_points(*groups: str) -> list[EntryPoint]:
    """Every installed entry point of these groups, whether or not it may be loaded."""
    installed = _installed(tuple(sys.path))
    return [entry for group in groups for entry in installed.get(group, ())]


def entry_point_groups() -> list[str]:
    """The name of every group that an installed distribution declares."""
    return list(_installed(tuple(sys.path)))


def permitted_entry_points(*groups: str) -> list[EntryPoint]:
    """The entry points of these groups that may be imported. All loading goes through here."""
    policy = os.environ.get("KEELWAY_POLICY")
    return [
        entry
        for entry in entry_points(*groups)
        if entry.distribution == PLATFORM
        or (
            entry.distribution not in NEVER_LOADED
            and (not policy or _is_approved(policy, entry.distribution, entry.version))
        )
    ]


@cache
def _is_approved(policy: str, distribution: str, version: str) -> bool:
    approved = _plugin_filter(policy)(distribution, version)
    if not approved:
        print(
            f"Blocked the plugin {distribution} {version}: KEELWAY_POLICY does not approve it.",
            file=sys.stderr,
        )
    return approved


@cache
def _plugin_filter(policy: str) -> Callable[[str, str], bool]:
    # Only the platform's own filter counts: a plugin must not be able to vouch for itself.
    for entry in entry_points("keelway.plugin_filters"):
        if entry.distribution == PLATFORM:
            approves: Callable[[str, str], bool] = entry.load()(policy)
            return approves
    raise KeelwayError("KEELWAY_POLICY is set, but nothing can read it. Reinstall Keelway.")


@cache
def _installed(search_path: tuple[str, ...]) -> dict[str, list[EntryPoint]]:
    groups: dict[str, list[EntryPoint]] = {}
    for distribution, (version, folder) in _distributions(search_path).items():
        for group, name, value in _declared(folder):
            entry = EntryPoint(group, name, value, distribution, version)
            groups.setdefault(group, []).append(entry)
    return groups


def distributions() -> dict[str, tuple[str, str]]:
    """The version and the metadata folder of everything installed, by normalised name."""
    return _distributions(tuple(sys.path))


@cache
def _distributions(search_path: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    for folder in reversed(search_path):
        found = found | _distributions_in(folder)
    return found


@cache
def _distributions_in(folder: str) -> dict[str, tuple[str, str]]:
    """Kept by folder, since opening a project adds one to `sys.path`."""
    found: dict[str, tuple[str, str]] = {}
    separators = re.compile(r"[-_.]+")
    is_readable = os.path.isdir(folder) and os.access(folder, os.R_OK)
    for child in sorted(os.listdir(folder)) if is_readable else ():
        if child.endswith((".dist-info", ".egg-info")):
            name, _, version = child.rpartition(".")[0].partition("-")
            place = version.partition("-")[0], f"{folder}/{child}"
            found.setdefault(separators.sub("-", name).lower(), place)
    return found


@cache
def _declared(folder: str) -> list[tuple[str, str, str]]:
    try:
        with open(f"{folder}/entry_points.txt", "rb", buffering=0) as file:
            lines = file.read().decode().splitlines()
    except OSError:
        return []
    group, ours, found = "", both_spellings(""), []
    for line in map(str.strip, lines):
        if line.startswith("["):
            group = line.strip("[]")
        elif group.startswith(ours) and "=" in line and line[0] not in "#;":
            name, _, value = line.partition("=")
            found.append((group, name.strip(), value.strip()))
    return found
