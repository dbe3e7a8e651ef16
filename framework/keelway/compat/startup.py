"""Opens a project from its folder, and describes it as Kedro's plugins expect."""

from pathlib import Path
from typing import Any, NamedTuple

from keelway.compat import KEDRO_VERSION, current
from keelway.project import Project
from keelway.project.metadata import read_metadata


class ProjectMetadata(NamedTuple):
    config_file: Path
    package_name: str
    project_name: str
    project_path: Path
    source_dir: Path
    kedro_init_version: str
    tools: Any
    example_pipeline: str | None


def _get_project_metadata(project_path: str | Path) -> ProjectMetadata:
    root, package, name, source, table = read_metadata(Path(project_path).expanduser().resolve())
    return ProjectMetadata(
        config_file=root / "pyproject.toml",
        package_name=package,
        project_name=name,
        project_path=root,
        source_dir=source,
        kedro_init_version=table.get("kedro_init_version", KEDRO_VERSION),
        tools=table.get("tools"),
        example_pipeline=table.get("example_pipeline"),
    )


def bootstrap_project(project_path: str | Path) -> ProjectMetadata:
    """Make the project importable, and the current one."""
    metadata = _get_project_metadata(project_path)
    current.bind(Project(metadata.project_path))
    return metadata
