"""The CI files of projects and of the platform's own scheduled jobs."""

from keelway_ci.templates import JOBS, NO_CI, PROVIDERS, ci_files, is_ci_file

__all__ = ["JOBS", "NO_CI", "PROVIDERS", "ci_files", "is_ci_file"]
