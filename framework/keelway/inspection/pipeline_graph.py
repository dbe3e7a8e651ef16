"""Gathers what a graph shows of a project, with no hook run and no dataset built."""

import logging
import os
from collections.abc import Callable
from contextlib import closing, nullcontext
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from keelway.config import MissingConfigException, OmegaConfigLoader
from keelway.errors import KeelwayError
from keelway.graph.flow import Flow, LastRun, NodeResult, flow_of
from keelway.history.runs import nodes_of, recent_runs
from keelway.history.store import Store
from keelway.io import CatalogConfigResolver
from keelway.project import Project
from keelway.session import options as opening
from keelway.session.run.selection import Selection

logger = logging.getLogger(__name__)


def project_flow(
    project: Project,
    selection: Selection,
    *,
    env: str | None,
    conf_source: str | None,
    runtime_params: dict[str, Any],
    tenant: str | None,
    tenants: str | None,
) -> Flow:
    in_force = opening.tenant_of(tenant, tenants)
    env = env or os.getenv("KEELWAY_ENV") or os.getenv("KEDRO_ENV") or None
    with in_force.credentials() if in_force else nullcontext():
        source = opening.conf_source_of(project, in_force, conf_source)
        loader = opening.config_loader(
            project, in_force, source, env, runtime_params, untrusted_params=False
        )
        if not in_force and isinstance(loader, OmegaConfigLoader):
            # Only types are wanted, and those are the same for every tenant.
            loader.add_resolver("tenant", str)
        type_of = _types(loader)
    last_run = _last_run(opening.state_dir_of(project, in_force))
    return flow_of(selection.nodes(project), project.name, type_of, last_run)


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


def _last_run(state_dir: Path) -> LastRun | None:
    with closing(Store(state_dir, create=False)) as store:
        for run in recent_runs(store, 1):
            started = datetime.fromtimestamp(run.started, timezone.utc)
            nodes = nodes_of(store, run.run_id).values()
            results = {node.name: NodeResult(node.status, node.seconds) for node in nodes}
            return LastRun(run.run_id, f"{started:%Y-%m-%d %H:%M} UTC", run.status, results)
    return None
