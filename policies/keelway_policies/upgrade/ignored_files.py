"""Finds the team's own files that git ignores today, and would commit after an upgrade."""

import os
import posixpath
import tempfile
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

from keelway.git import run_git
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.plan import Item, Plan

_NO_MONITOR = ("-c", "core.fsmonitor=false")
_MOST_IN_A_FOLDER = 2000
_MOST_LISTED = 20


def ignored_now(draft: Draft, paths: Iterable[str]) -> set[str]:
    """Those of the paths that git ignores in the working tree, before the upgrade."""
    # Git refuses the whole question if one path leads through a link.
    asked = [path for path in paths if not draft.obstacle(path)]
    return _ignored(asked, draft.root) if repository_root(draft.root) else set()


def list_uncovered(plan: Plan, added: Collection[str]) -> None:
    """`added` are the starter's new files at ignored paths, where any clone may have its own."""
    draft = plan.draft
    if all(posixpath.basename(path) != ".gitignore" for path in draft.changes):
        return
    if repository_root(draft.root) is None:
        return
    hidden = sorted({*added, *_ignored_on_disk(draft)})
    uncovered = sorted(set(hidden) - _ignored_afterwards(draft, hidden))
    for path in uncovered[:_MOST_LISTED]:
        if os.path.lexists(draft.root / path):
            text = "Git will no longer ignore this file of yours. Move it away before you commit."
        else:
            text = (
                "The starter adds this file, and git stops ignoring it. Whoever has their own "
                "must move it away first, or git will overwrite it."
            )
        plan.manual_steps.append(Item(path, 0, text))
    if more := uncovered[_MOST_LISTED:]:
        text = f"Git will no longer ignore {len(more)} more files. See `git status`."
        plan.manual_steps.append(Item(".gitignore", 0, text))


def _ignored_on_disk(draft: Draft) -> Iterable[str]:
    options = ("--porcelain", "-z", "--ignored=matching", "--untracked-files=all", ".")
    status = run_git(*_NO_MONITOR, "--no-optional-locks", "status", *options, cwd=draft.root)
    for entry in os.fsdecode(status.stdout).split("\0"):
        place = draft.boundary / entry[3:]
        if entry.startswith("!! ") and place.is_relative_to(draft.root):
            inside = (each for each in place.rglob("*") if each.is_file())
            for each in islice(inside, _MOST_IN_A_FOLDER) if entry.endswith("/") else [place]:
                yield each.relative_to(draft.root).as_posix()


def _ignored_afterwards(draft: Draft, paths: list[str]) -> set[str]:
    """Git is asked in a folder that holds nothing but the new ignore files."""
    folders = {parent for path in paths for parent in (draft.root / path).parents}
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, draft.root.relative_to(draft.boundary))
        root.mkdir(parents=True, exist_ok=True)
        for folder in (each for each in folders if each.is_relative_to(draft.boundary)):
            path = os.path.relpath(folder / ".gitignore", draft.root).replace(os.sep, "/")
            if file := draft.get(path):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(file.content)
        places = (f"--git-dir={draft.boundary / '.git'}", f"--work-tree={name}")
        return _ignored(paths, root, *places)


def _ignored(paths: list[str], folder: Path, *options: str) -> set[str]:
    if not paths:
        return set()
    asked = os.fsencode("\0".join(paths))
    command = (*options, *_NO_MONITOR, "check-ignore", "-z", "--stdin")
    return set(os.fsdecode(run_git(*command, cwd=folder, stdin=asked).stdout).split("\0"))
