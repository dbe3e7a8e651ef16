"""Reads one YAML file into plain data, and remembers the line of every key.

The data is built straight from libyaml's events: that is faster than PyYAML's own loader, and it
lets a repeated key or a passed limit be refused at the line where it stands.
"""

from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from keelway.config import scalars
from keelway.config.errors import YamlError
from keelway.config.syntax import DEEPEST_NESTING, no_break_space, syntax_error
from keelway.errors import Position
from keelway.masking import is_secret_key

LARGEST_FILE_MB = 32
MOST_ALIASED_VALUES = 1_000_000

_NO_KEY: Any = object()
_MERGE: Any = object()
_PATH_TAG = f"{scalars.TAG_PREFIX}python/object/apply:pathlib."
_COLLECTION_TAGS = (None, "!", f"{scalars.TAG_PREFIX}map", f"{scalars.TAG_PREFIX}seq")


class Document(NamedTuple):
    path: str
    data: Any
    # For each dict or list in `data`, by its id: the line of each key or index.
    lines: dict[int, dict[Any, int]]
    warnings: list[str]

    def locate(self, *keys: Any) -> Position | None:
        """Where the key at this path stands, or None if the file does not have it."""
        value, line = self.data, 1
        for key in keys:
            lines = self.lines.get(id(value), {})
            if key not in lines:
                return None
            value, line = value[key], lines[key]
        return Position(self.path, line)


def read_yaml(content: bytes, path: str) -> Document:
    """`path` is only for messages. A file with nothing in it has the data None."""
    check_size(len(content), path)
    try:
        document = _Builder(path).build(yaml.CSafeLoader(content))
    except YamlError:
        raise
    except yaml.YAMLError as error:
        raise syntax_error(error, content, path) from None
    if doubt := no_break_space(content, path):
        document.warnings.append(str(doubt))
    return document


def check_size(size: int, path: str) -> None:
    if size > LARGEST_FILE_MB << 20:
        cause = f"This file is larger than {LARGEST_FILE_MB} MB. Keep data in a dataset instead."
        raise YamlError(cause, Position(path, 1))


class _Open:
    """A dict or list whose end has not been reached."""

    __slots__ = ("event", "first_value", "key", "lines", "merged", "value")

    def __init__(self, value: Any, event: Any, first_value: int) -> None:
        self.value = value
        self.event = event
        self.first_value = first_value
        self.key = _NO_KEY
        self.lines: dict[Any, int] = {}
        self.merged: list[Any] = []


class _Builder:
    def __init__(self, path: str) -> None:
        self._path = path
        self._stack = [_Open([], None, 0)]
        self._lines: dict[int, dict[Any, int]] = {}
        self._warnings: list[str] = []
        # What each anchor names, and how many values that holds.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._words: dict[str, Any] = {}
        self._aliased = 0

    def build(self, parser: Any) -> Document:
        stack, words = self._stack, self._words
        top, count = stack[0], 0
        for event in iter(parser.get_event, None):
            kind = type(event)
            count += 1
            if kind is ScalarEvent:
                value = words.get(event.value, _NO_KEY) if event.implicit[0] else _NO_KEY
                if value is _NO_KEY:
                    value = self._scalar(event)
                if event.anchor:
                    self._anchors[event.anchor] = value, 1
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                top = _Open({} if kind is MappingStartEvent else [], event, count + self._aliased)
                stack.append(top)
                if len(stack) > DEEPEST_NESTING:
                    raise self._error(f"This is nested more than {DEEPEST_NESTING} deep.", event)
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                event, value = top.event, self._close(stack.pop(), count)
                top = stack[-1]
            elif kind is AliasEvent:
                value = self._alias(event)
            else:
                continue
            if top.key is _MERGE:
                top.merged, top.key = value if type(value) is list else [value], _NO_KEY
            elif top.key is not _NO_KEY:
                top.value[top.key], top.key = value, _NO_KEY
            elif type(top.value) is dict:
                self._start_key(top, value, event)
            else:
                top.lines[len(top.value)] = event.start_mark.line + 1
                top.value.append(value)
        return Document(self._path, self._only_document(), self._lines, self._warnings)

    def _only_document(self) -> Any:
        root = self._stack[0]
        filled = [index for index, document in enumerate(root.value) if document is not None]
        if len(filled) > 1:
            cause = "A second YAML document starts here. Remove the '---' above, or split the file."
            raise YamlError(cause, Position(self._path, root.lines[filled[1]]))
        return root.value[filled[0]] if filled else None

    def _scalar(self, event: Any) -> Any:
        text = event.value
        try:
            if event.tag not in (None, "!"):
                return scalars.tagged_value(event.tag, text)
            if not event.implicit[0]:
                return text
            value = scalars.plain_value(text)
        except (LookupError, ValueError, yaml.YAMLError):
            cause = "This value is not of a type that config can hold. If it is text, quote it."
            raise self._error(cause, event) from None
        # YAML 1.1 would make this key `true`, which nobody who writes a validator means.
        if text == "on" and self._stack[-1].key is _NO_KEY and type(self._stack[-1].value) is dict:
            return text
        if not scalars.surprise(text, value):
            self._words[text] = value
        else:
            secret = "credentials" in self._path or any(is_secret_key(o.key) for o in self._stack)
            warning = scalars.surprise(text, value, secret=secret)
            self._warnings.append(f"{self._position(event)}: {warning}")
        return value

    def _start_key(self, top: _Open, key: Any, event: Any) -> None:
        if type(key) is dict or type(key) is list:
            raise self._error("A key that has braces or brackets needs quotes around it.", event)
        if type(key) is str and key[:1] == "\xa0":
            raise self._error("This line is indented with no-break spaces. Retype them.", event)
        if key == "<<" and type(event) is ScalarEvent and event.implicit[0]:
            key = _MERGE
        if key in top.lines:
            name = "<<" if key is _MERGE else key
            lines = f"lines {top.lines[key]} and {event.start_mark.line + 1}"
            raise self._error(f"The key '{name}' stands twice, on {lines}. Keep one.", event)
        top.lines[key] = event.start_mark.line + 1
        top.key = key

    def _close(self, done: _Open, count: int) -> Any:
        value, lines, event = done.value, done.lines, done.event
        if _MERGE in lines:
            position = Position(self._path, lines.pop(_MERGE))
            if not all(type(source) is dict for source in done.merged):
                raise YamlError("'<<' takes a block of keys, or a list of such blocks.", position)
            value, lines = {}, {}
            for source in reversed(done.merged):
                value |= source
                lines |= self._lines[id(source)]
            value |= done.value
            lines |= done.lines
        if event.tag not in _COLLECTION_TAGS:
            if not (event.tag.startswith(_PATH_TAG) and type(value) is list):
                raise self._error("Config holds plain data only. Remove the '!' tag.", event)
            value = Path(*map(str, value))
        self._lines[id(value)] = lines
        if event.anchor:
            self._anchors[event.anchor] = value, count + self._aliased - done.first_value
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            cause = "This '*' names no anchor that ends above it. If it is text, quote it."
            raise self._error(cause, event)
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            cause = f"Aliases expand to more than {MOST_ALIASED_VALUES:,} values. Nest fewer."
            raise self._error(cause, event)
        return value

    def _position(self, event: Any) -> Position:
        return Position(self._path, event.start_mark.line + 1)

    def _error(self, cause: str, event: Any) -> YamlError:
        return YamlError(cause, self._position(event))
