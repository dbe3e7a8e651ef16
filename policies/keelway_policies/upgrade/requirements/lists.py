"""Finds the lists of requirements in a project or a starter, and edits one of any kind."""

import posixpath
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

from keelway_policies.editing.source import SourceFile
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.lines import saved_like
from keelway_policies.upgrade.requirements import text_lists, toml_lists
from keelway_policies.upgrade.requirements.compiled import is_compiled
from keelway_policies.upgrade.requirements.entries import Entry, RequirementList
from keelway_starters.template import File

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYPROJECT = "pyproject.toml"


def holds_lists(path: str) -> bool:
    return posixpath.basename(path) == PYPROJECT or text_lists.is_text_list(path)


# A fleet asks about the same few files of the starter for each of its projects.
@lru_cache(maxsize=64)
def lists_in(path: str, content: bytes) -> tuple[RequirementList, ...]:
    """None are found in a TOML file that cannot be parsed."""
    source = SourceFile(path, content)
    if not path.endswith(".toml"):
        return (text_lists.read(source),)
    try:
        return tuple(toml_lists.read(source, tomllib.loads(source.text)))
    except ValueError:
        return ()


def starter_lists(files: Mapping[str, File]) -> list[RequirementList]:
    """Without what a tool has compiled."""
    return [
        each
        for path in sorted(filter(holds_lists, files))
        if not is_compiled(SourceFile(path, files[path].content), files.__contains__)
        for each in lists_in(path, files[path].content)
    ]


def project_lists(draft: Draft, paths: list[str]) -> list[RequirementList]:
    """Those in these files and in the files that they include, without what a tool has compiled."""
    found: list[RequirementList] = []
    pending = list(paths)
    for path in pending:
        source = draft.read(path) if draft.exists(path) else None
        if source and not is_compiled(source, draft.exists):
            found += (lists := lists_in(path, source.content))
            pending += [p for each in lists for p in each.includes if p not in pending]
    # Whatever its name, a file that is only reached with `-c` holds constraints.
    limiting = {path for each in found for path in each.constraints}.difference(paths)
    return [replace(each, group="") if each.path in limiting else each for each in found]


def change(draft: Draft, where: RequirementList, old: Entry, new: Entry) -> None:
    _edit(
        draft,
        where,
        lambda source: text_lists.changed(source, _now(source, old), new),
        lambda text: toml_lists.changed(text, where.keys, old, new),
    )


def remove(draft: Draft, where: RequirementList, entry: Entry) -> None:
    _edit(
        draft,
        where,
        lambda source: text_lists.removed(source, _now(source, entry)),
        lambda text: toml_lists.removed(text, where.keys, entry),
    )


def add(draft: Draft, where: RequirementList, entry: Entry, after: Entry | None) -> None:
    _edit(
        draft,
        where,
        lambda source: text_lists.added(source, entry, after and _now(source, after)),
        lambda text: toml_lists.added(text, where.keys, entry, after),
    )


def _now(source: SourceFile, entry: Entry) -> Entry:
    """Earlier edits may have moved its line."""
    return next(each for each in text_lists.read(source).entries if each.written == entry.written)


def _edit(
    draft: Draft,
    where: RequirementList,
    in_lines: Callable[[SourceFile], str],
    in_toml: Callable[[str], str],
) -> None:
    source = draft.read(where.path)
    assert source is not None
    if where.keys:
        text = in_toml(source.text.replace("\r\n", "\n"))
        draft.rewrite(where.path, saved_like(source.content, text.encode(errors="surrogateescape")))
    else:
        draft.rewrite(where.path, source.encode(in_lines(source)))
