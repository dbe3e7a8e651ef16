"""Tells that nothing at all has changed, before the pipelines and their libraries are imported.

Importing them is most of what a `--stale-only` run that skips everything would cost. So such a
run leaves a note of all that its nodes rest on. Any difference sends the next one the long way.
"""

import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any, NamedTuple

from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter
from keelway.planning import fingerprints, own_code
from keelway.planning.libraries import all_versions
from keelway.planning.named_files import fingerprint_if_named
from keelway.planning.reads import EVERY_VARIABLE, FILE, FOLDER, VARIABLE, Outside, variable_in
from keelway.planning.recipes import entry_parts
from keelway.planning.sources import Source
from keelway.planning.supervision import Supervision
from keelway.planning.surroundings import Snapshot
from keelway.planning.views import Stale, reason_to_always_run
from keelway.runner.control import WorkItem
from keelway.runner.preflight import is_kept


class Unchanged(NamedTuple):
    """The note."""

    # Each node's name, namespace, inputs, outputs and tags.
    nodes: list[list[Any]]
    pipeline_nodes: int
    config: str
    # None if no code reads the clock.
    date: str | None
    modules: dict[str, list[str]]
    reads: dict[str, str]
    # Every path that the code may name, and the places that the run saves to.
    named: dict[str, str | None]
    outputs: list[str]
    datasets: dict[str, str]

    def outline(self) -> Pipeline:
        """The pipeline without its functions, for the hooks that report on a run."""
        nodes = (
            Node(_not_imported, inputs, outputs, tags=tags, namespace=namespace).replace(name=name)
            for name, namespace, inputs, outputs, tags in self.nodes
        )
        return Pipeline(nodes)

    def holds(self, package: str, catalog: DataCatalog, outside: Outside, declared: str) -> bool:
        """`declared` is a digest of the parameters as they are written, and of the hooks."""
        names = {name for node in self.nodes for name in (*node[2], *node[3])}
        return (
            self.date in (None, time.strftime("%F"))
            and self.config == _config(catalog, names, outside, declared)
            and own_code.loaded(package).modules.keys() <= self.modules.keys()
            and all(_digest(it, outside, path) == was for it, (path, was) in self.modules.items())
            and outside.first_change(self.reads) is None
            and all(self._is_as_named(outside.absolute(it), was) for it, was in self.named.items())
            and all(
                fingerprints.are_same(was, fingerprints.of_dataset(Traits(catalog[name]), 0, was))
                for name, was in self.datasets.items()
            )
        )

    def _is_as_named(self, path: str, earlier: str | None) -> bool:
        now = fingerprint_if_named(path, self.outputs, earlier)
        return now is earlier is None or fingerprints.are_same(earlier, now)


def note_after(
    run: Supervision, pipeline_nodes: int, declared: str, variables: Mapping[str, str]
) -> str | None:
    """For a run that succeeded, as JSON. None unless every node would now be skipped.

    None too where a node has `each`: a note of all its keys would cost what it saves.
    `variables` is the environment from before the pipelines were imported, which may add to it.
    """
    judge, pipeline, catalog = run.planner.judge, run.planner.pipeline, run.planner.catalog
    common, outside = judge.surroundings, judge.surroundings.outside
    stored = judge.places.traits.keys()
    if pipeline.wiring.keyed:
        return None
    if any(not (it in stored or is_parameter(it)) for it in pipeline.inputs() | pipeline.outputs()):
        return None
    stale, keys = Stale(common.store, judge), set()
    reads: dict[str, str] = {}
    datasets: dict[str, str] = {}
    judge.node_has_run()
    for node in pipeline.nodes:
        facts = run.facts.get(item := WorkItem(node))
        if not facts or reason_to_always_run(node, judge) or stale.reason_against(item, facts, ()):
            return None
        reads.update(facts.reads)
        datasets |= {n: it for n, it in {**facts.inputs, **facts.outputs}.items() if n in stored}
        keys.add(facts.surroundings)
    snapshots = [*(Snapshot(*common.store.note(key)) for key in keys), common.snapshot()]
    paths = {module: path for it in snapshots for module, (path, _) in it.modules.items()}
    sources = list(filter(None, (common.source_now(*it) for it in paths.items())))
    summaries = list(map(common.summary, sources))
    may_vary = any(it.may_vary for it in summaries)
    # Such a value is known only by importing the module.
    if (may_vary or common.has_unseen_input) and any(it.computes for it in summaries):
        return None
    reads |= {key: kept for it in snapshots for *_, key, kept in it.reads}
    for kind, _, name in [key.partition(":") for key in reads]:
        if kind in (VARIABLE, EVERY_VARIABLE):
            reads.update([outside.to_keep(f"{kind}:{name}", variable_in(variables, name))])
    for folder in {os.path.dirname(path) for path in paths.values()}:
        reads[f"{FOLDER}:{folder}"] = fingerprints.of_listing(outside.absolute(folder))
    if "dotenv" in snapshots[-1].libraries:  # It looks for its file without opening anything.
        for file in {str(it / ".env") for path in paths.values() for it in PurePath(path).parents}:
            reads[f"{FILE}:{file}"] = fingerprints.of_path(outside.absolute(file), 0)
    named = {*common.named_paths(), *(path for it in snapshots for path in it.named)}
    note = Unchanged(
        [_outline(node) for node in pipeline.nodes],
        pipeline_nodes,
        _config(catalog, pipeline.wiring.names, outside, declared),
        time.strftime("%F") if may_vary else None,
        {it.module: [paths[it.module], it.digest] for it in sources},
        reads,
        {it: fingerprint_if_named(outside.absolute(it), common.outputs, None) for it in named},
        common.outputs,
        {name: judge.places.fingerprint(name, was) or was for name, was in datasets.items()},
    )
    return json.dumps(note)


def _outline(node: Node) -> list[Any]:
    name = node.name.removeprefix(f"{node.namespace}.") if node.namespace else node.name
    return [name, node.namespace, node.inputs, node.outputs, sorted(node.tags)]


def _not_imported(*inputs: Any) -> None:
    """Stands for the function of a node that is up to date."""


def _config(catalog: DataCatalog, names: Iterable[str], outside: Outside, declared: str) -> str:
    data = sorted(name for name in names if not is_parameter(name))
    entries = [
        entry_parts(catalog, name, outside)
        if is_kept(catalog, name)
        else catalog.config_resolver.entry(name)
        for name in data
    ]
    machine = sys.version, all_versions(), os.getcwd(), time.tzname, time.timezone
    return outside.keyed(repr((entries, declared, machine)))


def _digest(module: str, outside: Outside, path: str) -> str | None:
    with suppress(OSError), open(outside.absolute(path), "rb") as file:
        return Source(module, path, file.read()).digest
    return None
