"""Keelway: data pipelines as plain functions, wired by the names of their data."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `keelway --help` pays for none of them.
_HOMES = {
    "DataCatalog": "io",
    "KeelwayError": "errors",
    "MemoryDataset": "io",
    "Node": "pipeline",
    "OmegaConfigLoader": "config",
    "Pipeline": "pipeline",
    "hook_impl": "hooks",
    "node": "pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keelway' has no attribute {name!r}")
    return getattr(import_module(f"keelway.{_HOMES[name]}"), name)
