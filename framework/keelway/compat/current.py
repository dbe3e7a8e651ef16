"""The one project that Kedro's process-wide names stand for: the one that was opened last."""

from typing import TYPE_CHECKING

from keelway.plugins.setup import SETUP_STEPS

if TYPE_CHECKING:
    from keelway.project import Project

project: "Project | None" = None
package_name: str | None = None


def bind(opened: "Project") -> None:
    from keelway.compat.api.catalog_mixins import ProjectCatalog
    from keelway.compat.api.session import KedroSession

    global project, package_name
    project, package_name = opened, opened.package_name
    opened.default_settings = {"DATA_CATALOG_CLASS": ProjectCatalog, "SESSION_CLASS": KedroSession}


def follow_sessions() -> None:
    """Have every session, and each of its workers, bind the project that it opens."""
    if bind not in SETUP_STEPS:
        SETUP_STEPS.append(bind)
