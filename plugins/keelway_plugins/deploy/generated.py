"""Recognises the files that `deploy` wrote, and whose they are, from their content alone."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keelway_plugins.deploy.names import app_name

_HEADER = re.compile(rb'(?:"""|# )Written by `keelway deploy (\w+)`')
_TENANT = re.compile(
    r"""(?mx) '--tenant=([\w.-]+)'        # in a DAG's command
    | ^\ *-\ --tenant=([\w.-]+)$          # in a Job's arguments
    | ^\ \ tenants\.yml:\ ['"]*([\w.-]+)  # in the pod's own tenants file"""
)
_NEVER_HOLD_THEM = ("__pycache__", "node_modules", "site-packages")


class GeneratedFile(NamedTuple):
    path: Path
    text: str
    tenant: str | None

    @property
    def is_base(self) -> bool:
        """Whether it holds what all the project's deployments in a namespace share."""
        return self.path.suffix == ".yaml" and self.path.name.startswith("base-")

    def is_of_project(self, package_name: str) -> bool:
        """Several projects may write in one folder, as in Airflow's."""
        if self.path.suffix == ".py":
            return re.match(rf"{re.escape(package_name)}[.-]", self.path.name) is not None
        app = re.escape(app_name(package_name))
        return re.search(rf"(?m)app\.kubernetes\.io/name: '?{app}'?$", self.text) is not None


def is_generated(path: Path) -> bool:
    with open(path, "rb") as file:
        return _HEADER.match(file.read(64)) is not None


def generated_files(folder: Path) -> Iterator[GeneratedFile]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(it for it in folders if it[0] != "." and it not in _NEVER_HOLD_THEM)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.suffix in (".py", ".yaml") and path.is_file() and is_generated(path):
                text = path.read_text(encoding="utf-8", errors="replace")
                # The tenant is the last argument, after any parameter that may look like it.
                tenants = ["".join(groups) for groups in _TENANT.findall(text)]
                yield GeneratedFile(path, text, tenants[-1] if tenants else None)


def files_of_tenant(project_path: Path, package_name: str, tenant: str) -> list[Path]:
    """What `keelway tenant offboard` removes. The tenant may have left the tenants file."""
    return [
        file.path
        for file in generated_files(project_path)
        if file.tenant == tenant and file.is_of_project(package_name)
    ]
