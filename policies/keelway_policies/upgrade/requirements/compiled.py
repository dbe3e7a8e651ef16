"""Tells a requirements file that a tool wrote from one that people keep, and how it was made."""

import posixpath
import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from keelway_policies.editing.source import SourceFile

_WRITTEN_BY_TOOL = re.compile(
    r"(?m)^#.*\b(?:auto)?generated (?:by|with) (?:pip-compile|uv|rye)\b|^ +# via(?: \S+)*\r?$"
)
_COMMAND = re.compile(r"(?m)^#(?: {2,}| To update, run: *)(\S.*?)\r?$")
_PROGRAM = re.compile(r"(?:\S*/)?(pip-compile|uv pip compile|uv export)(?=\s|$)")
_INPUT = re.compile(r"[^-].*\.(?:in|txt|toml|py|cfg)")
# Without these the tool keeps every version that it can, and writes where it is told to.
_LEFT_OUT = ("-U", "--upgrade", "--rebuild")
_LEFT_OUT_WITH_VALUE = ("-P", "--upgrade-package", "-o", "--output-file")


class Recipe(NamedTuple):
    """The command that wrote a file. Its paths count from `folder`."""

    folder: str
    program: str
    #: Without the output file.
    arguments: tuple[str, ...]
    #: What the file's header shows.
    shown: str

    @property
    def inputs(self) -> list[str]:
        named = [each for each in self.arguments if _INPUT.fullmatch(each)] or ["pyproject.toml"]
        return [posixpath.normpath(posixpath.join(self.folder, each)) for each in named]


def is_compiled(source: SourceFile, exists: Callable[[str], bool]) -> bool:
    """`exists` tells whether there is a file at a path."""
    stem, suffix = posixpath.splitext(source.path)
    if suffix not in (".txt", ".lock"):
        return False
    # No tool's output includes another file.
    has_source = exists(f"{stem}.in") and not re.search(r"(?m)^-r ", source.text)
    return suffix == ".lock" or has_source or bool(_WRITTEN_BY_TOOL.search(source.text))


def recipe_of(source: SourceFile, exists: Callable[[str], bool]) -> Recipe:
    """From its header. A command there that is not one of the known tools' is never run."""
    header = source.text[:2000]
    shown = next(iter(_COMMAND.findall(header)), "")
    called = _PROGRAM.match(shown)
    program = called[1] if called else "uv pip compile" if " by uv" in header else "pip-compile"
    arguments = _kept(shown[called.end() :]) if called else []
    if "--hash=" in source.text and not called:
        arguments.append("--generate-hashes")
    stem, own_folder = posixpath.splitext(source.path)[0], posixpath.dirname(source.path)
    if program != "uv export" and not any(map(_INPUT.fullmatch, arguments)):
        usual = (f"{stem}.in", f"{stem}.txt" * source.path.endswith(".lock"), "pyproject.toml")
        arguments += [path for path in usual if path and exists(path)][:1]
    recipes = [Recipe(folder, program, tuple(arguments), shown) for folder in ("", own_folder)]
    return next((each for each in recipes if all(map(exists, each.inputs))), recipes[0])


def _kept(text: str) -> list[str]:
    try:
        words = iter(shlex.split(text))
    except ValueError:
        return []
    kept = []
    for word in words:
        if word in _LEFT_OUT_WITH_VALUE:
            next(words, None)
        elif word not in _LEFT_OUT and word.partition("=")[0] not in _LEFT_OUT_WITH_VALUE:
            kept.append(word)
    return kept
