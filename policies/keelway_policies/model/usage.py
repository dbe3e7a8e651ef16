"""The catalog entries that nothing uses."""

import ast
from collections.abc import Iterator

from keelway_policies.model.config.catalog import Dataset
from keelway_policies.model.project import ProjectModel
from keelway_policies.spelling import Speller

_BY_NAME = {"load", "save", "get", "exists", "confirm", "release"}


def unused_entries(project: ProjectModel) -> Iterator[tuple[Dataset, str | None]]:
    """Each with the uncatalogued dataset that it may be a misspelling of."""
    pipelines = project.pipelines
    if not pipelines.is_complete:
        return
    used = {*pipelines.readers, *pipelines.writers}
    named = {*_named_in_code(project), *(name for n in pipelines.nodes for name in n.confirms)}
    reported = set()
    for catalog in project.catalogs.values():
        speller = Speller(used - catalog.datasets.keys() if catalog.is_complete else ())
        for name, dataset in catalog.datasets.items():
            is_unused = name not in used and name not in named and name not in catalog.faults
            if is_unused and dataset.position not in reported:
                reported.add(dataset.position)
                yield dataset, speller.nearest(name)


def _named_in_code(project: ProjectModel) -> Iterator[str]:
    cells = (cell.tree for notebook in project.notebooks for cell in notebook.cells)
    nodes = [node for tree in cells if tree for node in ast.walk(tree)]
    nodes += [
        n for f in project.python_files for n in (*f.nodes(ast.Call), *f.nodes(ast.Subscript))
    ]
    for node in nodes:
        name: ast.expr | None = None
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _BY_NAME and node.args:
            name = node.args[0]
        elif isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == "catalog":
            name = node.slice
        if isinstance(name, ast.Constant) and isinstance(name.value, str):
            yield name.value
