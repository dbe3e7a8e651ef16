"""Makes a fresh process as fit to run a project's nodes as the one that leads the run."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

from keelway.project import Project
from keelway.project.logs import configure_logging, label_logs
from keelway.session.hooks import ApprovedHook, project_hooks

if TYPE_CHECKING:
    from keelway.tenancy import Tenant


class WorkerSetup(NamedTuple):
    project_path: str
    package_name: str
    is_installed: bool
    tenant: "Tenant | None"
    approved_hooks: Sequence[ApprovedHook]
    run_id: str
    configures_logging: bool

    @contextmanager
    def enter(self, unsent_hooks: Collection[str]) -> Iterator[dict[str, Any]]:
        with self.tenant.credentials() if self.tenant else nullcontext():
            # A worker on another machine may have the package installed, and no checkout.
            has_checkout = not self.is_installed and os.path.isdir(self.project_path)
            package = None if has_checkout else self.package_name
            project = Project(self.project_path, package_name=package)
            if self.configures_logging:
                configure_logging(project)
                label_logs(self.run_id, self.tenant.name if self.tenant else None)
            hooks = dict(project_hooks(project.settings))
            hooks |= {hook.registered_name: hook.build() for hook in self.approved_hooks}
            yield {name: hook for name, hook in hooks.items() if name in unsent_hooks}
