"""The code cells of a Jupyter notebook, each line tied to its line in the file."""

import ast
import json
import re
from dataclasses import dataclass
from functools import cached_property

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.python_file import parse

_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_MAGIC_LINE = re.compile(r"^([ \t]*)(?:[\w.]+[ \t]*=[ \t]*)?[%!](?:.*\\\n)*.*|^()[\w.]+\?+$", re.M)
# Databricks gives a whole cell another language with one %. To Jupyter that is a single line.
_LANGUAGE = re.compile(r"\s*%(sql|md|md-sandbox|scala|r|sh|fs|run|pip|skip)(?![\w-])[ \t]*(\S?)")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


@dataclass(frozen=True)
class Cell:
    path: str
    text: str
    file_lines: tuple[int, ...]
    #: Where its `source` value stands in the file's text.
    span: tuple[int, int]

    @property
    def is_python(self) -> bool:
        """Whether it is meant as Python, valid or not."""
        return self.tree is not None if _LANGUAGE.match(self.text) else self._may_be_python

    @property
    def _may_be_python(self) -> bool:
        if language := _LANGUAGE.match(self.text):
            return bool(language[2])
        start = self.text.lstrip()
        return not start.startswith("%%") or start.startswith(_PYTHON_CELL_MAGICS)

    @cached_property
    def tree(self) -> ast.Module | None:
        """With `pass` for each magic line. None for another language, or for broken code."""
        if not self._may_be_python:
            return None
        for code in (self.text, _MAGIC_LINE.sub(_as_pass, self.text)):
            try:
                return parse(code)
            except (SyntaxError, ValueError, RecursionError):
                continue
        return None

    def position(self, line: int) -> Position:
        """Where a line of the cell, counted from 1, stands in the notebook's file."""
        return Position(self.path, self.file_lines[min(line, len(self.file_lines)) - 1])


class Notebook:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.path = source.path
        self.cells: list[Cell] = []
        keys = re.finditer(r'(?<!\\)"source"\s*:\s*', source.text)
        decoder = json.JSONDecoder()
        for cell in json.loads(source.text.strip() or '{"cells": []}')["cells"]:
            # Outputs and metadata may have a key called `source` too.
            for key in keys:
                written, end = decoder.raw_decode(source.text, key.end())
                if written == cell["source"]:
                    if cell["cell_type"] == "code" and written:
                        self.cells.append(self._cell("".join(written), key.end(), end))
                    break

    def _cell(self, text: str, start: int, end: int) -> Cell:
        lines = [
            self.source.position(piece.start()).line
            for piece in _JSON_STRING.finditer(self.source.text, start, end)
            for _ in json.loads(piece[0]).splitlines() or [""]
        ]
        return Cell(self.path, text, tuple(lines), (start, end))


def _as_pass(magic: re.Match[str]) -> str:
    return f"{magic[1] or ''}pass" + "\n" * magic[0].count("\n")
