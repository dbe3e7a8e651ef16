"""Reads and edits files with a requirement on each line, such as `requirements.txt`."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from keelway_policies.editing import layout
from keelway_policies.editing.source import SourceFile
from keelway_policies.upgrade.requirements.entries import (
    MAIN,
    Entry,
    RequirementList,
    as_pep_508,
    parse_entry,
    reworded,
)

_NAME = re.compile(
    r"(?i)(?:.*/)?(?:requirements/[\w.-]+|[\w.-]*(?:requirements|constraints)[\w.-]*)"
    r"\.(?:txt|in|lock)"
)
_LINE = re.compile(r"(.*?)(?:\s+--\w.*?)?(?:\s*\\)?((?:^|\s+)#.*)?\s*")
_INCLUDE = re.compile(r"\s*(?:-r|--requirement|(-c|--constraint))[\s=]*(\S+)")
_MAIN_NAMES = ("", "base", "common", "main", "prod", "production", "runtime")


def is_text_list(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


def read(source: SourceFile) -> RequirementList:
    entries, includes, constraints = [], [], []
    heading: list[str] = []
    for number, line in enumerate(source.lines, 1):
        parts = _LINE.fullmatch(line)
        if include := _INCLUDE.match(line):
            path = posixpath.join(posixpath.dirname(source.path), include[2].strip("\"'"))
            includes.append(posixpath.normpath(path))
            constraints += includes[-1:] if include[1] else []
        elif parts and (entry := parse_entry(parts[1])):
            comment = parts[2] or ""
            entries.append(replace(entry, line=number, comment=comment, heading=tuple(heading)))
        heading = [*heading, line] if line.lstrip().startswith("#") else []
    return RequirementList(
        source.path, (), _group(source.path), tuple(entries), tuple(includes), tuple(constraints)
    )


def changed(source: SourceFile, old: Entry, new: Entry) -> str:
    start = source.text.index(old.written, source.offset(old.line))
    return source.text[:start] + reworded(old, new) + source.text[start + len(old.written) :]


def removed(source: SourceFile, entry: Entry) -> str:
    own = range(entry.line, _last_line(source, entry) + 1)
    return with_lines(source, lambda number, line: None if number in own else line)


def added(source: SourceFile, entry: Entry, after: Entry | None) -> str:
    """With its comments. It goes last, unless there is an entry for it to follow."""
    heading = [line for line in entry.heading if line not in source.lines]
    newline, text = layout.newline(source), source.text
    block = "".join(line + newline for line in (*heading, as_pep_508(entry) + entry.comment))
    line = _last_line(source, after) if after else len(source.lines)
    at = source.offset(line + 1) if line < len(source.lines) else len(text)
    is_open = at > 0 and text[at - 1] not in "\r\n"
    return text[:at] + newline * is_open + block + text[at:]


def with_lines(source: SourceFile, change: Callable[[int, str], str | None]) -> str:
    """Each line as `change` gives it for its number and text. None takes the line out."""
    pieces = re.split(r"(\r\n|\r|\n)", source.text)
    ends = [*pieces[1::2], ""]
    lines = (change(number, line) for number, line in enumerate(pieces[::2], 1))
    return "".join(line + end for line, end in zip(lines, ends, strict=True) if line is not None)


def _last_line(source: SourceFile, entry: Entry) -> int:
    """A backslash continues it."""
    line = entry.line
    while line < len(source.lines) and source.lines[line - 1].endswith("\\"):
        line += 1
    return line


def _group(path: str) -> str:
    stem = posixpath.splitext(path.lower().removeprefix("src/"))[0]
    if "constraints" in stem:
        return ""
    name = re.sub(r"[/._-]*requirements[/._-]*", "", stem)
    return MAIN if name in _MAIN_NAMES else name
