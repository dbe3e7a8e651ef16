"""The installed distributions that some modules come from, and those that these need."""

import re
import sys
from collections.abc import Iterable
from functools import cache

from keelway.plugins.entry_points import distributions, metadata_text

_REQUIREMENT = r"(?m)^Requires-Dist: *([\w.-]+)(.*)$"


def distributions_of(modules: Iterable[str]) -> set[str]:
    return {name for module in modules for name in _providers(module)}


def distributions_behind(modules: Iterable[str]) -> set[str]:
    """An optional dependency counts if it is installed, since a library may use it unasked."""
    installed = distributions()
    pending = [(name, True) for name in distributions_of(modules)]
    expanded = set()
    while pending:
        name, is_direct = pending.pop()
        if name in installed and (name, is_direct) not in expanded:
            expanded.add((name, is_direct))
            # Keelway's extras are named by the datasets that use them.
            if name != "keelway":
                pending += [(need, False) for need, extra in _needs(name) if is_direct or not extra]
    return {name for name, _ in expanded}


def all_versions() -> dict[str, str]:
    return {name: version for name, (version, _) in sorted(distributions().items())}


@cache
def _providers(module: str) -> list[str]:
    name = "keelway" if module.startswith("keelway_") else _normalised(module)
    if name in distributions() or module in sys.stdlib_module_names:
        return [name]
    return [_normalised(name) for name in _distributions_by_module().get(module, ())]


@cache
def _distributions_by_module() -> dict[str, list[str]]:
    from importlib.metadata import packages_distributions  # 80 ms, and needed only after a change.

    return dict(packages_distributions())


@cache
def _needs(name: str) -> list[tuple[str, bool]]:
    text = metadata_text(distributions()[name][1], "METADATA")
    return [(_normalised(need), "extra" in rest) for need, rest in re.findall(_REQUIREMENT, text)]


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
