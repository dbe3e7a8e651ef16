"""What is deployed: some pipelines of a project, in one environment, for one tenant."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from keelway.config import OmegaConfigLoader
from keelway.config.params import parse_params, split_outside_brackets
from keelway.io import CatalogConfigResolver, DataCatalog
from keelway.io.dataset_types import short_type
from keelway.masking import mask_values
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.session.options import SessionOptions
from keelway.session.run.selection import Selection
from keelway.tenancy import Tenant, read_tenants
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.settings import Settings, read_settings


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
            catalog, settings = _catalog(project, loader), _settings(loader, flags)
        yield Target(project, pipeline, catalog, settings, tenant, tenants_file, given)


def _catalog(project: Project, loader: Any) -> CatalogConfigResolver:
    entries = loader.lazy("catalog") if isinstance(loader, OmegaConfigLoader) else loader["catalog"]
    cls = project.settings.DATA_CATALOG_CLASS or DataCatalog
    return CatalogConfigResolver(entries, {}, cls.default_runtime_patterns)


def _settings(loader: Any, flags: Mapping[str, Any]) -> Settings:
    config = loader.lazy("deploy", ["deploy.*"]) if isinstance(loader, OmegaConfigLoader) else {}
    return read_settings(config, lambda key: loader.locate("deploy", key), flags)


def plain_name(text: str, allowed: str, longest: int) -> str:
    """Text in the alphabet of an orchestrator. A hash keeps apart texts that would merge."""
    cased = text if "A-Z" in allowed else text.lower()
    plain = re.sub(f"[^{allowed}]+", "-", cased).strip("-")
    if plain == text and len(text) <= longest:
        return text
    return f"{plain[: longest - 7]}-{sha256(text.encode()).hexdigest()[:6]}".lstrip("-")
