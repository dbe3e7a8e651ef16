"""Carries the starter's changes into a project's files, and keeps the team's."""

import posixpath
from collections.abc import Mapping

from keelway.git import run_git
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.upgrade.excerpts import shown
from keelway_policies.upgrade.lines import is_binary, merge_text, plain, saved_like
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.renames import find_renames
from keelway_starters.record import RECORD_FILE, file_hash
from keelway_starters.template import File

Files = Mapping[str, File]


class Merge:
    """`hashes` are the record's. A file of `old` counts only if it has the recorded hash."""

    def __init__(
        self, plan: Plan, hashes: Mapping[str, str], old: Files, new: Files, *, markers: bool
    ) -> None:
        self._plan, self._draft, self._markers = plan, plan.draft, markers
        self._hashes, self._old, self._new = hashes, old, new
        self._new_by_hash = {file_hash(file.content): file for file in new.values()}

    def run(self) -> None:
        paths = sorted({*self._hashes, *self._new} - {RECORD_FILE})
        changed = [path for path in paths if self._is_changed(path)]
        ignored = self._ignored(changed)
        # A new file that git ignores is still written, as `keelway new` would, unless one is there.
        changed = [p for p in changed if p not in ignored or not self._is_or_was_there(p)]
        bases = {path: self._base(path) for path in changed if path in self._hashes}
        gone = {
            path: base.content for path, base in bases.items() if base and path not in self._new
        }
        come = {path: self._new[path].content for path in changed if path not in bases}
        renamed = find_renames(gone, come)
        moved = self._moved_by_team({p: base for p, base in bases.items() if base})
        for path, base in sorted(bases.items(), key=lambda each: each[0] in self._new):
            if path in renamed and path not in moved:
                self._rename(path, renamed[path], base)
            elif path in self._new or path in renamed:
                self._update(moved.get(path, path), base, self._new[renamed.get(path, path)])
            else:
                self._delete(path, base)
        for path in sorted(come.keys() - renamed.values()):
            self._add(path, self._new[path])

    def _is_changed(self, path: str) -> bool:
        if path not in self._new or self._hashes.get(path) != file_hash(self._new[path].content):
            return True
        return self._old.get(path, self._new[path]).is_executable != self._new[path].is_executable

    def _is_or_was_there(self, path: str) -> bool:
        return path in self._hashes or self._draft.exists(path)

    def _ignored(self, paths: list[str]) -> set[str]:
        # Git refuses the whole question if one path leads through a link.
        asked = "\0".join(path for path in paths if not self._draft.obstacle(path))
        if not asked or repository_root(self._draft.root) is None:
            return set()
        command = ("-c", "core.fsmonitor=false", "check-ignore", "-z", "--stdin")
        answer = run_git(*command, cwd=self._draft.root, stdin=asked.encode())
        return set(answer.stdout.decode().split("\0"))

    def _base(self, path: str) -> File | None:
        """The file as it was first rendered, from wherever its hash turns up. Never a guess."""
        recorded = self._hashes[path]
        if (old := self._old.get(path)) and file_hash(old.content) == recorded:
            return old
        ours = None if self._draft.obstacle(path) else self._draft.get(path)
        known = ours if ours and file_hash(ours.content) == recorded else None
        known = known or self._new_by_hash.get(recorded)
        # The mode is not recorded, so an executable bit is only ever added.
        return File(known.content) if known else None

    def _moved_by_team(self, bases: Files) -> dict[str, str]:
        draft = self._draft
        missing = {path: base.content for path, base in bases.items() if not draft.exists(path)}
        suffixes = {posixpath.splitext(path)[1] for path in missing}
        others = [
            path
            for path in (draft.model().paths if missing else ())
            if path not in self._hashes and path not in self._new and path != RECORD_FILE
            if posixpath.splitext(path)[1] in suffixes and not draft.obstacle(path)
        ]
        return find_renames(missing, {p: file.content for p in others if (file := draft.get(p))})

    def _add(self, path: str, theirs: File) -> None:
        folder = posixpath.dirname(path)
        was_given = folder and any(old.startswith(f"{folder}/") for old in self._hashes)
        if was_given and not (self._draft.root / folder).exists():
            self._note(path, f"The starter adds it to {folder}/, which this project does without.")
        elif cause := self._draft.obstacle(path):
            self._conflict(path, f"The starter adds this file, but {cause}.")
        elif ours := self._draft.get(path):
            cause = "The starter adds a file of this name too."
            self._combine(path, File(b""), ours, theirs, cause)
        else:
            self._write(path, theirs, "added by the starter")

    def _delete(self, path: str, base: File | None) -> None:
        ours = None if self._draft.obstacle(path) else self._draft.get(path)
        if ours and base and plain(ours.content) == plain(base.content):
            self._write(path, None, "removed by the starter")
        elif ours:
            self._conflict(path, "The starter removes this file, which you edited. It stays.")

    def _update(self, path: str, base: File | None, theirs: File) -> None:
        if cause := self._draft.obstacle(path):
            self._conflict(path, f"The starter changes this file, but {cause}.")
        elif ours := self._draft.get(path):
            self._combine(path, base, ours, theirs, "You and the starter changed the same lines.")
        else:
            self._note(path, "The starter changes this file, which this project does without.")

    def _rename(self, source: str, target: str, base: File | None) -> None:
        ours = None if self._draft.obstacle(source) else self._draft.get(source)
        if ours is None and self._draft.exists(target):
            self._update(target, base, self._new[target])
        elif ours is None:
            self._update(source, base, self._new[target])
        elif self._draft.exists(target) or self._draft.obstacle(target):
            self._conflict(source, f"The starter renames it to {target}, which is taken.")
        else:
            self._draft.put(source, None)
            self._write(target, ours, f"renamed from {source} by the starter")
            self._update(target, base, self._new[target])

    def _combine(self, path: str, base: File | None, ours: File, theirs: File, cause: str) -> None:
        was_executable = base is not None and base.is_executable
        mode = (
            ours.is_executable if theirs.is_executable == was_executable else theirs.is_executable
        )
        before = plain(base.content) if base else None
        if base is None:
            cause = "You edited it, and the starter's old version cannot be had to tell how."
        if plain(theirs.content) in (before, plain(ours.content)):
            self._write(path, File(ours.content, mode), "made executable" if mode else "made plain")
        elif plain(ours.content) == before:
            content = saved_like(ours.content, theirs.content)
            self._write(path, File(content, mode), "updated from the starter")
        elif any(map(is_binary, (before or b"", ours.content, theirs.content))):
            self._conflict(path, "You and the starter both changed this binary file. Yours stays.")
        elif before is None and not ours.content:
            self._conflict(path, cause)
        else:
            merged = merge_text(before or b"", ours.content, theirs.content, markers=self._markers)
            if merged.line:
                self._draft.put(path, File(merged.content, mode))
                self._plan.conflicts.append(Item(path, merged.line, cause, shown(merged.excerpt)))
            else:
                self._write(path, File(merged.content, mode), "merged with the starter's changes")

    def _write(self, path: str, file: File | None, text: str) -> None:
        if file != self._draft.get(path):
            self._draft.put(path, file)
            self._plan.changes.append(Item(path, 0, text))

    def _conflict(self, path: str, text: str) -> None:
        self._plan.conflicts.append(Item(path, 0, text))

    def _note(self, path: str, text: str) -> None:
        self._plan.notes.append(Item(path, 0, text))
