"""A project's config folder, and the files in it."""

from typing import NamedTuple

from keelway.config.reader import Document
from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.python.settings import Settings
from keelway_policies.model.repository.files import Files


class ConfigFile(NamedTuple):
    """A YAML or JSON file of the config.

    Attributes:
        source: Its `SourceFile`.
        document: Its `data` is the file's content, with no `${…}` filled in.
        environment: Empty for a file directly in the config folder, such as `logging.yml`.
    """

    source: SourceFile
    document: Document
    environment: str

    @property
    def path(self) -> str:
        """From the project's root."""
        return self.source.path

    def locate(self, *keys: str | int) -> Position:
        """Where the key at this path is written, or else the first line."""
        return self.document.locate(*keys) or Position(self.path, 1)


class ConfigFolder(NamedTuple):
    """All that loading an environment needs."""

    files: Files
    settings: Settings
    #: Every file in it, from the project's root.
    paths: list[str]
    config_files: list[ConfigFile]
    #: Whether it lies in the repository, and so may be read.
    is_within: bool
