"""Reads a project's files within limits, and remembers what it could not read."""

import os
import re
import stat
import sys
import weakref
from collections.abc import Callable, Collection
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml

from keelway.config.reader import Document, read_yaml
from keelway.errors import KeelwayError, Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.discovery import is_project
from keelway_policies.model.repository.notebooks import Notebook
from keelway_policies.model.repository.python_file import PythonFile, surely_parses
from keelway_policies.model.repository.walk import LEAVES_REPOSITORY, is_not_source, walk

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LARGEST_FILE_MB = 8
LARGEST_NOTEBOOK_MB = 64
NOT_PYTHON = "it is not valid Python"
_PYTHON_KEPT_BYTES = 400_000
_TEXT_KEPT_BYTES = 1_000_000
# The CI files and Dockerfiles of a fleet are mostly the starter's. One object stands for equal
# files, so that what is worked out once for each file serves them all.
_shared_source = lru_cache(maxsize=128)(SourceFile)
_LARGEST_SHARED = 16_000
#: What has been read, by its kind and path.
Known = dict[tuple[str, str], Any]
_Parsed = TypeVar("_Parsed")


class Problem(NamedTuple):
    position: Position
    cause: str


class Files:
    """Paths are relative to the project, with forward slashes. A failed read gives None."""

    def __init__(self, root: Path, boundary: Path, known: Known | None = None) -> None:
        """`known` is what an earlier look at the same project read, and need not be read again."""
        self.root = root
        self.boundary = boundary
        self.problems: dict[str, Problem] = {}
        self._parsed: Known = dict(known or {})
        trees = (file for (kind, _), file in self._parsed.items() if kind == "Python")
        self._python_kept = sum(len(file.source.content) for file in trees)
        self._text_kept = 0
        #: Paths that were found to be regular files inside the repository, and not too large.
        self._checked: set[str] = set()
        #: Those of them that lead through a link.
        self._linked: set[str] = set()
        self._real_folder = cache(os.path.realpath)

    def known(self, *, without: Collection[str] = ()) -> Known:
        """What it has read so far, but for the paths that have changed since."""
        unsure = {*without, *self._linked, *self.problems}
        return {
            key: it for key, it in self._parsed.items() if it is not None and key[1] not in unsure
        }

    @cached_property
    def paths(self) -> list[str]:
        """Every file but those of data, build output, tools and nested projects."""
        return self.under("")

    def under(self, folder: str) -> list[str]:
        """A folder that is asked for by name is listed whole, hidden folders included."""
        prefix = f"{folder}/" if folder else ""

        def skip(path: str) -> bool:
            inner = start / path
            return not folder and (
                path in ("data", "build", "dist") or is_not_source(inner) or is_project(inner)
            )

        start = self.root / folder
        found = []
        for path, problem in walk(start, self.boundary, skip) if os.path.isdir(start) else ():
            if problem:
                self.report(Position(prefix + path, 1), problem)
            else:
                found.append(prefix + path)
        return sorted(found)

    def exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self.root, path))

    def folders_in(self, path: str) -> list[str]:
        """The names of its subfolders, but for hidden ones."""
        names = (
            os.listdir(self.root / path)
            if self.is_folder(path) and os.access(self.root / path, os.R_OK)
            else []
        )
        visible = (name for name in names if not name.startswith((".", "__")))
        return sorted(name for name in visible if self.is_folder(f"{path}/{name}"))

    def starts_with(self, path: str, start: bytes) -> bool:
        if not os.path.isfile(self.root / path) or not os.access(self.root / path, os.R_OK):
            return False
        with open(self.root / path, "rb") as file:
            return file.read(len(start)) == start

    def report(self, position: Position, cause: str) -> None:
        self.problems.setdefault(position.path, Problem(position, cause))

    def read(self, path: str) -> SourceFile | None:
        """Its text, which is kept for the next that asks."""
        return self._once("text", path, lambda: self._read(path))

    def python(self, path: str) -> PythonFile | None:
        """Kept only while there is room, since a tree takes some 70 times its file's size."""
        if file := self._tree_of(path):
            return file
        if (source := self.peek(path)) is None:
            return None
        if file := self._once("Python", path, lambda: PythonFile(source)):
            self._python_kept += len(source.content)
            if self._python_kept > _PYTHON_KEPT_BYTES:
                del self._parsed["Python", path]
            # While something else holds on to it, it is not parsed a second time.
            self._parsed["Python in use", path] = weakref.ref(file)
        return file

    def _tree_of(self, path: str) -> PythonFile | None:
        reference = self._parsed.get(("Python in use", path))
        return reference() if reference else None

    def peek(self, path: str) -> SourceFile | None:
        """Like `read`, but only so much text is kept: for a pass over very many files."""
        was_kept = ("text", path) in self._parsed
        if (source := self.read(path)) and not was_kept:
            self._text_kept += len(source.content)
            if self._text_kept > _TEXT_KEPT_BYTES:
                del self._parsed["text", path]
        return source

    def check_syntax(self, path: str) -> None:
        """Have it among `problems` if it is not valid Python."""
        is_parsed = ("Python in use", path) in self._parsed
        source = None if is_parsed else self.peek(path)
        if source and not self._once("syntax", path, lambda: surely_parses(source.content)):
            self.python(path)

    def notebook(self, path: str) -> Notebook | None:
        return self.parse("notebook JSON", path, Notebook)

    def yaml(self, path: str) -> Document | None:
        return self.parse("YAML", path, lambda source: read_yaml(source.content, path))

    def toml(self, path: str) -> dict[str, Any] | None:
        return self.parse("TOML", path, lambda source: tomllib.loads(source.text))

    def parse(self, kind: str, path: str, parse: Callable[[SourceFile], _Parsed]) -> _Parsed | None:
        source = self.read(path)
        return None if source is None else self._once(kind, path, lambda: parse(source))

    def _once(self, kind: str, path: str, make: Callable[[], _Parsed]) -> _Parsed | None:
        if (kind, path) not in self._parsed:
            self._parsed[kind, path] = None
            try:
                self._parsed[kind, path] = make()
            except _FAILURES as error:
                self.report(*_explain(error, kind, path))
        parsed: _Parsed | None = self._parsed[kind, path]
        return parsed

    def _read(self, path: str) -> SourceFile:
        if path not in self._checked:
            self._check(path)
        with open(os.path.join(self.root, path), "rb", buffering=0) as file:
            content = file.read()
        is_shared = len(content) < _LARGEST_SHARED and not path.endswith(".py")
        source = (_shared_source if is_shared else SourceFile)(path, content)
        _ = source.text
        return source

    def _check(self, path: str) -> None:
        folder, name = os.path.split(place := os.path.join(self.root, path))
        real = os.path.join(self._real_folder(folder), name)
        real = os.path.realpath(real) if os.path.islink(real) or name in ("", ".", "..") else real
        if not (real + os.sep).startswith(os.path.join(self.boundary, "")):
            raise OSError(0, LEAVES_REPOSITORY)
        if real != os.path.normpath(place):
            self._linked.add(path)
        status = os.stat(real)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        largest = LARGEST_NOTEBOOK_MB if path.endswith(".ipynb") else LARGEST_FILE_MB
        if status.st_size > largest << 20:
            raise OSError(0, f"it is larger than {largest} MB")
        self._checked.add(path)


_FAILURES = (
    KeelwayError, OSError, SyntaxError, ValueError, LookupError, TypeError, RecursionError,
    yaml.YAMLError,
)  # fmt: skip


def cause_of(error: Exception) -> str:
    """An error's message without its place."""
    return str(error).removeprefix(f"{getattr(error, 'position', '')}:").strip().rstrip(".")


def _explain(error: Exception, kind: str, path: str) -> tuple[Position, str]:
    position = getattr(error, "position", None)
    if isinstance(position, Position):
        return position, cause_of(error)
    # Before Python 3.14, a TOML error has its line only in its text.
    in_text = re.search(r"\(at line (\d+)", str(error))
    position = Position(path, int(in_text[1]) if in_text else getattr(error, "lineno", None) or 1)
    if isinstance(error, OSError):
        return position, error.strerror or str(error)
    if isinstance(error, RecursionError):
        return position, "it is nested too deeply"
    if isinstance(error, SyntaxError):
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        return position, f"{NOT_PYTHON} {version} ({error.msg})"
    return position, f"it is not valid {kind} ({error})"
