"""Finds entry points without importing what they point at.

`importlib.metadata` would do, but it takes 78 ms where this takes 9, which is more than all the
rest of `keelway --help`. So the metadata on `sys.path` is read directly, from the same places.
"""

import os
import re
import sys
from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from typing import Any, NamedTuple
from zipimport import zipimporter

from keelway.errors import KeelwayError
from keelway.kedro_names import NEVER_LOADED, PACKAGE, both_spellings

PLATFORM = "keelway"


class PluginError(KeelwayError, ImportError):
    """A plugin that was written for Kedro needs a name that is not there."""


class EntryPoint(NamedTuple):
    group: str
    name: str
    value: str
    distribution: str
    version: str

    def load(self) -> Any:
        module, _, attribute = self.value.partition("[")[0].partition(":")
        path = filter(None, attribute.strip().split("."))
        try:
            return reduce(getattr, path, import_module(module.strip()))
        except (ImportError, AttributeError) as error:
            if not self.group.startswith(f"{PACKAGE}."):
                raise
            cause = str(error).removesuffix(" (unknown location)")
            fix = "Install what it needs, or uninstall it."
            if f"'{PACKAGE}." in cause:
                fix = "Upgrade or uninstall it. `keelway compat report` lists all that it misses."
            raise PluginError(
                f"The plugin {self.distribution} {self.version} cannot be loaded: {cause}. {fix}"
            ) from error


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
        found = found | _distributions_in(os.path.abspath(folder))
    return found


@cache
def _distributions_in(folder: str) -> dict[str, tuple[str, str]]:
    """Kept by folder, since opening a project adds one to `sys.path`."""
    found: dict[str, tuple[str, str]] = {}
    separators = re.compile(r"[-_.]+")
    for child in _children(folder):
        place = f"{folder}/{child}"
        is_egg = child == "EGG-INFO" and folder.lower().endswith(".egg")
        if is_egg or child.lower().endswith((".dist-info", ".egg-info")):
            named = os.path.basename(folder) if is_egg else child
            name, _, rest = named.rpartition(".")[0].partition("-")
            version = rest.partition("-")[0] or _stated_version(place)
            found.setdefault(separators.sub("-", name).lower(), (version, place))
    return found


def _children(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except NotADirectoryError:
        import zipfile  # Slow to import, and few paths hold an archive.

        if not zipfile.is_zipfile(folder):
            return []
        with zipfile.ZipFile(folder) as archive:
            return sorted({name.partition("/")[0] for name in archive.namelist()})
    except OSError:
        return []


def metadata_text(folder: str, name: str) -> str:
    """A file of a distribution's metadata, on disk or in a zip file. Empty if there is none."""
    try:
        try:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                return file.read().decode(errors="replace")
        except NotADirectoryError:
            return zipimporter(folder).get_data(f"{folder}/{name}").decode(errors="replace")
    except (OSError, ImportError):
        return ""


def _stated_version(folder: str) -> str:
    """For a folder whose name has none, as `pip install -e` leaves it."""
    text = metadata_text(folder, "PKG-INFO") or metadata_text(folder, "METADATA")
    return found[1] if (found := re.search(r"(?m)^Version: *(\S+)", text)) else ""


@cache
def _declared(folder: str) -> list[tuple[str, str, str]]:
    lines = metadata_text(folder, "entry_points.txt").splitlines()
    group, ours, found = "", both_spellings(""), []
    for line in map(str.strip, lines):
        if line.startswith("["):
            group = line.strip("[]")
        elif group.startswith(ours) and "=" in line and line[0] not in "#;":
            name, _, value = line.partition("=")
            found.append((group, name.strip(), value.strip()))
    return found
