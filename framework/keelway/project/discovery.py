"""Finds the pipelines in a project's `pipelines` package."""

import os
import sys
import warnings
from collections.abc import Collection
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from keelway.errors import KeelwayWarning, ProjectError
from keelway.pipeline import Pipeline

DEFAULT = "__default__"


class Search(NamedTuple):
    """A call of a project's registry."""

    package: str
    # The only pipelines that the caller needs.
    wanted: Collection[str] | None
    # Filled with the reason for each pipeline that is left out.
    left_out: dict[str, ProjectError]


being_registered: ContextVar[Search] = ContextVar("being_registered")


class PipelineImportError(ProjectError, ImportError):
    """A pipeline's module raised while it was imported. The cause has the user's frames."""

    shows_cause = True


def find_pipelines(
    raise_errors: bool = False, pipelines_to_find: Collection[str] | None = None
) -> dict[str, Pipeline]:
    """The pipeline of each `<package>.pipelines.<name>` that has a `create_pipeline`, by name.

    Args:
        raise_errors: Raise as soon as a module fails. Without it the pipeline is left out with a
            warning, and only a run that may need it stops.
        pipelines_to_find: Import only these.

    Raises:
        ProjectError: With `raise_errors`, a module cannot be imported or gives no pipeline.

    Example:
        >>> def register_pipelines():
        ...     pipelines = find_pipelines(raise_errors=True)
        ...     return pipelines | {"__default__": sum(pipelines.values())}
    """
    caller = sys._getframe(1).f_globals["__name__"].partition(".")[0]
    package, wanted, left_out = being_registered.get(Search(caller, None, {}))
    if package in sys.modules and not hasattr(sys.modules[package], "__path__"):
        raise ProjectError(
            "find_pipelines() is called outside a project's package. Open the project first, with "
            "Project(path).pipelines(), or for Kedro's API with bootstrap_project(path)."
        )
    wanted = wanted if pipelines_to_find is None else pipelines_to_find
    found = {DEFAULT: Pipeline([])}
    if wanted is not None and DEFAULT not in wanted:
        found, modules = {}, {}
    else:
        wanted = None
        single = f"{package}.pipeline"
        modules = {DEFAULT: single} if find_spec(single) else {}
    for name in pipeline_folders(package):
        if wanted is None or name in wanted:
            modules[name] = f"{package}.pipelines.{name}"
    for name, module in modules.items():
        made = _create(module)
        if isinstance(made, Pipeline):
            found[name] = made
            continue
        is_pipeline = _defines_a_pipeline(module)
        if raise_errors and (is_pipeline or made.__cause__):
            raise made
        if is_pipeline:
            left_out[name] = made
        cause = f" {type(made.__cause__).__name__}: {made.__cause__}." if made.__cause__ else ""
        warnings.warn(f"{made}{cause} It is left out.", KeelwayWarning, stacklevel=2)
    return found


def pipeline_folders(package: str) -> list[str]:
    spec = find_spec(f"{package}.pipelines")
    folders = (spec and spec.submodule_search_locations) or ()
    return sorted(
        entry.name
        for folder in folders
        for entry in os.scandir(folder)
        if entry.is_dir() and not entry.name.startswith((".", "__"))
    )


def _create(module_name: str) -> Pipeline | ProjectError:
    try:
        module = import_module(module_name)
    except Exception as error:  # Importing runs the user's code.
        problem = PipelineImportError(f"The pipeline module {module_name} cannot be imported.")
        problem.__cause__ = error
        return problem
    if not hasattr(module, "create_pipeline"):
        fix = " Add 'from .pipeline import create_pipeline' to its __init__.py."
        return ProjectError(
            f"{module_name} does not export a create_pipeline function."
            + (fix if _defines_a_pipeline(module_name) else "")
        )
    pipeline = module.create_pipeline()
    if isinstance(pipeline, Pipeline):
        return pipeline
    return ProjectError(
        f"{module_name}.create_pipeline returned {type(pipeline).__name__}, not a Pipeline. "
        "Is a 'return' missing?"
    )


def _defines_a_pipeline(module_name: str) -> bool:
    """As against a package of helpers. It goes by the text, since the import may have failed."""
    spec = find_spec(module_name)
    folders = (spec and spec.submodule_search_locations) or ()
    files = [Path(it, name) for it in folders for name in ("__init__.py", "pipeline.py")]
    files = files or [Path(str(spec and spec.origin))]
    return any(file.is_file() and b"create_pipeline" in file.read_bytes() for file in files)
