"""A project on disk: its metadata, its settings and its pipelines."""

from keelway.project.discovery import find_pipelines
from keelway.project.project import Project

__all__ = ["Project", "find_pipelines"]
