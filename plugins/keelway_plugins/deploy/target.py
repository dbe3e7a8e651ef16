"""What is deployed: some pipelines of a project, in one environment, for one tenant."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keelway.config import OmegaConfigLoader
from keelway.config.params import parse_params, split_outside_brackets
from keelway.config.reader import read_yaml
from keelway.config.shape import nearest
from keelway.errors import KeelwayError
from keelway.io import CatalogConfigResolver, DataCatalog
from keelway.io.dataset_types import short_type
from keelway.masking import mask_values
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.runner.quarantine import in_quarantine_order
from keelway.runner.table_order import in_table_order
from keelway.session.options import SessionOptions
from keelway.session.run.selection import Selection
from keelway.tenancy import Tenant, read_tenants
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.settings import Settings, Source, read_settings


@dataclass(frozen=True)
class Target:
    project: Project
    pipeline: Pipeline
    catalog: CatalogConfigResolver
    settings: Settings
    tenant: Tenant | None
    tenants_file: str | None
    # The options of `keelway run` that pick the pipelines and their config.
    options: Mapping[str, str]
    loader: Any

    @property
    def name(self) -> str:
        """Tells this from the project's other deployments for the same tenant."""
        picked = (self.options.get(option) for option in ("--pipelines", "--env"))
        return "-".join(filter(None, [self.project.package_name, *picked]))

    @property
    def run_arguments(self) -> list[str]:
        tenant = {"--tenant": self.tenant.name} if self.tenant else {}
        return ["run", *(f"{flag}={value}" for flag, value in {**self.options, **tenant}.items())]

    def entry(self, dataset: str) -> dict[str, Any]:
        """Of the dataset that does the storing. Nothing is built, so no credentials are needed."""
        entry = self.catalog.entry(dataset) or self.catalog.runtime_entry(dataset)
        while _type_of(entry) == "CachedDataset" and isinstance(entry.get("dataset"), dict):
            entry = entry["dataset"]
        return entry

    def credentials(self, entry: Mapping[str, Any]) -> Mapping[str, Any]:
        """Empty where only the run can get them, as from its environment or from Vault."""
        block = entry.get("credentials")
        with suppress(KeelwayError):
            if isinstance(block, str):
                block = _config(self.loader, "credentials").get(block)
        return block if isinstance(block, Mapping) else {}

    @property
    def logs_in_to_vault(self) -> bool:
        """Whether the secrets hook needs the token of the pod's service account."""
        options = _config(self.loader, "hooks", ["hooks.yml", "hooks.yaml"]).get("secrets")
        return isinstance(options, Mapping) and bool(options.get("vault_kubernetes_role"))

    def is_in_memory(self, dataset: str) -> bool:
        return _type_of(self.entry(dataset)).endswith("MemoryDataset")


def _type_of(entry: Mapping[str, Any]) -> str:
    return short_type(str(entry.get("type")))


def targets(
    options: Mapping[str, str | None],
    tenant_names: Sequence[str],
    tenants_file: str | None,
    flags: Mapping[str, Any],
) -> Iterator[Target]:
    """One for each tenant that is named or, with none named, for each in the file."""
    given = {flag: value for flag, value in options.items() if value}
    params = parse_params(given.get("--params", ""))
    if mask_values(params) != params:
        raise DeployError(
            "--params holds a secret, which would be written into the files. "
            "Put it in credentials, read from an environment variable."
        )
    tenants_file = tenants_file or os.environ.get("KEELWAY_TENANTS")
    tenants_file = tenants_file and os.path.abspath(tenants_file)
    names: list[str | None] = [
        *(tenant_names or (read_tenants(tenants_file) if tenants_file else ()))
    ]
    project = Project()
    pipeline = Selection(split_outside_brackets(given.get("--pipelines", ""))).pipelines(project)
    for name in names or [None]:
        opened = SessionOptions.settle(
            project,
            env=given.get("--env"),
            runtime_params=params,
            conf_source=given.get("--conf-source"),
            tenant=name,
            tenants=tenants_file,
        )._replace(env=given.get("--env"))
        # No session: whoever writes the files need not hold a tenant's role, or reach its services.
        with opened.as_tenant() if "://" in opened.conf_source else nullcontext():
            loader, tenant = opened.config_loader(), opened.tenant
            catalog = _catalog(project, loader)
            sources = [_deploy_file(loader), _command_line(flags)]
            if tenant and tenants_file:
                # A flag for all tenants must not move one that has a value of its own.
                sources.insert(1 if tenant_names else 2, _own_settings(tenant, tenants_file))
            settings = read_settings(sources)
            ordered = in_table_order(pipeline, catalog.entry, project.path)
            ordered = in_quarantine_order(ordered, catalog.entry)
            yield Target(project, ordered, catalog, settings, tenant, tenants_file, given, loader)


def _catalog(project: Project, loader: Any) -> CatalogConfigResolver:
    entries = loader.lazy("catalog") if isinstance(loader, OmegaConfigLoader) else loader["catalog"]
    cls = project.settings.DATA_CATALOG_CLASS or DataCatalog
    return CatalogConfigResolver(entries, {}, cls.default_runtime_patterns)


def _config(loader: Any, kind: str, patterns: list[str] | None = None) -> Mapping[str, Any]:
    return loader.lazy(kind, patterns) if isinstance(loader, OmegaConfigLoader) else {}


def _deploy_file(loader: Any) -> Source:
    values = _config(loader, "deploy", ["deploy.*"])
    return Source(values, lambda key: str(loader.locate("deploy", key) or "deploy.yml"))


def _command_line(flags: Mapping[str, Any]) -> Source:
    return Source({key: it for key, it in flags.items() if it}, lambda _: "On the command line")


def _own_settings(tenant: Tenant, path: str) -> Source:
    def locate(key: str) -> str:
        document = read_yaml(Path(path).read_bytes(), os.path.relpath(path))
        return f"{nearest(document, tenant.name, 'deploy', key)}: Tenant '{tenant.name}'"

    return Source(tenant.deploy, locate)
