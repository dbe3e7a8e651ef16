"""Scans a notebook as one module and one script, and carries the results back into its JSON."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

from keelway_policies.deprecations import command_lines
from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.names import successor
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.uses import Use
from keelway_policies.findings import Edit
from keelway_policies.model import Cell, Notebook, PythonFile, SourceFile
from keelway_policies.model.repository.commands import in_script
from keelway_policies.model.repository.python_file import parse

_MAGIC = re.compile(r"(?m)^([ \t]*)((?:[\w.]+[ \t]*=[ \t]*)?[%!](?:.*\\\n)*.*|[\w.]+\?+$)")
_TIMED = re.compile(r"(?m)^%time(?:it)? +(?=[A-Za-z_])")
_EXTENSION = re.compile(r"%(?:re)?load_ext[ \t]+([\w.]+)")
_STRING = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)


def find(
    notebook: Notebook, surroundings: Surroundings, scan: Callable[[Code], Iterable[Use]]
) -> Iterator[Use]:
    """Both views keep each character's offset: what is not theirs is blanked out."""
    cells = notebook.cells
    whole, python, shell = (
        SourceFile(notebook.path, "\n".join(map(view, cells)).encode(errors="replace"))
        for view in (lambda cell: cell.text, _python, _shell)
    )
    magics = "\n".join(magic[0] for magic in _MAGIC.finditer(_untimed(whole.text)))
    uses = [*command_lines.find(in_script(shell), shell, surroundings), *_extensions(whole)]
    try:
        uses += scan(Code(PythonFile(python), surroundings, magics))
    except SyntaxError as error:
        # Cells that are valid one by one may not be as a module; the gate must not pass those.
        cell = cells[0].position(1)
        surroundings.project.files.report(cell, f"its cells are not one module ({error.msg})")
    starts = [0, *accumulate(len(cell.text) + 1 for cell in cells)]
    offsets = cache(lambda index: _offsets(notebook.source, cells[index]))

    def in_file(edit: Edit) -> Edit:
        index = bisect_right(starts, edit.start) - 1
        start, end = edit.start - starts[index], edit.end - starts[index]
        places = offsets(index)
        first = places[min(start, len(places) - 1)][start >= len(places)]
        last = places[min(end, len(places)) - 1][1] if end > start else first
        return Edit(edit.path, first, last, _escaped(notebook.source, cells[index], edit.text))

    for use in uses:
        line_start = whole.offset(use.position.line)
        index = bisect_right(starts, line_start) - 1
        position = cells[index].position(whole.text.count("\n", starts[index], line_start) + 1)
        yield replace(use, position=position, edits=tuple(map(in_file, use.edits)))


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _python(cell: Cell) -> str:
    masked = _MAGIC.sub(_as_statement, _untimed(cell.text))
    for text in (cell.text, masked) if cell.is_python else ():
        try:
            parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        return text
    return _blank(cell.text)


def _untimed(text: str) -> str:
    """What follows `%time` is Python."""
    return _TIMED.sub(lambda magic: "0;".ljust(len(magic[0])), text)


def _as_statement(magic: re.Match[str]) -> str:
    return f"{magic[1]}0{_blank(magic[2][1:])}"


def _shell(cell: Cell) -> str:
    if cell.text.lstrip().startswith(("%%bash", "%%sh")):
        return cell.text
    parts = re.split(r"(?m)^([ \t]*!(?:.*\\\n)*.*)", cell.text)
    return "".join(part if index % 2 else _blank(part) for index, part in enumerate(parts))


def _extensions(source: SourceFile) -> Iterator[Use]:
    for magic in _EXTENSION.finditer(source.text):
        if found := successor(magic[1]):
            edits = (source.edit(*magic.span(1), found.name),) if found.name else ()
            yield Use(
                found.deprecation, source.position(magic.start()), edits, magic[1], found.name
            )


def _offsets(source: SourceFile, cell: Cell) -> list[tuple[int, int]]:
    """Where each character of a cell starts and ends in the file."""
    return [
        character.span()
        for string in _STRING.finditer(source.text, *cell.span)
        for character in _CHARACTER.finditer(source.text, *string.span(1))
    ]


def _escaped(source: SourceFile, cell: Cell, text: str) -> str:
    """Where Jupyter keeps a string for each line, so do new lines."""
    lines = [json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n")]
    gap = re.match(r"\[(\s*)", source.text[slice(*cell.span)])
    return (f'\\n",{gap[1] or " "}"' if gap else "\\n").join(lines)
