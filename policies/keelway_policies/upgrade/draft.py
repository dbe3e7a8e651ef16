"""A project's files with an upgrade's changes laid over them, in memory."""

import os
import posixpath
import stat
from pathlib import Path

from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.tracking import Repository, repository_root
from keelway_starters.template import File


class Draft(Files):
    def __init__(self, root: Path, earlier: ProjectModel | None = None) -> None:
        """`earlier` is the project as it still is, where it has been read already."""
        super().__init__(
            root, repository_root(root) or root, earlier.files.known() if earlier else None
        )
        #: None for a file that goes.
        self.changes: dict[str, File | None] = {}
        self._repository = earlier.repository if earlier else Repository(root)
        self._model: ProjectModel | None = None
        self._listings: dict[str, list[str]] = {}

    def model(self) -> ProjectModel:
        """The project as it would be now. Files that did not change are not parsed again."""
        if self._model is None:
            self._model = ProjectModel(self.root, self.boundary)
            self._model.files, self._model.repository = self, self._repository
        return self._model

    def get(self, path: str) -> File | None:
        return self.changes[path] if path in self.changes else self.on_disk(path)

    def on_disk(self, path: str) -> File | None:
        place = self.root / path
        if not place.is_file():
            return None
        return File(place.read_bytes(), bool(place.stat().st_mode & stat.S_IXUSR))

    def put(self, path: str, file: File | None) -> None:
        if file == self.on_disk(path):
            self.changes.pop(path, None)
        else:
            self.changes[path] = file
        self._parsed = {key: parsed for key, parsed in self._parsed.items() if key[1] != path}
        self.problems.pop(path, None)
        vars(self).pop("paths", None)
        self._model = None

    def rewrite(self, path: str, content: bytes) -> None:
        self.put(path, (self.get(path) or File(b""))._replace(content=content))

    def obstacle(self, path: str) -> str:
        """Why no file can be written there, if so. A link could lead anywhere."""
        parts = path.split("/")
        if ".git" in map(str.lower, parts):
            return "it lies in git's own folder"
        for size in range(1, len(parts) + 1):
            step = "/".join(parts[:size])
            if os.path.islink(self.root / step):
                return f"{step} is a symbolic link"
            if step != path and self.exists(step) and not self.is_folder(step):
                return f"{step} is a file here"
        inside = (self.root / path).rglob("*") if self.is_folder(path) else ()
        kept = (each for each in inside if not each.is_dir())
        if any(self.exists(each.relative_to(self.root).as_posix()) for each in kept):
            return "it is a folder here"
        return ""

    def exists(self, path: str) -> bool:
        if path in self.changes:
            return self.changes[path] is not None
        return super().exists(path) or bool(self._added_under(path))

    def is_folder(self, path: str) -> bool:
        return super().is_folder(path) or bool(self._added_under(path))

    def under(self, folder: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = super().under(folder)
        kept = (path for path in self._listings[folder] if self.changes.get(path, True))
        return sorted({*kept, *self._added_under(folder)})

    def folders_in(self, path: str) -> list[str]:
        added = (posixpath.relpath(each, path).partition("/") for each in self._added_under(path))
        return sorted({*super().folders_in(path), *(name for name, slash, _ in added if slash)})

    def _added_under(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        written = (path for path, file in self.changes.items() if file)
        return [path for path in written if path.startswith(prefix) and not path.startswith("../")]

    def _read(self, path: str) -> SourceFile:
        file = self.changes.get(path)
        return SourceFile(path, file.content) if file else super()._read(path)
