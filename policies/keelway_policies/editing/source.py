"""A file's text, with the arithmetic between offsets and lines."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from keelway.errors import Position
from keelway_policies.findings import Edit

_File = TypeVar("_File")
_Result = TypeVar("_Result")


class SourceFile:
    """A file's text, with the arithmetic between offsets and lines.

    Attributes:
        path: From the project's root.
    """

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self._encoding = json.detect_encoding(content)

    @cached_property
    def text(self) -> str:
        """The text, without a byte order mark and with its own line ends."""
        return self.content.decode(self._encoding, "surrogateescape")

    def encode(self, text: str) -> bytes:
        """Internal: a text in the file's encoding, so that `text` gives the same bytes back."""
        return text.encode(self._encoding, "surrogateescape")

    @cached_property
    def lines(self) -> list[str]:
        """The lines, without their ends."""
        return re.split(r"\r\n|\r|\n", self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", self.text))]

    def position(self, offset: int) -> Position:
        """The line that an offset in `text` lies on."""
        return Position(self.path, bisect_right(self._line_starts, offset))

    def offset(self, line: int, column: int = 0) -> int:
        """The offset in `text` of a line, counted from 1, and a character in it, from 0."""
        return self._line_starts[line - 1] + column

    def find(self, pattern: str) -> Position:
        """The first line that matches a regular expression, or else the first line."""
        match = re.search(pattern, self.text, re.MULTILINE)
        return self.position(match.start() if match else 0)

    def edit(self, start: int, end: int, text: str) -> Edit:
        """An `Edit` that puts a text in place of what lies between two offsets."""
        return Edit(self.path, start, end, text)


def once_per_file(function: Callable[[_File], _Result]) -> Callable[[_File], _Result]:
    """Remembers a result while its file lives, since several rules and steps ask the same."""
    results: WeakKeyDictionary[_File, _Result] = WeakKeyDictionary()

    @wraps(function)
    def remembered(file: _File) -> _Result:
        if file not in results:
            results[file] = function(file)
        return results[file]

    return remembered
