"""A project as the gate knows it, read without running any of it."""

from keelway_policies.model.catalog import Dataset
from keelway_policies.model.commands import CommandLine, Word
from keelway_policies.model.discovery import find_projects
from keelway_policies.model.notebooks import Cell, Notebook
from keelway_policies.model.project import ConfigFile, ProjectModel
from keelway_policies.model.python import PythonFile
from keelway_policies.model.requirements import Requirement
from keelway_policies.model.source import SourceFile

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
