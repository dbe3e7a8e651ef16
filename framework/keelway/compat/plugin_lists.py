"""Plugins declare what they add under `kedro.<kind>` or `keelway.<kind>`."""

from collections.abc import Iterable

from keelway.compat import current
from keelway.kedro_names import both_spellings
from keelway.plugins import EntryPoint, permitted_entry_points


def enabled_entry_points(*kinds: str, disabled: Iterable[str] | None = None) -> list[EntryPoint]:
    """Those that the policy permits and, by default, that the current project leaves on."""
    permitted = permitted_entry_points(*both_spellings(*kinds))
    if permitted and disabled is None and current.project:
        disabled = current.project.settings.DISABLE_HOOKS_FOR_PLUGINS
    off = {name.lower().replace("_", "-") for name in disabled or ()}
    return [entry for entry in permitted if entry.distribution not in off]
