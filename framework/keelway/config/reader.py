"""Reads one YAML file into plain data, and remembers the line of every key.

The data is built straight from libyaml's events: that is faster than PyYAML's own loader, and it
lets a repeated key or a passed limit be refused at the line where it stands.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from keelway.config import scalars
from keelway.config.errors import YamlError
from keelway.config.syntax import DEEPEST_NESTING, NO_BREAK_SPACE, syntax_error
from keelway.errors import Position
from keelway.masking import is_secret_key

LARGEST_FILE_MB = 32
MOST_ALIASED_VALUES = 1_000_000
# A long text counts as many values.
_CHARACTERS_PER_VALUE = 32

_NO_KEY: Any = object()
_MERGE: Any = object()
_SURROGATES = rb"(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|\\\\"
_PATH_TAG = f"{scalars.TAG_PREFIX}python/object/apply:pathlib."
_DATA_COLLECTIONS: dict[str, Any] = {
    f"{scalars.TAG_PREFIX}set": set,
    f"{scalars.TAG_PREFIX}omap": lambda items: [pair for it in items for pair in it.items()],
    f"{scalars.TAG_PREFIX}pairs": lambda items: [pair for it in items for pair in it.items()],
}
_COLLECTION_TAGS = (None, "!", f"{scalars.TAG_PREFIX}map", f"{scalars.TAG_PREFIX}seq")


class Document(NamedTuple):
    path: str
    data: Any
    # For each dict or list in `data`, by its id: the line of each key or index.
    lines: dict[int, dict[Any, int]]
    # Values that may not mean what YAML makes of them. `data` has them as YAML does.
    doubts: list[YamlError]

    def without_doubts(self) -> "Document":
        """This document, for a reader that could not tell a misread value from a right one."""
        if self.doubts:
            raise self.doubts[0]
        return self

    def locate(self, *keys: Any) -> Position | None:
        """Where the key at this path stands, or None if the file does not have it."""
        value, line = self.data, 1
        for key in keys:
            lines = self.lines.get(id(value), {})
            if key not in lines:
                return None
            value, line = value[key], lines[key]
        return Position(self.path, line)


def read_yaml(content: bytes, path: str, *, is_data: bool = False) -> Document:
    """`path` is only for messages. A file with nothing in it has the data None.

    With `is_data`, it may hold all that PyYAML saves safely, such as dates and sets.
    """
    check_size(len(content), path)
    if path.lower().endswith(".json"):
        content = _as_yaml(content)
    try:
        return _Builder(path, is_data).build(yaml.CSafeLoader(content))
    except YamlError:
        raise
    except yaml.YAMLError as error:
        raise syntax_error(error, content, path) from None


def _as_yaml(json: bytes) -> bytes:
    """JSON is YAML, but for how Python writes a character past U+FFFF, `NaN` and `Infinity`."""

    def respelt(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return b".nan" if found[1] == b"NaN" else b".inf"
        return re.sub(_SURROGATES, joined, found[0])

    def joined(pair: re.Match[bytes]) -> bytes:
        halves = bytes.fromhex((pair[1] + pair[2]).decode()) if pair[1] else b""
        return halves.decode("utf-16-be").encode() or pair[0]

    return re.sub(rb'"(?:[^"\\\n]|\\.)*"|\b(NaN|Infinity)\b', respelt, json)


def check_size(size: int, path: str) -> None:
    if size > LARGEST_FILE_MB << 20:
        cause = f"This file is larger than {LARGEST_FILE_MB} MB. Keep such data as JSON."
        raise YamlError(cause, Position(path, 1))


class _Open:
    """A dict or list whose end has not been reached."""

    __slots__ = ("event", "first_value", "key", "lines", "merged", "value", "yes_or_no")

    def __init__(self, value: Any, event: Any, first_value: int) -> None:
        self.value = value
        self.event = event
        self.first_value = first_value
        self.key = _NO_KEY
        self.lines: dict[Any, int] = {}
        self.merged: list[Any] = []
        # The events of words such as `no`, by key or index. Their neighbours settle their meaning.
        self.yes_or_no: dict[Any, Any] | None = None


class _Builder:
    def __init__(self, path: str, is_data: bool) -> None:
        self._path = path
        self._is_data = is_data
        self._stack = [_Open([], None, 0)]
        self._lines: dict[int, dict[Any, int]] = {}
        self._doubts: list[YamlError] = []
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
                size = len(event.value) // _CHARACTERS_PER_VALUE
                count += size
                if event.anchor:
                    self._anchors[event.anchor] = value, 1 + size
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                top = _Open({} if kind is MappingStartEvent else [], event, count + self._aliased)
                stack.append(top)
                if len(stack) > DEEPEST_NESTING:
                    raise self._error(f"This is nested more than {DEEPEST_NESTING} deep.", event)
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                event, value = top.event, self._close(top, count)
                stack.pop()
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
        return Document(self._path, self._only_document(), self._lines, self._doubts)

    def _only_document(self) -> Any:
        root = self._stack[0]
        filled = [index for index, document in enumerate(root.value) if document is not None]
        if len(filled) > 1:
            cause = "A second YAML document starts here. Remove the '---' above, or split the file."
            raise YamlError(cause, Position(self._path, root.lines[filled[1]]))
        return root.value[filled[0]] if filled else None

    def _scalar(self, event: Any) -> Any:
        text, top = event.value, self._stack[-1]
        try:
            if event.tag not in (None, "!"):
                return scalars.tagged_value(event.tag, text, is_data=self._is_data)
            if not event.implicit[0]:
                return text
            value = scalars.plain_value(text, is_data=self._is_data)
        except (LookupError, ValueError, AttributeError, yaml.YAMLError):
            cause = "This value is not of a type that the file can hold. If it is text, quote it."
            raise self._error(cause, event) from None
        if type(value) is str and not text.isascii():
            self._check_pasted(text, event)
        elif scalars.is_yes_or_no(text, value):
            if type(top.value) is dict and top.key is _NO_KEY:
                return text
            top.yes_or_no = top.yes_or_no or {}
            top.yes_or_no[len(top.value) if top.key is _NO_KEY else top.key] = event
        elif text[:1] not in "+-0" or not self._doubt(event, value):
            self._words[text] = value
        return value

    def _doubt(self, event: Any, value: Any) -> bool:
        if not scalars.doubt(event.value, value):
            return False
        secret = "credentials" in self._path or any(is_secret_key(it.key) for it in self._stack)
        self._doubts.append(
            self._error(str(scalars.doubt(event.value, value, secret=secret)), event)
        )
        return True

    def _check_pasted(self, text: str, event: Any) -> None:
        """What a word processor puts in. PyYAML saves such text unquoted, so data may hold it."""
        top = self._stack[-1]
        if self._is_data and type(top.value) is list and top.event:
            return
        starts_line = top.lines.get(top.key) != event.start_mark.line + 1
        if starts_line and re.match(r"[\w.-]+:\xa0", text):
            self._doubts.append(self._error(NO_BREAK_SPACE, event))
        elif not self._is_data and text[0] in "\u201c\u2018" and text[-1] in "\u201d\u2019":
            cause = "The curly quotes would become part of this value. Use straight ones."
            self._doubts.append(self._error(cause, event))

    def _settle_words(self, done: _Open, words: dict[Any, Any]) -> None:
        """In a list of texts `no` is a text, as `NO` is in a block of two-letter codes."""
        is_list = type(done.value) is list
        texts = [it for it in (done.value if is_list else done.value.values()) if type(it) is str]
        has_codes = bool(texts) and all(len(it) == 2 and it.isupper() for it in texts)
        for key, event in words.items():
            if texts and (is_list or (has_codes and event.value in ("NO", "ON"))):
                done.value[key] = event.value
            elif key in done.lines and key is not _MERGE:
                done.key = key
                self._doubt(event, done.value[key])

    def _start_key(self, top: _Open, key: Any, event: Any) -> None:
        if type(key) is dict or type(key) is list or type(key) is set:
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
        if done.yes_or_no:
            self._settle_words(done, done.yes_or_no)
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
            value = self._tagged(event, value)
        self._lines[id(value)] = lines
        if event.anchor:
            self._anchors[event.anchor] = value, count + self._aliased - done.first_value
        return value

    def _tagged(self, event: Any, value: Any) -> Any:
        with suppress(TypeError, AttributeError):
            if self._is_data and event.tag in _DATA_COLLECTIONS:
                return _DATA_COLLECTIONS[event.tag](value)
        if not self._is_data and event.tag.startswith(_PATH_TAG) and type(value) is list:
            return Path(*map(str, value))
        raise self._error("This file can hold plain data only. Remove the '!' tag.", event)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            cause = "This '*' names no anchor that ends above it. If it is text, quote it."
            raise self._error(cause, event)
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            cause = (
                f"Aliases expand to more than {MOST_ALIASED_VALUES:,} values or 32 MB. Use fewer."
            )
            raise self._error(cause, event)
        return value

    def _position(self, event: Any) -> Position:
        return Position(self._path, event.start_mark.line + 1)

    def _error(self, cause: str, event: Any) -> YamlError:
        return YamlError(cause, self._position(event))
