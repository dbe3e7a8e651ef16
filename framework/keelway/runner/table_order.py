"""Makes a node that queries a table wait for the node that writes it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from keelway.errors import CircularDependencyError, DatasetError, did_you_mean
from keelway.io import DataCatalog
from keelway.io.traits import Traits, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter, without_format

Entries = Callable[[str], Mapping[str, Any] | None]


def entries_of(catalog: DataCatalog) -> Entries:
    def entry(name: str) -> Mapping[str, Any] | None:
        if not catalog.is_assigned(name):
            return catalog.config_resolver.entry(name)
        return Traits(catalog[name]).entry() if is_stored(catalog[name]) else None

    return entry


def in_table_order(pipeline: Pipeline, entry_of: Entries, root: Path = Path()) -> Pipeline:
    """Goes by the names of tables alone, since waiting for another database's does no harm.

    A writer that is the reader itself, or follows it, is left so: that reader wants the old rows.
    """
    sources = table_sources(pipeline, entry_of, root)
    if not any(sources.values()):
        return pipeline
    producers, changed = pipeline.wiring.producers, dict[Node, Node]()
    for node in pipeline.nodes:
        if names := {it for name in node.input_names for it in sources.get(name, ())}:
            later = set(pipeline.from_nodes(node.name).nodes)
            earlier = (name for name in names if producers[name] not in later)
            follows = tuple(sorted({*node.follows, *earlier}))
            changed |= {node: node.following(follows)} if follows != node.follows else {}
    try:
        return Pipeline([changed.get(it, it) for it in pipeline.nodes]) if changed else pipeline
    except CircularDependencyError:
        raise CircularDependencyError(
            f"The nodes {' and '.join(node.name for node in changed)} each query a table that "
            "another writes, so none can go first. Add 'reads: []' to the entry of the query that "
            "wants the rows of the last run."
        ) from None


def table_sources(
    pipeline: Pipeline, entry_of: Entries, root: Path = Path()
) -> dict[str, set[str]]:
    """For each input that comes from a database, the pipeline's outputs that it reads."""
    inputs = (name for name in pipeline.inputs() if not is_parameter(name))
    readers = {name: it for name in inputs if (it := entry_of(name)) and _is_of_a_database(it)}
    return _sources(readers, pipeline, entry_of, root) if readers else {}


def _is_of_a_database(entry: Mapping[str, Any]) -> bool:
    return "table_name" in entry or "sql" in entry or "Query" in str(entry.get("type"))


def _sources(
    readers: dict[str, Mapping[str, Any]], pipeline: Pipeline, entry_of: Entries, root: Path
) -> dict[str, set[str]]:
    """For each entry, the outputs of the pipeline that it reads."""
    from keelway.io.queries import table_of, tables_read  # Most runs query nothing.

    outputs = pipeline.all_outputs()
    written = {name: it for name in outputs if (it := table_of(entry_of(name) or {}, saving=True))}
    sources = {}
    for name, entry in readers.items():
        if (named := entry.get("reads")) is None:
            tables = tables_read(entry, root)
            named = [output for output, it in written.items() if any(map(it.may_be, tables))]
        named = [named] if isinstance(named, str) else list(map(str, named))
        for other in (it for it in named if it not in outputs and not entry_of(it)):
            raise DatasetError(
                f"Catalog entry '{name}': 'reads' names '{other}', which has no entry."
                f"{did_you_mean(other, outputs) or ' Name entries there, and not tables.'}"
            )
        sources[name] = set(map(without_format, named)) & pipeline.wiring.producers.keys()
    return sources
