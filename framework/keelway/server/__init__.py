"""Runs a project's pipelines on request, each run in a process of its own."""

# The server's modules are imported late, after the check that names the missing extra.
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from keelway.errors import InvalidValueError
from keelway.kedro_names import variable
from keelway.plugins import missing_extra

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["create_http_server"]


def create_http_server(
    project_path: str | os.PathLike[str] | None = None,
    env: str | None = None,
    conf_source: str | None = None,
    *,
    tenants: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    queue_size: int = 100,
    time_limit: float = 3600,
    reload: bool = False,
    no_auth: bool = False,
) -> "FastAPI":
    """An application that takes more routes. Those need a token wherever its own do.

    `workers` runs go on at once, `queue_size` may wait for each tenant, and each may take
    `time_limit` seconds. With `reload`, each run imports the project anew.

    A server that has never had a token prints its first one when it starts. With `no_auth` it
    asks for none, and answers only requests from this machine.

    Raises:
        MissingExtraError: The extra `server` is not installed.
        KeelwayError: `no_auth` is given together with tenants.
    """
    if find_spec("fastapi") is None or find_spec("uvicorn") is None:
        raise missing_extra("The server", "server")
    from keelway.project import Project
    from keelway.server.app import build_app
    from keelway.server.jobs import Served
    from keelway.server.service import Limits, Service

    project = Project(project_path or variable("PROJECT_PATH"))
    tenants = tenants or os.environ.get("KEELWAY_TENANTS")
    if no_auth and tenants:
        raise InvalidValueError("Only a token tells tenants apart. Leave out --no-auth.")
    source = conf_source or variable("SERVER_CONF_SOURCE")
    served = Served(
        str(project.path),
        env or variable("SERVER_ENV"),
        os.path.abspath(source) if source and "://" not in source else source,
        os.path.abspath(tenants) if tenants else None,
        preloads=not reload,
    )
    limits = Limits(workers or os.cpu_count() or 1, queue_size, time_limit)
    return build_app(project.name, Service(served, project.state_dir, limits), no_auth=no_auth)
