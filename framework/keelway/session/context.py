"""A project's config, as parameters and a catalog."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keelway.config import AbstractConfigLoader, MissingConfigException, OmegaConfigLoader
from keelway.config.merging import soft_merge
from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.pipeline import Pipeline
from keelway.session.catalog import (
    CatalogSetup,
    Usages,
    add_parameters,
    as_datasets,
    build_catalog,
    catalog_entries,
)
from keelway.validation import typed_parameters

if TYPE_CHECKING:
    from keelway.tenancy import Tenant


class Context:
    """What hooks, notebooks and plugins see of a project. `Session.load_context` makes one.

    Attributes:
        project_path: The project's folder.
        config_loader: Gives each kind of config by name, as in `config_loader["parameters"]`.
        env: The config environment that was asked for, or None for the default.
    """

    _setup = CatalogSetup()
    _credentials: Mapping[str, Any] | None = None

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

    @classmethod
    def with_setup(cls, setup: CatalogSetup, **arguments: Any) -> "Context":
        """Internal: how a session builds one, since a subclass's constructor takes only Kedro's
        arguments.
        """
        context: Context = cls.__new__(cls)
        context._setup = setup
        context.__init__(**arguments)  # type: ignore[misc]
        return context

    @property
    def tenant(self) -> "Tenant | None":
        """The tenant that the session works for, if it has one."""
        return self._setup.tenant

    @property
    def package_name(self) -> str:
        """The name of the project's Python package."""
        return self._package_name

    @property
    def conf_source(self) -> str:
        """The folder, archive or URL that the config is read from."""
        return os.fspath(self.config_loader.conf_source)

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, with runtime parameters laid over them and models where asked for."""
        return typed_parameters(self.written_params, self._setup.pipelines())

    @property
    def written_params(self) -> dict[str, Any]:
        """Internal: as `params`, but without models, for which the pipelines would have to be
        imported.
        """
        merged: dict[str, Any] = soft_merge(
            dict(self._load("parameters")), self._runtime_params_to_merge()
        )
        return merged

    @property
    def credentials(self) -> Mapping[str, Any]:
        """Blocks by name, each resolved when a dataset asks for it. A hook may assign others."""
        if self._credentials is not None:
            return self._credentials
        # Kedro's private name, which its projects override.
        is_replaced = type(self)._get_config_credentials is not Context._get_config_credentials  # noqa: SLF001
        return self._get_config_credentials() if is_replaced else self._load("credentials")

    @credentials.setter
    def credentials(self, blocks: Mapping[str, Any]) -> None:
        self._credentials = blocks

    @property
    def catalog(self) -> DataCatalog:
        """A new catalog each time, from the config as it is now."""
        return self._get_catalog()

    def catalog_for(
        self,
        pipelines: Callable[[], Iterable[Pipeline]],
        save_version: str | None = None,
        load_versions: dict[str, str] | None = None,
    ) -> DataCatalog:
        """A new catalog for some pipelines only, so that the others need not be imported.

        Args:
            pipelines: Gives the pipelines whose annotations say which parameters are models.
            save_version: The version that versioned datasets save under. By default, now.
            load_versions: By dataset, a version to load in place of the newest.
        """
        setup, self._setup = self._setup, self._setup._replace(pipelines=pipelines)
        try:
            return self._get_catalog(save_version=save_version, load_versions=load_versions)
        finally:
            self._setup = setup

    def _get_catalog(
        self,
        catalog_class: type[DataCatalog] | None = None,
        save_version: str | None = None,
        load_versions: dict[str, str] | None = None,
    ) -> DataCatalog:
        setup = self._setup
        cls = catalog_class or setup.settings.DATA_CATALOG_CLASS or setup.default_class
        entries = catalog_entries(self._load("catalog"), self.project_path, self.config_loader)
        catalog = build_catalog(cls, entries, self.credentials, setup, save_version, load_versions)
        catalog.tell_usage(Usages(catalog, self.project_path, setup.pipelines))
        parameters = self._get_parameters()
        add_parameters(catalog, parameters)
        self._hook_manager.hook.after_catalog_created(
            catalog=catalog,
            conf_catalog=entries,
            conf_creds=self._get_config_credentials() if self._hooks_read_credentials() else {},
            parameters=parameters,
            save_version=save_version,
            load_versions=load_versions,
        )
        return catalog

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
        call = self._hook_manager.hook.after_catalog_created
        if not hasattr(type(call), "get_hookimpls"):  # A test's mock gets every argument.
            return bool(call)
        return any("conf_creds" in it.argnames for it in call.get_hookimpls())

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
    return type(loader).__getitem__ is OmegaConfigLoader._own_lookup  # noqa: SLF001
