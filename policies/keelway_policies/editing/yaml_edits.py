"""Reads and edits YAML by position, so that comments, anchors and layout stay."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from keelway.errors import Position
from keelway_policies.editing import layout
from keelway_policies.editing.source import SourceFile
from keelway_policies.findings import Edit


class Pair(NamedTuple):
    key: yaml.Node
    value: yaml.Node


def pairs(node: yaml.Node | None) -> dict[str, Pair]:
    """Those written in a mapping itself, without what `<<` brings in."""
    written = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value: Pair(key, value) for key, value in written if isinstance(key.value, str)}


def merged(node: yaml.Node) -> list[yaml.Node]:
    """A mapping, then each one that it inherits from through `<<`."""
    found = [node]
    for each in found:
        if merge := pairs(each).get("<<"):
            is_list = isinstance(merge.value, yaml.SequenceNode)
            parents = merge.value.value if is_list else [merge.value]
            found += [parent for parent in parents if parent not in found]
    return found


def mappings(root: yaml.Node) -> Iterator[yaml.Node]:
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.MappingNode) and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += [value for _, value in node.value]


def position(source: SourceFile, node: yaml.Node) -> Position:
    return source.position(node.start_mark.index)


def rename(source: SourceFile, scalar: yaml.Node, new: str) -> tuple[Edit, ...]:
    """Inside its quotes, and after its anchor."""
    start = source.text.rfind(scalar.value, scalar.start_mark.index, scalar.end_mark.index)
    return (source.edit(start, start + len(scalar.value), new),) if start >= 0 else ()


def nest(
    source: SourceFile, mapping: yaml.Node, moved: list[Pair], path: list[str]
) -> tuple[Edit, ...]:
    """Moves pairs of a mapping down to `path`. Gives nothing where that is not plain to do."""
    parent, missing = mapping, list(path)
    while missing and (pair := pairs(parent).get(missing[0])):
        if not _is_own_mapping(source, pair):
            return ()
        parent, missing = pair.value, missing[1:]
    taken = {name for each in merged(parent) for name in pairs(each)}
    # A key written here would hide the whole of an inherited one.
    is_hiding = missing[0] in taken if missing else any(key.value in taken for key, _ in moved)
    if is_hiding:
        return ()
    if getattr(mapping, "flow_style", False) or getattr(parent, "flow_style", False):
        is_simple = parent is mapping and len(moved) == 1
        return _nest_inline(source, moved[0], missing) if is_simple else ()
    blocks = [_lines(source, pair) for pair in moved]
    column = parent.value[0][0].start_mark.column
    step = moved[0].key.start_mark.column if 0 < moved[0].key.start_mark.column <= 4 else 2
    newline = layout.newline(source)
    text = "".join(f"{' ' * (column + step * i)}{key}:{newline}" for i, key in enumerate(missing))
    shift = " " * (column + step * len(missing) - moved[0].key.start_mark.column)
    for start, end in blocks:
        text += re.sub(r"(?m)^(?=[^\r\n])", shift, source.text[start:end]).rstrip("\r\n") + newline
    if parent is mapping:
        removals = tuple(source.edit(*block, "") for block in blocks[1:])
        return (source.edit(*blocks[0], text), *removals)
    at = source.offset(position(source, parent.value[0][0]).line)
    return (source.edit(at, at, text), *(source.edit(*block, "") for block in blocks))


def _is_own_mapping(source: SourceFile, pair: Pair) -> bool:
    """Not an alias and not anchored, either of which other entries would share."""
    start = pair.value.start_mark.index
    is_shared = start < pair.key.start_mark.index or source.text[start : start + 1] == "&"
    return isinstance(pair.value, yaml.MappingNode) and bool(pair.value.value) and not is_shared


def _nest_inline(source: SourceFile, pair: Pair, path: list[str]) -> tuple[Edit, ...]:
    start, end = pair.key.start_mark.index, pair.value.end_mark.index
    quote = '"' * (source.text[start] == '"')
    opening = "".join(f"{quote}{key}{quote}: {{" for key in path)
    text = opening + source.text[start:end] + "}" * len(path)
    return (source.edit(start, end, text),) if start < end else ()


def _lines(source: SourceFile, pair: Pair) -> tuple[int, int]:
    """The whole lines of a pair in a block: its key's, and the deeper ones that follow."""
    first = last = position(source, pair.key).line
    column = pair.key.start_mark.column
    for number in range(first + 1, len(source.lines) + 1):
        line = source.lines[number - 1]
        depth, text = len(line) - len(line.lstrip()), line.strip()
        if text and (depth > column or (depth == column and text[0] in "-]}")):
            last = number
        elif text and not text.startswith("#"):
            break
    end = source.offset(last + 1) if last < len(source.lines) else len(source.text)
    return source.offset(first), end
