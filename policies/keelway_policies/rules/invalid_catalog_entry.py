import ast
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from keelway.errors import DatasetError
from keelway.io import Location
from keelway.io.clearing import Clearing
from keelway.io.definitions import refuse_misread_arguments
from keelway.io.usage import Usage
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.config.catalog import Catalog, Dataset, wrapped
from keelway_policies.model.config.saves import Save, is_packaged
from keelway_policies.model.python.call_graph import CallGraph
from keelway_policies.model.repository.files import Problem
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

# For each folder, the locations inside it, by their entry's name.
_Folders = dict[Location, dict[str, list[str]]]


@rule(
    "invalid-catalog-entry",
    severity=Severity.ERROR,
    example="""
        csv: &csv  # a template, whose name must start with _
          load_args: {sep: ";"}
    """,
    fix="Correct the entry as the message says. Start a template's name with `_`.",
)
def invalid_catalog_entry(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every catalog entry is a dataset that a run accepts.

    A run refuses an entry without a `type`, a factory that uses a placeholder which its name lacks,
    and a second catch-all pattern. It refuses `"false"` in quotes, and a validator that is `async`
    or stands under `dataset`. Of an entry that a node writes, it refuses an append that the format
    or the store cannot take, and a save that would empty a folder with other things in it. The
    stored output of a node with `each` must be a `partitions.PartitionedDataset`.
    """
    graph = CallGraph(project.files, project.source_dir)
    for catalog in project.catalogs.values():
        refused = {
            dataset.key: Problem(dataset.position, cause)
            for dataset, cause in _refusals(catalog, project, graph)
        }
        for key, (position, cause) in (refused | catalog.faults).items():
            severity = Severity.WARNING if project.settings.has_own_loader else Severity.ERROR
            yield Finding(
                position, f"Catalog entry '{key}': {cause}", subject=key, severity=severity
            )


def _refusals(
    catalog: Catalog, project: ProjectModel, graph: CallGraph
) -> Iterator[tuple[Dataset, str]]:
    folders = cache(partial(_by_folder, catalog, project))
    for dataset in catalog.datasets.values():
        try:
            for entry in wrapped(dataset.entry):
                refuse_misread_arguments(
                    entry, partial(_switches, entry), "spark" in str(entry.get("type"))
                )
            if name := next(_async_validators(dataset.validator, graph), None):
                yield (
                    dataset,
                    f"Its validator {name} is 'async', so it would not run. Remove 'async'.",
                )
            if dataset.is_written:
                _check_save(dataset, project, folders)
        except DatasetError as error:
            yield dataset, str(error).replace(f"{project.root}/", "")


def _switches(entry: dict[str, Any]) -> tuple[str, ...]:
    return ("overwrite", "save_lazily") if is_packaged(entry) else ()


def _async_validators(given: Any, graph: CallGraph) -> Iterator[str]:
    for each in given if isinstance(given, list) else [given]:
        name = each.get("class") if isinstance(each, dict) else each
        if isinstance(name, str) and (found := graph.defined(name)):
            methods = found.node.body if isinstance(found.node, ast.ClassDef) else ()
            called = [found.node, *(it for it in methods if getattr(it, "name", "") == "validate")]
            if any(isinstance(it, ast.AsyncFunctionDef) for it in called):
                yield name


def _check_save(dataset: Dataset, project: ProjectModel, folders: Callable[[], _Folders]) -> None:
    save = Save(dataset, project.package_name)
    if cause := save.why_no_append:
        raise DatasetError(
            f"It cannot be appended to: {cause}. Save each batch as a partition, or as a version."
        )
    if dataset.entry.get("gone_keys") not in (None, "keep", "drop"):
        raise DatasetError("Its 'gone_keys' must be 'keep' or 'drop'.")
    is_whole = is_packaged(dataset.entry) and dataset.type != "partitions.PartitionedDataset"
    for node in project.pipelines.writers.get(dataset.name, ()) if is_whole else ():
        if node.each:
            raise DatasetError(
                f"Node {node.name} makes it for each key, which a {dataset.type} cannot store. "
                "Make it a partitions.PartitionedDataset."
            )
    if dataset.location and (setting := save.clears_folder_with):
        folder = Location.parse(dataset.location, str(project.root))
        usage = Usage(
            dataset.name,
            is_written=True,
            project_path=project.root,
            other_locations=lambda: folders().get(folder, {}),
            in_run=True,
        )
        Clearing(str(folder), setting).prepare(usage)


def _by_folder(catalog: Catalog, project: ProjectModel) -> _Folders:
    found: _Folders = {}
    for name, dataset in catalog.datasets.items():
        if dataset.location:
            place = Location.parse(dataset.location, str(project.root))
            for folder in place.parents():
                found.setdefault(folder, {})[name] = [str(place)]
    return found
