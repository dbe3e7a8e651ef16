"""Describes a project as plain data, without running a node, a hook or a dataset."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from keelway.config import MissingConfigException, OmegaConfigLoader
from keelway.inspection.descriptions import data_names
from keelway.io import CatalogConfigResolver
from keelway.kedro_names import KEDRO_VERSION, VERSION_KEYS
from keelway.masking import mask
from keelway.pipeline import Node
from keelway.project import Project
from keelway.project.metadata import read_metadata
from keelway.session.session import Session


@dataclass
class ProjectMetadataSnapshot:
    project_name: str
    package_name: str
    kedro_version: str


@dataclass
class DatasetSnapshot:
    name: str
    type: str
    filepath: str | None = None

    @classmethod
    def from_config(cls, name: str, config: Mapping[str, Any]) -> "DatasetSnapshot":
        filepath = config.get("filepath")
        return cls(name, str(config.get("type", "")), filepath and mask(str(filepath)))


@dataclass
class NodeSourceSnapshot:
    filepath: str
    line_start: int
    line_end: int


@dataclass
class NodeSnapshot:
    """The fields are the keys of a node in `/snapshot`, which Kedro's clients read."""

    name: str  # With its namespace in front.
    func_name: str = field(kw_only=True)
    namespace: str | None = None
    tags: list[str] = field(default_factory=list)  # Sorted, so that equal projects read alike.
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    source: NodeSourceSnapshot | None = None  # None for a lambda, or code outside the project.


@dataclass
class PipelineSnapshot:
    name: str
    nodes: list[NodeSnapshot]
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


@dataclass
class ProjectSnapshot:
    """`parameters` holds the top-level keys, and never a value."""

    metadata: ProjectMetadataSnapshot
    pipelines: list[PipelineSnapshot]
    datasets: dict[str, DatasetSnapshot]
    parameters: list[str]


def get_project_snapshot(
    project_path: str | os.PathLike[str] | Project | None = None,
    env: str | None = None,
    conf_source: str | os.PathLike[str] | None = None,
    metadata: Any = None,
    runtime_params: dict[str, Any] | None = None,
    **options: Any,
) -> ProjectSnapshot:
    """`metadata`, from `bootstrap_project`, can stand for the path. `options` go to the session."""
    session = Session.create(
        project_path or (metadata and metadata.project_path),
        env=env,
        conf_source=conf_source,
        runtime_params=runtime_params,
        **options,
    )
    return snapshot_of(session)


def snapshot_of(session: Session) -> ProjectSnapshot:
    project = session.project
    with session.options.as_tenant():
        loader = session.options.config_loader()
        resolver = CatalogConfigResolver(dict(_config(loader, "catalog")))
        parameters = sorted(map(str, _config(loader, "parameters")))
    registered = project.pipelines()
    used = (name for pipeline in registered.values() for name in data_names(pipeline))
    entries = {name: resolver.entry(name) for name in (*resolver.entries, *used)}
    source_of = cache(partial(_source, project.path))
    table = read_metadata(project.path).table if project.source_dir else {}
    return ProjectSnapshot(
        ProjectMetadataSnapshot(
            project.name, project.package_name, table.get(VERSION_KEYS[0], KEDRO_VERSION)
        ),
        [
            PipelineSnapshot(
                name,
                [_node(node, source_of) for node in pipeline.nodes],
                sorted(pipeline.inputs()),
                sorted(pipeline.outputs()),
            )
            for name, pipeline in registered.items()
        ],
        {name: DatasetSnapshot.from_config(name, item) for name, item in entries.items() if item},
        parameters,
    )


def _config(loader: Any, kind: str) -> Mapping[str, Any]:
    if type(loader) is OmegaConfigLoader:
        return loader.lazy(kind)
    try:
        return loader[kind] or {}
    except MissingConfigException:
        return {}


def _node(node: Node, source_of: Callable[[Any], NodeSourceSnapshot | None]) -> NodeSnapshot:
    function = inspect.unwrap(node.func)
    has_source = inspect.isroutine(function) and node.function_name != "<lambda>"
    return NodeSnapshot(
        node.name,
        node.namespace,
        sorted(node.tags),
        node.inputs,
        node.outputs,
        source_of(getattr(function, "__code__", None)) if has_source else None,
        func_name=node.function_name,
    )


def _source(root: Path, code: Any) -> NodeSourceSnapshot | None:
    """Code outside the project has none, so that no path of the machine is given away."""
    try:
        lines, start = inspect.getsourcelines(code)
        path = Path(code.co_filename).resolve().relative_to(root)
    except (OSError, TypeError, ValueError):
        return None
    return NodeSourceSnapshot(path.as_posix(), start, start + len(lines) - 1)
