"""The catalog entries that nothing uses."""

import ast
import re
from collections.abc import Iterable, Iterator

from keelway_policies.model.config.catalog import Dataset
from keelway_policies.model.project import ProjectModel
from keelway_policies.spelling import Speller

_BY_NAME = {"load", "save", "get", "exists", "confirm", "release"}
_QUOTED = re.compile(r"""["'](?=([^"'\n]{1,300})["'])""")


def unused_entries(project: ProjectModel) -> Iterator[tuple[Dataset, str | None]]:
    """Each with the uncatalogued dataset that it may be a misspelling of."""
    pipelines = project.pipelines
    if not pipelines.is_complete:
        return
    used = {*pipelines.readers, *pipelines.writers}
    used.update(name for node in pipelines.nodes for name in node.confirms)
    for catalog in project.catalogs.values():
        checks = (it.validator for it in catalog.datasets.values())
        used.update(
            str(it["quarantine"]) for it in checks if isinstance(it, dict) and "quarantine" in it
        )
    for named in (
        it.entry.get("reads") or [] for it in project.datasets if it.name in pipelines.readers
    ):
        used.update(map(str, named if isinstance(named, list) else [named]))
    idle = {name for catalog in project.catalogs.values() for name in catalog.datasets} - used
    idle -= set(_named_in_code(project, idle))
    reported = set()
    for catalog in project.catalogs.values():
        speller = Speller(used - catalog.datasets.keys() if catalog.is_complete else ())
        for name, dataset in catalog.datasets.items():
            if name in idle and name not in catalog.faults and dataset.position not in reported:
                reported.add(dataset.position)
                yield dataset, speller.nearest(name)


def _named_in_code(project: ProjectModel, names: set[str]) -> Iterator[str]:
    if not names:
        return
    cells = (cell.tree for notebook in project.notebooks for cell in notebook.cells)
    yield from _looked_up(node for tree in cells if tree for node in ast.walk(tree))
    for path in project.python_paths:
        source = project.files.peek(path)
        is_named = source and not names.isdisjoint(_QUOTED.findall(source.text))
        if is_named and (file := project.files.python(path)):
            yield from _looked_up([*file.nodes(ast.Call), *file.nodes(ast.Subscript)])


def _looked_up(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        name: ast.expr | None = None
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _BY_NAME and node.args:
            name = node.args[0]
        elif isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == "catalog":
            name = node.slice
        if isinstance(name, ast.Constant) and isinstance(name.value, str):
            yield name.value
