"""Finds a project's lock files, and those of them that no longer fit its requirements."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from packaging.utils import canonicalize_name

from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.requirements import table
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.requirements import lists, text_lists
from keelway_policies.upgrade.requirements.compiled import Recipe, is_compiled, recipe_of
from keelway_policies.upgrade.requirements.entries import MAIN
from keelway_policies.upgrade.requirements.ranges import floor_of

_NAME = re.compile(r"(?:\.\./)*(?:(uv|poetry|pdm|Pipfile)\.lock|pylock(?:\.[\w-]+)?\.toml)")
_PACKAGE = re.compile(r'(?m)^name = "([^"\n]+)"(?:\r?\nversion = "([^"\n]+)")?')
_PROGRAMS = {"uv": "uv lock", "poetry": "poetry lock"}
_LOCKED_KEYS = ("name", "version", "requires-python", "dependencies", "optional-dependencies")
_USUAL_LISTS = ("requirements.txt", "requirements.in", "src/requirements.txt", "setup.py")
# pip-compile leaves these out unless it is asked for them.
_UNLISTED = ("distribute", "pip", "setuptools")


@dataclass(frozen=True)
class Lock:
    """Paths count from the project."""

    path: str
    #: The files that it is made from.
    inputs: tuple[str, ...]
    #: None where Keelway does not know the tool.
    recipe: Recipe | None


def is_lock(draft: Draft, path: str) -> bool:
    """Whether the project has a file there that only a tool should write."""
    if not (_NAME.fullmatch(path) or text_lists.is_text_list(path)) or not draft.exists(path):
        return False
    if _NAME.fullmatch(path):
        return True
    source = draft.read(path)
    return source is not None and is_compiled(source, draft.exists)


def workspace_root(files: Files) -> str | None:
    """The folder above the project, such as `../..`, whose `uv.lock` covers it."""
    for parent in files.root.parents:
        if parent.is_relative_to(files.boundary) and (parent / "uv.lock").is_file():
            folder = os.path.relpath(parent, files.root).replace(os.sep, "/")
            member = files.root.relative_to(parent).as_posix()
            if f'= "{member}"'.encode() in (parent / "uv.lock").read_bytes():
                return folder
    return None


def find_locks(draft: Draft) -> list[Lock]:
    """Each comes after any that it is made from."""
    paths = [path for path in draft.model().paths if is_lock(draft, path)]
    paths += [f"{root}/uv.lock" for root in [workspace_root(draft)] if root]
    locks = [_lock(draft, path) for path in paths if not draft.obstacle(path)]
    return sorted(
        locks, key=lambda it: (not _NAME.fullmatch(it.path), len({*it.inputs} & {*paths}))
    )


def has_new_inputs(draft: Draft, lock: Lock) -> bool:
    """Whether the upgrade changes what the lock's tool reads."""
    on_disk = Files(draft.root, draft.boundary)
    changed = (path for path in lock.inputs if path in draft.changes)
    return any(_asked(draft, path, lock) != _asked(on_disk, path, lock) for path in changed)


def lagging(draft: Draft, lock: Lock, names: Collection[str]) -> list[str]:
    """The requirements with these names that the lock lacks, or has too low a version of."""
    declared = lists.project_lists(draft, [p for p in lock.inputs if lists.holds_lists(p)])
    is_text = not _NAME.fullmatch(lock.path)
    wanted = [
        entry
        for each in declared
        if each.group == MAIN or (each.group and not (is_text and each.keys))
        for entry in each.entries
        if entry.name in names and entry.name not in _UNLISTED and not entry.marker
    ]
    if not wanted or lock.path == "Pipfile.lock":
        return []
    # Not through the draft, whose limit on a file's size a lock may pass.
    source = SourceFile(lock.path, file.content if (file := draft.get(lock.path)) else b"")
    if is_text:
        locked = [(each.name, each.versions) for each in text_lists.read(source).entries]
    else:
        found = _PACKAGE.findall(source.text)
        locked = [(canonicalize_name(name), f"=={version}") for name, version in found]
    behind = []
    for entry in wanted:
        versions = [floor_of(version) for name, version in locked if name == entry.name]
        least = floor_of(entry.versions)
        if all(least and version and version < least for version in versions):
            behind.append(str(entry))
    return list(dict.fromkeys(behind))


def _lock(draft: Draft, path: str) -> Lock:
    recipe: Recipe | None = None
    if named := _NAME.fullmatch(path):
        folder = os.path.dirname(path)
        inputs = ["Pipfile"] if named[1] == "Pipfile" else [lists.PYPROJECT]
        own = lists.project_lists(draft, [lists.PYPROJECT])
        if not folder and not any(each.group == MAIN for each in own):
            # Its build backend may read them from any of these.
            inputs += [it for it in _USUAL_LISTS if draft.exists(it) and not is_lock(draft, it)]
        inputs += [f"{folder}/{lists.PYPROJECT}"] if folder else []
        if program := _PROGRAMS.get(named[1]):
            recipe = Recipe(folder, program, (), program)
    else:
        source = draft.read(path)
        assert source is not None
        recipe = recipe_of(source, draft.exists)
        inputs = recipe.inputs + ["uv.lock"] * (recipe.program == "uv export")
        recipe = None if "by rye" in source.text[:200] else recipe
    return Lock(path, tuple(_with_includes(draft, inputs)), recipe)


def _with_includes(draft: Draft, paths: list[str]) -> list[str]:
    found = list(paths)
    for path in found:
        source = draft.read(path) if draft.exists(path) and not _NAME.fullmatch(path) else None
        if source and path == lists.PYPROJECT:
            # From the text, since the file may have conflict markers.
            named = re.findall(r"""["']([\w./-]+\.(?:txt|in))["']""", source.text)
            more = [each for each in named if text_lists.is_text_list(each)]
        else:
            more = list(text_lists.read(source).includes) if source else []
        found += [each for each in more if each not in found]
    return found


def _asked(files: Files, path: str, lock: Lock) -> Any:
    source = files.read(path) if files.exists(path) else None
    if source is None or not path.endswith(".toml"):
        lines = (
            re.sub(r"(^|\s)#.*", "", line).strip() for line in (source.lines if source else ())
        )
        return set(lines) - {""}
    data = files.toml(path)
    keys = _LOCKED_KEYS if _NAME.fullmatch(lock.path) else _LOCKED_KEYS[3:]
    tools = (
        table(data, "tool", "uv"),
        table(data, "tool", "poetry"),
        table(data, "tool", "setuptools", "dynamic"),
    )
    return (
        [table(data, "project").get(key) for key in keys],
        table(data, "dependency-groups"),
        tools,
    )
