"""A project's config, as parameters and a catalog."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keelway.config import AbstractConfigLoader, MissingConfigException, OmegaConfigLoader
from keelway.config.merging import soft_merge
from keelway.errors import ContextError, KeelwayError
from keelway.io import DataCatalog, MemoryDataset
from keelway.pipeline import Pipeline
from keelway.project.settings import Settings
from keelway.session.entries import catalog_entries
from keelway.session.parameters import as_datasets
from keelway.validation import typed_parameters

if TYPE_CHECKING:
    from keelway.tenancy import Tenant


class Context:
    """What hooks, notebooks and plugins see of a project. `Session.load_context` makes one."""

    tenant: "Tenant | None" = None
    _settings = Settings({})
    _credentials: Mapping[str, Any] | None = None
    # Gives the pipelines whose annotations say which parameters are models.
    _annotated: Callable[[], Iterable[Pipeline]] | None = None

    def __init__(
        self,
        project_path: str | os.PathLike[str],
        config_loader: AbstractConfigLoader,
        env: str | None,
        package_name: str,
        hook_manager: Any,
        runtime_params: dict[str, Any] | None = None,
    ) -> None:
        self.project_path = Path(project_path).expanduser().resolve()
        self.config_loader = config_loader
        self.env = env
        self._package_name = package_name
        self._hook_manager = hook_manager
        self._runtime_params = runtime_params

    @property
    def conf_source(self) -> str:
        return os.fspath(self.config_loader.conf_source)

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, with runtime parameters laid over them and models where asked for."""
        plain = soft_merge(dict(self._load("parameters")), self._runtime_params_to_merge())
        return typed_parameters(plain, self._annotated() if self._annotated else ())

    @property
    def credentials(self) -> Mapping[str, Any]:
        """Blocks by name, each resolved when a dataset asks for it. A hook may assign others."""
        if self._credentials is not None:
            return self._credentials
        is_replaced = type(self)._get_config_credentials is not Context._get_config_credentials
        return self._get_config_credentials() if is_replaced else self._load("credentials")

    @credentials.setter
    def credentials(self, blocks: Mapping[str, Any]) -> None:
        self._credentials = blocks

    @property
    def catalog(self) -> DataCatalog:
        """A new catalog each time, from the config as it is now."""
        return self._get_catalog()

    def _get_catalog(
        self,
        catalog_class: type[DataCatalog] | None = None,
        save_version: str | None = None,
        load_versions: dict[str, str] | None = None,
    ) -> DataCatalog:
        cls = catalog_class or self._settings.DATA_CATALOG_CLASS or DataCatalog
        entries = catalog_entries(self._load("catalog"), self.project_path, self.config_loader)
        credentials = self.credentials
        catalog: DataCatalog = cls.from_config(
            catalog=entries,
            credentials=credentials,
            load_versions=load_versions,
            save_version=save_version,
        )
        self._protect(catalog)
        parameters = self._get_parameters()
        for name, value in parameters.items():
            # Every load copies it, so it need not be copied on the way in too.
            catalog[name] = dataset = MemoryDataset()
            dataset._data = value
        self._hook_manager.hook.after_catalog_created(
            catalog=catalog,
            conf_catalog=entries,
            conf_creds=self._get_config_credentials() if self._hooks_read_credentials() else {},
            parameters=parameters,
            save_version=save_version,
            load_versions=load_versions,
        )
        return catalog

    def _protect(self, catalog: DataCatalog) -> None:
        if not isinstance(catalog, DataCatalog):
            raise ContextError(
                "DATA_CATALOG_CLASS must be a subclass of DataCatalog, whose loads and saves "
                "apply validators and keep tenants apart."
            )
        catalog._validators.enabled = bool(self._settings.DATASET_VALIDATION)
        if self.tenant:
            catalog._guard = self.tenant.guard()

    def _get_parameters(self) -> dict[str, Any]:
        return as_datasets(self.params)

    def _get_config_credentials(self) -> dict[str, Any]:
        """The blocks of the credentials files that can be resolved here."""
        blocks, resolved = self._load("credentials"), {}
        for name in blocks:
            try:
                resolved[name] = blocks[name]
            except KeelwayError:
                continue
        return resolved

    def _hooks_read_credentials(self) -> bool:
        implementations = self._hook_manager.hook.after_catalog_created.get_hookimpls() or ()
        return any("conf_creds" in implementation.argnames for implementation in implementations)

    def _runtime_params_to_merge(self) -> dict[str, Any]:
        """Our own loader has merged them already, and filled in any `${…}` inside them."""
        loader = self.config_loader
        is_merged = _is_ours(loader) and "parameters" not in loader.data
        is_merged = is_merged and loader.runtime_params == self._runtime_params
        return {} if is_merged else self._runtime_params or {}

    def _load(self, kind: str) -> Mapping[str, Any]:
        loader = self.config_loader
        if _is_ours(loader) and isinstance(loader, OmegaConfigLoader):
            return loader.lazy(kind)
        try:
            return loader[kind] or {}
        except MissingConfigException:
            return {}


def _is_ours(loader: AbstractConfigLoader) -> bool:
    return type(loader).__getitem__ is OmegaConfigLoader.__getitem__
