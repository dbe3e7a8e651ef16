"""Does, once and ahead of any request, what every run would otherwise do for itself."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import Any

from keelway.history.database import shared_address
from keelway.hooks.manager import create_hook_manager
from keelway.io.dataset_types import dataset_class
from keelway.io.validators.lookup import find_target
from keelway.project import Project
from keelway.server.jobs import Served
from keelway.session.hooks import project_hooks
from keelway.session.options import SessionOptions
from keelway.tenancy import TenantError, read_tenants
from keelway.validation.pandera import is_schema, schema_of

# What a run imports only when it comes to need it.
_LATE_MODULES = (
    "keelway.config.full_grammar",
    "keelway.config.unread_params",
    "keelway.session.run.resumption",
    "keelway.session.run.shortcut",
    "logging.config",
)
# What a library that the project has imported goes on to import at its first use.
_LATE_MODULES_OF = {
    "pandera.api.pandas": (
        "pandera.backends.pandas.container",
        "pandera.backends.pandas.components",
    ),
    "matplotlib.figure": ("matplotlib.backends.backend_agg",),
}


def preload(served: Served, project: Project | None) -> Project | None:
    """Whatever fails here fails again in the run that needs it, and is reported there."""
    _import([*_LATE_MODULES, *_clients(served)])
    create_hook_manager()
    with suppress(Exception):  # Importing runs the project's code.
        if served.preloads:
            project = project or Project(served.project_path)
            dict(project_hooks(project.settings))
            project.pipelines()
            _import_catalog_classes(project, served)
    _import(
        [it for library, late in _LATE_MODULES_OF.items() if library in sys.modules for it in late]
    )
    return project


def _import(modules: list[str]) -> None:
    for module in modules:
        with suppress(ImportError):
            import_module(module)


def _clients(served: Served) -> Iterator[str]:
    if shared_address():
        yield "keelway.history.postgresql"
    with suppress(TenantError):
        tenants = read_tenants(served.tenants).values() if served.tenants else ()
        if any(tenant.role_arn or tenant.buckets() for tenant in tenants):
            yield from ("boto3", "s3fs")


def _import_catalog_classes(project: Project, served: Served) -> None:
    """From the files as they are written: resolving them could take a tenant or credentials."""
    options = SessionOptions(project, served.env, {}, served.conf_source, None, None, None, True)
    if "://" in options.conf_source:  # A remote file system starts threads, which a fork loses.
        return
    loader = options.config_loader()
    for env in loader.environments():
        # This compiles every pattern, which took a tenth of a small run.
        loader.files.matching(env, ["*", *chain(*loader.config_patterns.values())])
        for document in loader.files.documents(env, loader.config_patterns["catalog"]):
            for key, name in _texts(document.data):
                with suppress(Exception):  # Importing runs the project's code.
                    if key == "type":
                        dataset_class(name)
                    elif key == "validator" and is_schema(target := find_target(name)):
                        schema_of(target)  # Pandera imports its backends only now.


def _texts(block: Any) -> Iterator[tuple[Any, str]]:
    for key, value in block.items() if isinstance(block, dict) else ():
        if key != "metadata":
            yield from [(key, value)] if isinstance(value, str) else _texts(value)
