"""Gathers what a graph shows of a project, with no hook run and no dataset built."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timezone
from typing import Any

from keelway.config import MissingConfigException, OmegaConfigLoader
from keelway.errors import KeelwayError
from keelway.graph.flow import Flow, LastRun, NodeResult, Storage, flow_of
from keelway.history.records import Step
from keelway.history.summary import cause_of, nodes_of, status_text, whole_nodes
from keelway.io import CatalogConfigResolver, Location
from keelway.masking import mask
from keelway.pipeline.names import without_format
from keelway.session.options import SessionOptions
from keelway.session.run.selection import Selection

logger = logging.getLogger(__name__)


def project_flow(options: SessionOptions, selection: Selection) -> Flow:
    with options.as_tenant():
        loader = options.config_loader()
        if not options.tenant and isinstance(loader, OmegaConfigLoader):
            # The graph is the same for every tenant, so a place shows where they differ.
            loader.add_resolver("tenant", lambda key: f"<tenant:{key}>")
        storage_of = _storage(loader)
        nodes = selection.nodes(options)
    return flow_of(nodes, options.project.name, storage_of, _last_run(options))


def _storage(loader: Any) -> Callable[[str], Storage | None]:
    """A catalog may need values that only a run is given. The graph is still worth having."""
    try:
        resolver = CatalogConfigResolver(loader["catalog"])
    except MissingConfigException:
        return lambda name: None
    except KeelwayError as error:
        logger.warning("The types and places of the datasets are left out. %s", error)
        return lambda name: Storage("unknown", None)

    def storage_of(name: str) -> Storage | None:
        entry = resolver.entry(name)
        return None if entry is None else Storage(str(entry.get("type", "unknown")), _place(entry))

    return storage_of


def _place(entry: Mapping[str, Any]) -> str | None:
    """A database's server is named in credentials, which a graph does not read."""
    if table := entry.get("table_name") or entry.get("table"):
        arguments = (entry, entry.get("load_args"), entry.get("save_args"))
        schemas = (it.get("schema") for it in arguments if isinstance(it, Mapping))
        schema = next((it for it in schemas if isinstance(it, str)), None)
        parts = (entry.get("catalog"), entry.get("database"), schema, table)
        return mask("the table " + ".".join(it for it in parts if isinstance(it, str)))
    for key in ("filepath", "path", "url"):
        if entry.get(key):
            return _without_secrets(str(entry[key]))
    if "sql" in entry:
        return "the result of a query"
    return _place(entry["dataset"]) if isinstance(entry.get("dataset"), Mapping) else None


def _without_secrets(location: str) -> str:
    """A URL loses its login and its query, where a token may stand under any name."""
    location = mask(location)
    if "://" in location:
        return str(Location.parse(re.split("[?#;]", location)[0].strip(), base=""))
    return location


def _last_run(options: SessionOptions) -> LastRun | None:
    with options.history() as store:
        for run in store.recent_runs(1):
            started = datetime.fromtimestamp(run.attempts[0].started, timezone.utc)
            nodes = whole_nodes(nodes_of(store, run))
            has_failed = run.status not in ("succeeded", "running")
            return LastRun(
                run.run_id,
                f"{started:%Y-%m-%d %H:%M} UTC",
                status_text(store, run),
                {
                    it.name: NodeResult(it.status, it.seconds, it.error and mask(it.error))
                    for it in nodes
                },
                mask(": ".join(filter(None, cause_of(store, run)))) if has_failed else None,
                {
                    # History tells tables apart by a digest after the place.
                    without_format(name): _without_secrets(place.partition(" #")[0])
                    for it in nodes
                    for name, place in it.outputs.items()
                },
                _keys(store.steps_of(run.run_id)),
            )
    return None


def _keys(steps: Iterable[Step]) -> dict[str, Counter[str]]:
    """A key that a resume skips keeps the status that an earlier attempt gave it."""
    statuses: dict[tuple[str, str], str] = {}
    for step in steps:
        if step.key and (step.status != "skipped" or (step.name, step.key) not in statuses):
            statuses[step.name, step.key] = step.status
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (name, _), status in statuses.items():
        counts[name][status] += 1
    return dict(counts)
