"""Finds the pipelines in a project's `pipelines` package."""

import os
import sys
import warnings
from collections.abc import Collection
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec

from keelway.errors import KeelwayWarning, ProjectError
from keelway.pipeline import Pipeline

DEFAULT = "__default__"
# The package whose registry is being called, and the only pipelines that the caller needs.
being_registered: ContextVar[tuple[str, Collection[str] | None]] = ContextVar("being_registered")


class PipelineImportError(ProjectError, ImportError):
    """A pipeline's module raised while it was imported. The cause has the user's frames."""

    shows_cause = True


def find_pipelines(
    raise_errors: bool = False, pipelines_to_find: Collection[str] | None = None
) -> dict[str, Pipeline]:
    """The pipeline of each `<package>.pipelines.<name>` that has a `create_pipeline`, by name.

    Without `raise_errors`, a module that fails is left out with a warning.
    """
    caller = sys._getframe(1).f_globals["__name__"].partition(".")[0]
    package, wanted = being_registered.get((caller, None))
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
        if (pipeline := _create(module, raise_errors)) is not None:
            found[name] = pipeline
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


def _create(module_name: str, raise_errors: bool) -> Pipeline | None:
    try:
        module = import_module(module_name)
    except Exception as error:
        problem = f"The pipeline module {module_name} cannot be imported"
        if raise_errors:
            raise PipelineImportError(f"{problem}.") from error
        return _left_out(f"{problem} ({type(error).__name__}: {error})")
    if not hasattr(module, "create_pipeline"):
        return _left_out(f"{module_name} does not export a create_pipeline function")
    pipeline = module.create_pipeline()
    if isinstance(pipeline, Pipeline):
        return pipeline
    problem = f"{module_name}.create_pipeline returned {type(pipeline).__name__}, not a Pipeline"
    if raise_errors:
        raise ProjectError(f"{problem}. Is a 'return' missing?")
    return _left_out(problem)


def _left_out(problem: str) -> Pipeline | None:
    warnings.warn(f"{problem}, so it is left out.", KeelwayWarning, stacklevel=4)
    return None
