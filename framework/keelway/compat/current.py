"""The one project that Kedro's process-wide names stand for: the one that was opened last."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keelway.project import Project

project: "Project | None" = None
package_name: str | None = None


def bind(opened: "Project") -> None:
    global project, package_name
    project, package_name = opened, opened.package_name


def follow_sessions() -> None:
    """Have every session, and each of its workers, bind the project that it opens."""
