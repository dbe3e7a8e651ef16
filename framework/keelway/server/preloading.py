"""Imports, once and ahead of any request, what every run would otherwise import for itself."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from keelway.io.dataset_types import dataset_class
from keelway.project import Project
from keelway.server.jobs import Served
from keelway.session.hooks import project_hooks
from keelway.session.options import SessionOptions
from keelway.tenancy import TenantError, read_tenants


def preload(served: Served, project: Project | None) -> Project | None:
    """Whatever fails here fails again in the run that needs it, and is reported there."""
    with suppress(Exception):  # Importing runs the project's code.
        import_module("keelway.config.full_grammar")
        if served.tenants:
            _import_for_tenants(served.tenants)
        if served.preloads:
            project = project or Project(served.project_path)
            dict(project_hooks(project.settings))
            project.pipelines()
            _import_catalog_classes(project, served)
    return project


def _import_for_tenants(path: str) -> None:
    with suppress(TenantError, ImportError):
        tenants = read_tenants(path).values()
        if any(tenant.buckets() or tenant.role_arn for tenant in tenants):
            for module in ("boto3", "s3fs"):
                import_module(module)


def _import_catalog_classes(project: Project, served: Served) -> None:
    """From the files as they are written: resolving them could take a tenant or credentials."""
    options = SessionOptions(project, served.env, {}, served.conf_source, None, None, None, True)
    if "://" in options.conf_source:  # A remote file system starts threads, which a fork loses.
        return
    loader = options.config_loader()
    for env in loader.environments():
        for document in loader.files.documents(env, loader.config_patterns["catalog"]):
            for key, name in _texts(document.data):
                with suppress(Exception):  # Importing runs the project's code.
                    if key == "type":
                        dataset_class(name)
                    elif key == "validator":
                        import_module(name.rpartition(".")[0])


def _texts(block: Any) -> Iterator[tuple[Any, str]]:
    for key, value in block.items() if isinstance(block, dict) else ():
        if key != "metadata":
            yield from [(key, value)] if isinstance(value, str) else _texts(value)
