"""Keelway: data pipelines as plain functions, wired by the names of their data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keelway.version import __version__ as __version__

if TYPE_CHECKING:
    from keelway.config import OmegaConfigLoader as OmegaConfigLoader
    from keelway.errors import KeelwayError as KeelwayError
    from keelway.hooks import hook_impl as hook_impl
    from keelway.io import DataCatalog as DataCatalog
    from keelway.io import MemoryDataset as MemoryDataset
    from keelway.pipeline import Node as Node
    from keelway.pipeline import Pipeline as Pipeline
    from keelway.pipeline.node import node as node
    from keelway.project import find_pipelines as find_pipelines
    from keelway.runner import ParallelRunner as ParallelRunner
    from keelway.runner import SequentialRunner as SequentialRunner
    from keelway.runner import ThreadRunner as ThreadRunner
    from keelway.session import Session as Session

# Imported on first use, so that `keelway --help` pays for none of them.
_HOMES = {
    "DataCatalog": "io",
    "KeelwayError": "errors",
    "MemoryDataset": "io",
    "Node": "pipeline",
    "OmegaConfigLoader": "config",
    "ParallelRunner": "runner",
    "Pipeline": "pipeline",
    "SequentialRunner": "runner",
    "Session": "session",
    "ThreadRunner": "runner",
    "find_pipelines": "project",
    "hook_impl": "hooks",
    "node": "pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keelway' has no attribute {name!r}")
    return getattr(import_module(f"keelway.{_HOMES[name]}"), name)
