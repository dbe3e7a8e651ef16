"""What a cloud's plugin does for a tenant, and the one set of credentials that a process holds."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol

from keelway.plugins.entry_points import PLATFORM, entry_points
from keelway.tenancy.errors import TenantError


class Role(Protocol):
    """Built with the tenant, and pickled with it for workers."""

    def assumed(self) -> AbstractContextManager[None]:
        """Give this process and its children the tenant's credentials in place of their own."""

    def policy(self) -> dict[str, Any]:
        """The policy that limits those credentials."""

    def bucket_fault(self, bucket: str, settings: object = None) -> str | None:
        """Why the bucket is not in the tenant's region, when reached with a dataset's settings."""

    def settings_fault(self, settings: object) -> str | None:
        """Why a dataset's own settings would get round the role."""


def aws_role(tenant: object) -> Role:
    # Only the platform's own counts: a project's plugin must not be able to widen it.
    for entry in entry_points("keelway.tenant_roles"):
        if entry.name == "aws" and entry.distribution == PLATFORM:
            role: Role = entry.load()(tenant)
            return role
    raise TenantError("Keelway's AWS support is missing. Reinstall Keelway.")


class _ProcessCredentials:
    """Cloud clients find credentials in the environment, which all runs in a process share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._holder: object = None
        self._runs = 0

    @property
    def is_a_tenants(self) -> bool:
        """Whether a tenant's role has replaced the process's own credentials."""
        return bool(self._runs and self._holder)

    @contextmanager
    def held(self, tenant: object, role: Role | None) -> Iterator[None]:
        holder = tenant if role else None
        with self._lock:
            if self._runs and holder != self._holder:
                raise TenantError(
                    "Another tenant is running in this process, and a tenant with a role cannot "
                    "share one. Give each run a process of its own."
                )
            if role and not self._runs:
                self._stack.enter_context(role.assumed())
            self._holder = holder
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._stack.close()


process_credentials = _ProcessCredentials()
