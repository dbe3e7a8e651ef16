"""The installed versions of the libraries that some modules come from, and of what those need."""

import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from keelway.plugins.entry_points import distributions

_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(.*)$", re.MULTILINE)
_INSTALLED = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


def is_released(module: str) -> bool:
    """Whether an imported module's code changes only with a version."""
    file = getattr(sys.modules.get(module), "__file__", None)
    is_installed = file is None or file.startswith(_INSTALLED) or "-packages" in file
    return is_installed or module.startswith("keelway")


def versions_behind(modules: Iterable[str]) -> dict[str, str]:
    """An optional dependency counts if it is installed, since a library may use it unasked."""
    installed = distributions()
    pending = [(name, True) for module in modules for name in _providers(module)]
    found: dict[str, str] = {}
    expanded = set()
    while pending:
        name, is_direct = pending.pop()
        if name in installed and (name, is_direct) not in expanded:
            expanded.add((name, is_direct))
            found[name] = installed[name][0]
            # Keelway's extras are named by the datasets that use them.
            if name != "keelway":
                pending += [(need, False) for need, extra in _needs(name) if is_direct or not extra]
    return dict(sorted(found.items()))


def all_versions() -> dict[str, str]:
    return {name: version for name, (version, _) in sorted(distributions().items())}


@cache
def _providers(module: str) -> list[str]:
    name = "keelway" if module.startswith("keelway_") else _normalised(module)
    if name in distributions():
        return [name]
    return [_normalised(name) for name in _distributions_by_module().get(module, ())]


@cache
def _distributions_by_module() -> dict[str, list[str]]:
    from importlib.metadata import packages_distributions

    return dict(packages_distributions())


@cache
def _needs(name: str) -> list[tuple[str, bool]]:
    metadata = Path(distributions()[name][1], "METADATA")
    text = metadata.read_text("utf-8") if metadata.is_file() else ""
    return [(_normalised(need), "extra" in rest) for need, rest in _REQUIREMENT.findall(text)]


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
