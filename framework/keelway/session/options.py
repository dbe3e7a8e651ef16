"""Where a session finds its tenant, its config and its history."""

import os
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keelway.config import OmegaConfigLoader
from keelway.errors import SessionError
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.project.discovery import being_registered
from keelway.session.run.selection import Selection

if TYPE_CHECKING:
    from keelway.tenancy import Tenant

FilePath = str | os.PathLike[str]


def tenant_of(name: str | None, tenants_file: FilePath | None) -> "Tenant | None":
    if not (name or tenants_file or os.getenv("KEELWAY_TENANT") or os.getenv("KEELWAY_TENANTS")):
        return None
    from keelway.tenancy import tenant_in_force

    return tenant_in_force(name, tenants_file)


def state_dir_of(project: Project, tenant: "Tenant | None") -> Path:
    return project.state_dir / "tenants" / tenant.name if tenant else project.state_dir


def conf_source_of(project: Project, tenant: "Tenant | None", given: FilePath | None) -> str:
    source = given and _absolute(os.fspath(given), Path.cwd())
    if tenant and tenant.conf_source:
        if source and source != tenant.conf_source:
            raise SessionError(
                f"Tenant '{tenant.name}' has its own config source. Leave out --conf-source."
            )
        return tenant.conf_source
    return str(source or _absolute(os.fspath(project.settings.CONF_SOURCE), project.path))


def _absolute(location: str, start: Path) -> str:
    return location if "://" in location else os.path.normpath(start / os.path.expanduser(location))


def config_loader(
    project: Project,
    tenant: "Tenant | None",
    conf_source: str,
    env: str | None,
    runtime_params: dict[str, Any],
    *,
    untrusted_params: bool,
) -> Any:
    if tenant and env and (os.path.isabs(env) or ".." in Path(env).parts):
        raise SessionError(
            f"Tenant '{tenant.name}' may not use the environment '{env}', which leads out of its "
            "config source. Give the name of a folder inside it."
        )
    arguments = dict(project.settings.CONFIG_LOADER_ARGS)
    cls = project.settings.CONFIG_LOADER_CLASS or OmegaConfigLoader
    loader = cls(
        conf_source=conf_source, env=env, runtime_params=deepcopy(runtime_params), **arguments
    )
    if isinstance(loader, OmegaConfigLoader):
        loader.restrict_runtime_params_type_selection |= untrusted_params
        if tenant:
            loader.add_resolver("tenant", tenant.setting)
    elif untrusted_params and runtime_params:
        raise SessionError(
            f"{cls.__name__} cannot keep a request's parameters from choosing code. "
            "Derive it from OmegaConfigLoader, or send no parameters."
        )
    return loader


def annotated(
    project: Project, selection: Selection, every_pipeline: bool
) -> Callable[[], list[Pipeline]]:
    def pipelines() -> list[Pipeline]:
        # A registry may read the parameters to build its pipelines from them.
        if being_registered.get(None):
            return []
        return [*project.pipelines().values()] if every_pipeline else [selection.pipelines(project)]

    return pipelines
