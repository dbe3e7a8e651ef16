"""What a session is opened with, and where that puts its config and its history."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from keelway.config import OmegaConfigLoader
from keelway.config.merging import soft_merge
from keelway.config.typed_params import typed_texts, with_texts
from keelway.errors import SessionError
from keelway.history.database import shared_address
from keelway.history.opening import open_store
from keelway.history.records import Scope
from keelway.history.store import Store
from keelway.io.versions import check_version
from keelway.kedro_names import variable
from keelway.masking import mask_values, remember_secrets_in
from keelway.project import Project

if TYPE_CHECKING:
    from keelway.tenancy import Tenant

FilePath = str | os.PathLike[str]


class SessionOptions(NamedTuple):
    """The arguments of `Session.create`, with their defaults filled in."""

    project: Project
    env: str | None
    runtime_params: dict[str, Any]
    # As it was given, made absolute. None stands for the tenant's or the project's own.
    given_conf_source: str | None
    tenant: "Tenant | None"
    run_id: str | None
    save_version: str | None
    untrusted_params: bool
    resume_if_failed: bool = False

    @classmethod
    def settle(
        cls,
        project: Project,
        *,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        conf_source: FilePath | None = None,
        tenant: str | None = None,
        tenants: FilePath | None = None,
        run_id: str | None = None,
        save_version: str | None = None,
        untrusted_params: bool = False,
    ) -> "SessionOptions":
        """This runs none of the project's code, and reaches none of a tenant's services."""
        in_force = None
        if tenant or tenants or os.getenv("KEELWAY_TENANT") or os.getenv("KEELWAY_TENANTS"):
            from keelway.tenancy import tenant_in_force  # 10 ms that other runs need not pay.

            in_force = tenant_in_force(tenant, tenants)
        source = _absolute(os.fspath(conf_source), Path.cwd()) if conf_source else None
        if in_force and in_force.conf_source and source not in (None, in_force.conf_source):
            raise SessionError(
                f"Tenant '{in_force.name}' has its own config source. Leave out --conf-source."
            )
        if save_version:
            check_version(save_version)
        remember_secrets_in(runtime_params)
        params = deepcopy(runtime_params or {})
        env = env or variable("ENV")
        return cls(project, env, params, source, in_force, run_id, save_version, untrusted_params)

    @classmethod
    def unchecked(
        cls, project: Project, tenant: "Tenant | None", *, env: str | None
    ) -> "SessionOptions":
        """Enough to reach the history, also of a tenant that may not run."""
        return cls(project, env or variable("ENV"), {}, None, tenant, None, None, False)

    def with_params(self, more: Mapping[str, Any]) -> "SessionOptions":
        """With more runtime parameters laid over its own."""
        remember_secrets_in(more)
        texts = {**typed_texts(self.runtime_params), **typed_texts(more)}
        merged = deepcopy(soft_merge(dict(self.runtime_params), dict(more)))
        return self._replace(runtime_params=with_texts(merged, texts) if texts else merged)

    def to_record(self) -> dict[str, Any]:
        """What a resumed run takes over."""
        params = self.runtime_params
        arguments = {
            "env": self.env,
            "runtime_params": dict(params),
            "typed_params": with_texts(mask_values(params), typed_texts(params)).typed,
            "conf_source": self.given_conf_source,
            "untrusted_params": self.untrusted_params,
        }
        return {key: value for key, value in arguments.items() if value}

    def from_record(self, arguments: Mapping[str, Any]) -> "SessionOptions":
        """The options of a recorded run, with these runtime parameters laid over its own."""
        params = with_texts(arguments.get("runtime_params", {}), arguments.get("typed_params", {}))
        return self._replace(
            env=arguments.get("env"),
            runtime_params=params if params.typed else dict(params),
            given_conf_source=arguments.get("conf_source"),
            untrusted_params=arguments.get("untrusted_params", False),
        ).with_params(self.runtime_params)

    @property
    def conf_source(self) -> str:
        own = self.tenant.conf_source if self.tenant else None
        default = os.fspath(self.project.settings.CONF_SOURCE)
        return own or self.given_conf_source or _absolute(default, self.project.path)

    def as_tenant(self) -> AbstractContextManager[None]:
        """Inside the block, a tenant with a role has that role's credentials and no others."""
        return self.tenant.credentials() if self.tenant else nullcontext()

    def history(self, *, writes: bool = False, strict: bool = False) -> Store:
        return open_store(
            self.project.state_dir, self.history_scope(), writes=writes, strict=strict
        )

    def history_scope(self) -> Scope:
        """A project's own file shows all of its environments, and a shared database only one."""
        name, number = (self.tenant.name, self.tenant.id) if self.tenant else ("", "")
        env = self.recorded_env if shared_address() else None
        return Scope(self.project.package_name, name, env, number)

    @property
    def recorded_env(self) -> str:
        """The default environment is "" in history, whether or not it was named."""
        default = self.project.settings.CONFIG_LOADER_ARGS.get("default_run_env") or "local"
        return "" if self.env in (None, default) else self.env or ""

    def config_loader(self) -> Any:
        settings, tenant, env = self.project.settings, self.tenant, self.env
        if tenant and env and (os.path.isabs(env) or ".." in Path(env).parts):
            raise SessionError(
                f"Tenant '{tenant.name}' may not use the environment '{env}', which leads out of "
                "its config source. Give the name of a folder inside it."
            )
        cls = settings.CONFIG_LOADER_CLASS or OmegaConfigLoader
        params = deepcopy(self.runtime_params)
        loader = cls(
            conf_source=self.conf_source,
            env=env,
            runtime_params=params if issubclass(cls, OmegaConfigLoader) else dict(params),
            **settings.CONFIG_LOADER_ARGS,
        )
        if isinstance(loader, OmegaConfigLoader):
            loader.restrict_runtime_params_type_selection |= self.untrusted_params
            if tenant:
                loader.add_resolver("tenant", tenant.setting)
            if tenant and (tenant.params or tenant.conf_overlay):
                loader.add_overlay(tenant.conf_overlay, deepcopy(tenant.params))
        elif tenant and (tenant.params or tenant.conf_overlay):
            raise SessionError(
                f"{cls.__name__} cannot take the params or the conf_overlay of tenant "
                f"'{tenant.name}'. Derive it from OmegaConfigLoader."
            )
        elif self.untrusted_params and self.runtime_params:
            raise SessionError(
                f"{cls.__name__} cannot keep a request's parameters from choosing code. "
                "Derive it from OmegaConfigLoader, or send no parameters."
            )
        return loader


def _absolute(location: str, start: Path) -> str:
    return location if "://" in location else os.path.normpath(start / os.path.expanduser(location))
