"""The one project that Kedro's process-wide names stand for: the one that was opened last."""

from typing import Any

from keelway.project import Project

project: Project | None
package_name: str | None


def __getattr__(name: str) -> Any:
    if name not in ("project", "package_name"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    opened = Project.last_opened
    return opened and opened.package_name if name == "package_name" else opened


def bind(opened: Project) -> None:
    Project.last_opened = opened
