"""A session puts a project's config, catalog, hooks and pipelines together for one run."""

from keelway.session.context import Context
from keelway.session.session import Session

__all__ = ["Context", "Session"]
