"""Finds where a project uses what the deprecation table lists, and how to rewrite each use."""

import posixpath
import re
from collections.abc import Iterator

from keelway_policies.deprecations import (
    calls,
    command_lines,
    config,
    hooks,
    imports,
    log_lines,
    notebooks,
    run_files,
    settings,
)
from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.uses import Use
from keelway_policies.findings import Finding
from keelway_policies.model import ProjectModel
from keelway_policies.model.project import STRUCTURED
from keelway_policies.model.repository.python_file import BEYOND_PLAIN_IMPORT

__all__ = ["find_deprecated"]

# A Python file without any of these is parsed only if it names the framework. The rest of the table
# cannot be recognised without that.
_CLUES = (
    "hook_impl", "DataSet", "CONFIG_LOADER_ARGS", "RUNNER_MODULES_WHITELIST",
    "feed_dict", "session_id", "run_params", "run_only_missing", "node_namespace",
    "_with_namespace", "_by_namespace", "MatplotlibWriter", "matplotlib_writer", "GenericDataset",
    "GeoJSONDataset", "LambdaDataset", "PartitionedDataset", "IncrementalDataset", "tracking.",
    "langchain.", "langfuse.", "opik.", "completed successfully.",
)  # fmt: skip
# In a file that imports only nodes and pipelines, a use has one of these too.
_OBJECTS = re.compile(r"catalog|con(fig_loader|text)|runner|session|data_sets|pipe\b")


def find_deprecated(project: ProjectModel) -> list[Finding]:
    """A finding with edits is mechanical. One without needs a person, or is only a warning."""
    findings = dict.fromkeys(use.finding for use in _uses(project))
    return sorted(findings, key=lambda finding: (finding.position, finding.message))


def _uses(project: ProjectModel) -> Iterator[Use]:
    surroundings = Surroundings(project)
    yield from settings.in_metadata(project)
    for file in project.python_files_with("", matching=_may_hold_use):
        yield from _in_python(Code(file, surroundings))
    for notebook in project.notebooks:
        yield from notebooks.find(notebook, surroundings, _in_python)
    named_files = set()
    for line in project.command_lines:
        named_files.add(posixpath.basename(line.option("--config", "-c") or ""))
        path = line.position.path
        if not path.endswith(".ipynb") and (source := project.files.read(path)):
            yield from command_lines.find([line], source, surroundings)
    has_own_run = "run" in surroundings.own_commands
    committed = set(project.paths)
    for path in project.config_paths:
        is_read = path in committed and path.lower().endswith(STRUCTURED)
        if is_read and (source := project.files.read(path)):
            yield from config.find(source, surroundings)
            yield from () if has_own_run else run_files.find(source, named_files)
    for source in () if has_own_run else project.scripts:
        if source.path.lower().endswith(STRUCTURED):
            yield from run_files.find(source, named_files)


def _may_hold_use(text: str) -> bool:
    if any(clue in text for clue in _CLUES):
        return True
    names_framework = "kedro" in text or "keelway" in text
    return names_framework and bool(BEYOND_PLAIN_IMPORT.search(text) or _OBJECTS.search(text))


def _in_python(code: Code) -> Iterator[Use]:
    for scanner in (imports, calls, hooks, settings, log_lines):
        yield from scanner.find(code)
