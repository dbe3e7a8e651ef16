"""Fills in a stack of layers with cookiecutter's Jinja environment.

cookiecutter's own generator takes one folder and changes the working directory, so it could serve
neither layers nor an upgrade of many repositories in threads.
"""

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from keelway.errors import KeelwayError
from keelway_starters.errors import StarterError
from keelway_starters.jinja import Jinja
from keelway_starters.layers import Layer, variables_of
from keelway_starters.record import stays_inside

# What Kedro tells every starter, whether or not its cookiecutter.json asks.
_KEDRO_VARIABLES = {"kedro_version": "1.7.0", "tools": "['None']", "example_pipeline": "False"}
_APPEND = ".append"


class File(NamedTuple):
    content: bytes
    is_executable: bool = False


class Template:
    def __init__(
        self, layers: Sequence[Layer], answers: Mapping[str, Any], platform_source: str
    ) -> None:
        self.layers = layers
        variables = variables_of(layers)
        projects = [project for layer in layers if (project := layer.project)]
        if not projects:
            raise StarterError(
                f"{layers[-1].folder} has no folder named like {{{{ cookiecutter.repo_name }}}}."
            )
        includes = [*projects, *(layer.folder / "templates" for layer in layers)]
        place = layers[-1].folder / "cookiecutter.json"
        with _naming(place):
            self._jinja = Jinja(variables, includes[::-1])
        self.values: dict[str, Any] = {
            "_platform_source": platform_source,
            **_KEDRO_VARIABLES,
            **answers,
        }
        for name, default in variables.items():
            if name not in self.values:
                is_private = name.startswith("_") and not name.startswith("__")
                chosen = default[0] if isinstance(default, list) and default else default
                self.values[name] = default if is_private else self._fill_default(chosen, place)
        self.folder_name = self.fill(projects[0].name, projects[0])

    def fill(self, text: str, place: Path) -> str:
        with _naming(place):
            return self._jinja.fill(text, self.values)

    def _fill_default(self, default: Any, place: Path) -> Any:
        if isinstance(default, dict):
            return {key: self._fill_default(item, place) for key, item in default.items()}
        if isinstance(default, list):
            return [self._fill_default(item, place) for item in default]
        return self.fill(default, place) if isinstance(default, str) else default

    def files(self, known: Mapping[str, bytes] | None = None) -> dict[str, File]:
        """By path in the project. A file replaces a lower layer's; `NAME.append` continues it.

        What is `known` to be a file's content is not rendered again.
        """
        known = known or {}
        files: dict[str, File] = {}
        for layer in self.layers:
            for pattern in layer.without:
                pattern = self.fill(str(pattern), layer.file)
                files = {path: file for path, file in files.items() if not fnmatch(path, pattern)}
            for path, file in self._files_of(layer.project, known) if layer.project else ():
                if path.endswith(_APPEND):
                    path = path.removesuffix(_APPEND)
                    start = files.get(path, File(b""))
                    file = start._replace(content=start.content + file.content)
                files[path] = file._replace(content=known[path]) if path in known else file
        return files

    def _files_of(self, project: Path, known: Container[str]) -> Iterator[tuple[str, File]]:
        for name, entry in _walk(project):
            source = Path(entry)
            path = self.fill(name, source)
            # A name that renders as nothing is cookiecutter's way to leave something out.
            if "" in path.split("/"):
                continue
            if not stays_inside(path):
                raise StarterError(f"{source} would be written outside the project, at {path}.")
            is_executable = os.name != "nt" and bool(entry.stat().st_mode & 0o100)
            is_known = path.removesuffix(_APPEND) in known
            yield path, File(b"" if is_known else self._content(source, name), is_executable)

    def _content(self, source: Path, name: str) -> bytes:
        content = source.read_bytes()
        for pattern in self.values.get("_copy_without_render", ()):
            if fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*"):
                return content
        try:
            text = content.decode()
        except UnicodeDecodeError:
            return content
        if "\0" in text or (filled := self.fill(text, source)) == text:
            return content
        newline = self.values.get("_new_lines") or ("\r\n" if "\r\n" in text else "\n")
        return filled.replace("\n", newline).encode()


def _walk(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield prefix + entry.name, entry
        # pip compiles every Python file that it installs, a template's too.
        elif entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_symlink():
            raise StarterError(f"{entry.path} is a link, but not to a file. Copy what it means in.")


@contextmanager
def _naming(place: Path) -> Iterator[None]:
    """A template is a program, and can raise anything."""
    try:
        yield
    except KeelwayError:
        raise
    except Exception as error:  # A template's expressions may raise anything.
        line = f":{number}" if (number := getattr(error, "lineno", None)) else ""
        raise StarterError(f"{place}{line}: the template cannot be rendered: {error}.") from error
