"""Edits that add or take away text and leave the layout around it as it was."""

import re

from keelway_policies.editing.source import SourceFile
from keelway_policies.findings import Edit

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_COMMA = re.compile(r"[ \t]*,[ \t]*")
_LINE_BREAK = re.compile(r"\r?\n")


def newline(source: SourceFile) -> str:
    return "\r\n" if "\r\n" in source.text else "\n"


def before(source: SourceFile, offset: int) -> str:
    """The text between the start of the line and `offset`."""
    return source.text[source.offset(source.position(offset).line) : offset]


def after(source: SourceFile, offset: int) -> str:
    """The text between `offset` and the end of the line."""
    rest = _REST_OF_LINE.match(source.text, offset)
    return rest[0] if rest else ""


def stands_alone(source: SourceFile, start: int, end: int) -> bool:
    """Whether only blanks and a comment share its lines."""
    return not before(source, start).strip() and after(source, end).strip()[:1] in ("", "#")


def statement_after(source: SourceFile, start: int, end: int, statement: str) -> Edit:
    if not stands_alone(source, start, end):
        return source.edit(end, end, f"; {statement}")
    at = end + len(after(source, end))
    return source.edit(at, at, newline(source) + before(source, start) + statement)


def without_item(source: SourceFile, start: int, end: int) -> Edit:
    """Takes an item and its comma out of a list of arguments or of imported names."""
    lead = before(source, start)
    comma = _COMMA.match(source.text, end)
    stop = comma.end() if comma else end
    line_break = _LINE_BREAK.match(source.text, stop)
    if line_break and not lead.strip():
        return source.edit(start - len(lead), line_break.end(), "")
    if line_break or not comma:
        start -= len(lead) - len(lead.rstrip(" " if comma else ", "))
    return source.edit(start, stop, "")
