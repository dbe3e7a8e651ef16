"""A session puts a project's config, catalog, hooks and pipelines together for one run."""

from keelway.planning.planner import Plan
from keelway.runner.control import Observer, WorkItem
from keelway.session.context import Context
from keelway.session.run.request import RunRequest
from keelway.session.run.selection import Selection
from keelway.session.session import Session

__all__ = ["Context", "Observer", "Plan", "RunRequest", "Selection", "Session", "WorkItem"]
