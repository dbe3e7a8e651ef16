"""Kedro's ways to open a project: from its folder, or as an installed package."""

import logging
import os
import sys
from collections import UserDict
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

from keelway.compat import current
from keelway.kedro_names import CONSOLE_HANDLER, KEDRO_VERSION
from keelway.plugins.entry_points import metadata_text
from keelway.project import Project, logs
from keelway.project.logs.config_file import apply_logging_config
from keelway.project.metadata import find_root, read_metadata


class ProjectMetadata(NamedTuple):
    """What plugins are told of a project. They may unpack it, so names and order are fixed."""

    config_file: Path  # Its pyproject.toml.
    package_name: str
    project_name: str
    project_path: Path
    source_dir: Path
    kedro_init_version: str  # For a project that Kedro did not make, the version that we stand for.
    tools: Any  # As pyproject.toml has it, unparsed.
    example_pipeline: str | None


def _get_project_metadata(project_path: str | Path) -> ProjectMetadata:
    root, package, name, source, table, _ = read_metadata(Path(project_path).expanduser().resolve())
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
    if _is_imported_as_installed(metadata.package_name) or _is_imported_from_a_copy(metadata):
        # A test suite that has imported the project's wheel, or that copies the project to a
        # temporary folder, goes on with the code that it has.
        start_logging(Project(metadata.project_path, package_name=metadata.package_name))
    else:
        start_logging(Project(metadata.project_path))
    return metadata


def _is_imported_as_installed(package: str) -> bool:
    folders = getattr(sys.modules.get(package), "__path__", ())
    own = f"{package.replace('.', '/')}/"
    return any(
        line.startswith(own)
        for folder in folders
        for record in Path(folder).parents[package.count(".")].glob("*.dist-info")
        for line in metadata_text(str(record), "RECORD").splitlines()
    )


def _is_imported_from_a_copy(metadata: ProjectMetadata) -> bool:
    own = metadata.source_dir.joinpath(*metadata.package_name.split("."))
    imported = getattr(sys.modules.get(metadata.package_name), "__path__", ())
    folders = [Path(it).resolve() for it in imported]
    return own not in folders and any(_files_in(it) == _files_in(own) != {} for it in folders)


def _files_in(folder: Path) -> dict[Path, bytes]:
    """Not only modules, since they may read a query or a table that lies beside them."""
    files = (it for it in folder.rglob("*") if it.is_file() and it.parent.name != "__pycache__")
    return {it.relative_to(folder): it.read_bytes() for it in files}


def configure_project(package_name: str, preserve_logging: bool = False) -> None:
    """Make an installed package the current project. Config and data are in the working folder."""
    project = Project(find_root(Path.cwd()), package_name=package_name)
    if not preserve_logging:
        start_logging(project)


def project_at(path: str | os.PathLike[str] | None) -> Project:
    """The current project, with what a script has changed in it, working in this folder."""
    bound = current.project
    start = Path(path or Path.cwd()).expanduser().resolve()
    root = find_root(start)
    if bound is None or (root and read_metadata(root).package_name != bound.package_name):
        return Project(start)
    folder = start if path else root or (bound.path if bound.source_dir else start)
    if folder == bound.path:
        return bound
    moved = copy(bound)
    moved.path, moved.source_dir, moved.settings = folder, None, bound.settings
    return moved


def start_logging(project: Project) -> None:
    """Kedro sets up logging as it is imported, before pytest or Airflow add their handlers."""
    if not logs.is_configured():
        earlier = list(logging.root.handlers)
        logs.configure_logging(project)
        for handler in earlier:
            logging.root.addHandler(handler)


class _ProjectLogging(UserDict[str, Any]):
    """The logging config that was last given from Python, or else one like the default."""

    def configure(self, logging_config: dict[str, Any]) -> None:
        apply_logging_config(logging_config)
        self.data = logging_config

    def set_project_logging(self, package_name: str, preserve_logging: bool = False) -> None:
        """Show a package's log lines from INFO up, unless the config has a level for it."""
        loggers = self.data.setdefault("loggers", {})
        if package_name not in loggers:
            loggers[package_name] = {"level": "INFO"}
            logging.getLogger(package_name).setLevel(logging.INFO)


LOGGING = _ProjectLogging(
    version=1,
    disable_existing_loggers=False,
    handlers={"rich": {"class": CONSOLE_HANDLER}},
    loggers={"kedro": {"level": "INFO"}},
    root={"handlers": ["rich"]},
)


def configure_logging(logging_config: dict[str, Any]) -> None:
    LOGGING.configure(logging_config)
