"""What a project declares of its nodes, read with no hook called and no dataset built.

As a program, it says that of an earlier revision, whose package needs a process of its own.
"""

import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from keelway.config import MissingConfigException, OmegaConfigLoader
from keelway.io import CatalogConfigResolver
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import ALL_PARAMETERS, is_parameter
from keelway.planning.recipes import hook_facts, roots_in, wiring_parts
from keelway.planning.values import Description, Root
from keelway.project import Project
from keelway.session.catalog import as_datasets
from keelway.session.context import Context
from keelway.session.hooks import approved_hooks, project_hooks
from keelway.session.options import SessionOptions

# By what a reason calls each part, its digests. Two parts are the same if they share one.
Parts = dict[str, set[str]]


class Declared(NamedTuple):
    parts: Parts
    roots: frozenset[Root]
    # What may name a file that the node reads.
    texts: list[str]


class Declarations:
    def __init__(self, options: SessionOptions, defer: str | None) -> None:
        project, loader = options.project, _loader(options)
        self._root = str(project.path)
        context = Context(project.path, loader, options.env, "", None, options.runtime_params)
        self._parameters = as_datasets(context.written_params)
        self.catalogs = {"": _entries(loader)}
        if defer:
            self.catalogs[f" in {defer}"] = _entries(_loader(options._replace(env=defer)))
        self._described: dict[int, tuple[Any, Description, set[str]]] = {}
        self.hooks = hooks = hook_facts(project_hooks(project.settings), self._root)
        #: What counts for every node.
        self.common: Parts = {name: {digest} for name, digest in hooks.settings.items()}
        for hook in approved_hooks(loader):
            self.common[f"the hook {hook.name}"] = self._describe(hook.options)[1]
        if hooks.read_parameters:
            everything = self._parameters[ALL_PARAMETERS]
            self.common["a parameter that a hook can read"] = self._describe(everything)[1]
        self.common["the setting DATASET_VALIDATION"] = {str(project.settings.DATASET_VALIDATION)}

    def of(self, node: Node) -> Declared:
        parts = {name: {text} for name, text in wiring_parts(node, self.hooks).items()}
        given: dict[str, Any] = {"its function": node.func}
        read = set(given)
        for name in node.input_names + node.output_names:
            values = self._values(name)
            given |= values
            read.update(values if name in node.input_names else ())
        found = {}
        for name, value in given.items():
            found[name], parts[name] = self._describe(value)
        texts = [text for name in read for text in found[name].texts]
        return Declared(parts, roots_in(list(found.values())), texts)

    def _values(self, name: str) -> dict[str, Any]:
        if is_parameter(name):
            # A model may have a field that the file leaves out.
            while name not in self._parameters and "." in name:
                name = name.rpartition(".")[0]
            return {f"the input '{name}'": self._parameters.get(name)}
        left_out = () if "metadata" in self.hooks.words else ("metadata",)
        return {
            f"the catalog entry '{name}'{where}": sorted(
                it for it in (catalog.entry(name) or {}).items() if it[0] not in left_out
            )
            for where, catalog in self.catalogs.items()
        }

    def _describe(self, value: Any) -> tuple[Description, set[str]]:
        """A path in the project may follow it to another folder, or stay as it was written."""
        if id(value) not in self._described:
            moved, fixed = (Description(value, without=it) for it in (self._root, "\0"))
            digests = {moved.digest, fixed.digest} if moved.is_complete else set()
            # The value stays referenced, so that no id is used twice.
            self._described[id(value)] = value, moved, digests
        return self._described[id(value)][1:]

    def parts(self, pipeline: Pipeline) -> tuple[Parts, dict[str, Parts]]:
        return self.common, {node.name: self.of(node).parts for node in pipeline.nodes}


def _loader(options: SessionOptions) -> Any:
    loader = options.config_loader()
    if not options.tenant and isinstance(loader, OmegaConfigLoader):
        loader.add_resolver("tenant", str)  # A graph may be drawn for no tenant.
    return loader


def _entries(loader: Any) -> CatalogConfigResolver:
    with suppress(MissingConfigException):
        return CatalogConfigResolver(loader["catalog"])
    return CatalogConfigResolver()


def _answer(file: str, paths: Sequence[str], question: bytes) -> None:
    sys.path[:] = paths
    project = Project()
    fields, pipelines, defer = pickle.loads(question)
    whole = pipelines(project)
    parts = Declarations(SessionOptions(project, *fields), defer).parts(whole)
    Path(file).write_bytes(pickle.dumps(parts))


if __name__ == "__main__":
    _answer(sys.argv[1], sys.argv[2:], sys.stdin.buffer.read())
