"""A project's config folder, and the files in it."""

from typing import NamedTuple

from keelway.config.reader import Document
from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.python.settings import Settings
from keelway_policies.model.repository.files import Files


class ConfigFile(NamedTuple):
    source: SourceFile
    document: Document
    #: Empty for a file that lies directly in the config folder, such as `logging.yml`.
    environment: str

    @property
    def path(self) -> str:
        return self.source.path

    def locate(self, *keys: str | int) -> Position:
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
