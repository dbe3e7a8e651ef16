"""Applies the edits that findings carry."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from keelway.files import replacing
from keelway_policies.editing.source import SourceFile
from keelway_policies.errors import CheckError
from keelway_policies.findings import Edit, Finding


class Sources(Protocol):
    """The files of a project, by their paths from its root."""

    root: Path

    def read(self, path: str) -> SourceFile | None: ...


def apply_fixes(files: Sources, findings: Iterable[Finding]) -> list[Finding]:
    """Gives the findings whose edits were made."""
    contents, fixed = edited(files, findings)
    for path, content in contents.items():
        try:
            with replacing((files.root / path).resolve()) as file:
                file.write(content)
        except OSError as error:
            raise CheckError(f"Cannot fix {path}: {error.strerror}.") from error
    return fixed


def edited(files: Sources, findings: Iterable[Finding]) -> tuple[dict[str, bytes], list[Finding]]:
    """New content by path, and the findings that it fixes. Those that overlap others must wait."""
    contents = {}
    chosen: dict[str, set[Edit]] = {}
    fixed = []
    for finding in findings:
        new = [edit for edit in finding.edits if edit not in chosen.get(edit.path, ())]
        if finding.edits and not any(_overlap(a, b) for a in new for b in chosen.get(a.path, ())):
            fixed.append(finding)
            for edit in new:
                chosen.setdefault(edit.path, set()).add(edit)
    for path, edits in chosen.items():
        if source := files.read(path):
            pieces, done = [], 0
            for edit in sorted(edits):
                pieces += [source.text[done : edit.start], edit.text]
                done = edit.end
            contents[path] = source.encode("".join([*pieces, source.text[done:]]))
    return contents, fixed


def _overlap(one: Edit, other: Edit) -> bool:
    return one.start == other.start or (one.start < other.end and other.start < one.end)
