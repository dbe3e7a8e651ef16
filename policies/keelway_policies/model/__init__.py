"""A project as the gate knows it, read without running any of it."""

from keelway_policies.editing.source import SourceFile
from keelway_policies.model.config.catalog import Dataset
from keelway_policies.model.config.folder import ConfigFile
from keelway_policies.model.project import ProjectModel
from keelway_policies.model.repository.commands import CommandLine, Word
from keelway_policies.model.repository.discovery import find_projects
from keelway_policies.model.repository.notebooks import Cell, Notebook
from keelway_policies.model.repository.python_file import PythonFile
from keelway_policies.model.repository.requirements import Requirement

__all__ = [
    "Cell",
    "CommandLine",
    "ConfigFile",
    "Dataset",
    "Notebook",
    "ProjectModel",
    "PythonFile",
    "Requirement",
    "SourceFile",
    "Word",
    "find_projects",
]
