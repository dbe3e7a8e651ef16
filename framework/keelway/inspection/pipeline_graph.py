"""Gathers what a graph shows of a project, with no hook run and no dataset built."""

import logging
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from keelway.config import MissingConfigException, OmegaConfigLoader
from keelway.errors import KeelwayError
from keelway.graph.flow import Flow, LastRun, NodeResult, flow_of
from keelway.history.summary import nodes_of, status_text, whole_nodes
from keelway.io import CatalogConfigResolver
from keelway.session.options import SessionOptions
from keelway.session.run.selection import Selection

logger = logging.getLogger(__name__)


def project_flow(options: SessionOptions, selection: Selection) -> Flow:
    with options.as_tenant():
        loader = options.config_loader()
        if not options.tenant and isinstance(loader, OmegaConfigLoader):
            # Only types are wanted, and those are the same for every tenant.
            loader.add_resolver("tenant", str)
        type_of = _types(loader)
        nodes = selection.nodes(options)
    return flow_of(nodes, options.project.name, type_of, _last_run(options))


def _types(loader: Any) -> Callable[[str], str | None]:
    """A catalog may need values that only a run is given. The graph is still worth having."""
    try:
        resolver = CatalogConfigResolver(loader["catalog"])
    except MissingConfigException:
        return lambda name: None
    except KeelwayError as error:
        logger.warning("The types of the datasets are left out. %s", error)
        return lambda name: "unknown"

    def type_of(name: str) -> str | None:
        entry = resolver.entry(name)
        return None if entry is None else str(entry.get("type", "unknown"))

    return type_of


def _last_run(options: SessionOptions) -> LastRun | None:
    with options.history() as store:
        for run in store.recent_runs(1):
            started = datetime.fromtimestamp(run.attempts[0].started, timezone.utc)
            nodes = whole_nodes(nodes_of(store, run))
            results = {it.name: NodeResult(it.status, it.seconds) for it in nodes}
            when = f"{started:%Y-%m-%d %H:%M} UTC"
            return LastRun(run.run_id, when, status_text(store, run), results)
    return None
