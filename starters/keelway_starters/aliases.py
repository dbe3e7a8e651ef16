"""Starters that installed packages offer by name."""

from collections.abc import Iterator
from typing import NamedTuple

from keelway.kedro_names import KEDRO_STARTERS, KEDRO_STARTERS_URL, KEDRO_VERSION, PACKAGE
from keelway.plugins import EntryPoint, permitted_entry_points
from keelway.plugins.entry_points import PLATFORM
from keelway_starters import Starter
from keelway_starters.errors import StarterError


class Alias(NamedTuple):
    starter: Starter
    distribution: str
    version: str


def aliases() -> dict[str, Alias]:
    """By name. Keelway's own come first, and no plugin can take their names. Kedro's come last."""
    entries = permitted_entry_points("keelway.starters", "kedro.starters")
    found: dict[str, Alias] = {}
    for entry in sorted(entries, key=lambda entry: entry.distribution != PLATFORM):
        for name, starter in _offered(entry):
            found.setdefault(name, Alias(starter, entry.distribution, entry.version))
    for name in KEDRO_STARTERS:
        found.setdefault(name, Alias(Starter(KEDRO_STARTERS_URL, name), PACKAGE, KEDRO_VERSION))
    return found


def _offered(entry: EntryPoint) -> Iterator[tuple[str, Starter]]:
    """An entry point of Kedro's holds a list of specs, each with an alias of its own."""
    try:
        offered = entry.load()
        if isinstance(offered, Starter):
            yield entry.name, offered._replace(template_path=str(offered.template_path))
        else:
            for spec in offered:
                yield spec.alias, Starter(str(spec.template_path), spec.directory)
    except Exception as error:  # Loading a plugin runs its code.
        raise StarterError(
            f"The starter '{entry.name}' of {entry.distribution} cannot be loaded from "
            f"{entry.value} ({type(error).__name__}: {error}). Fix or uninstall that package."
        ) from error
