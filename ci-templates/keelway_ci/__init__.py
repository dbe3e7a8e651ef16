"""The CI files of projects and of the platform's own scheduled jobs."""

from keelway_ci.templates import JOBS, PROVIDERS, ci_files

__all__ = ["JOBS", "PROVIDERS", "ci_files"]
