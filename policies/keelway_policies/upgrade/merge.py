"""Carries the starter's changes into a project's files, and keeps the team's."""

import posixpath
from collections import Counter
from collections.abc import Callable, Mapping

from keelway_policies.upgrade.excerpts import file_diff, shown
from keelway_policies.upgrade.ignored_files import ignored_now, list_uncovered
from keelway_policies.upgrade.lines import is_binary, merge_text, plain, saved_like
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.renames import find_renames
from keelway_policies.upgrade.requirements.lists import holds_lists
from keelway_policies.upgrade.requirements.locks import is_lock
from keelway_policies.upgrade.requirements.merging import (
    asks_the_same,
    differ_only_in_comments,
    without_requirements,
)
from keelway_starters.record import RECORD_FILE, file_hash
from keelway_starters.rendering import Rendering
from keelway_starters.template import File

Files = Mapping[str, File]


class Merge:
    """`hashes` are the record's. A file of `old` counts only if it has the recorded hash."""

    def __init__(
        self, plan: Plan, hashes: Mapping[str, str], old: Files, new: Rendering, *, markers: bool
    ) -> None:
        self._plan, self._draft, self._markers = plan, plan.draft, markers
        self._hashes, self._old, self._new = hashes, old, new.files
        self._new_hashes = new.record.files
        self._new_by_hash = {self._new_hashes[path]: file for path, file in new.files.items()}
        #: Each file that the project was given and that can be had, as it was rendered then.
        self.bases = {path: base for path in hashes if (base := self._base(path))}
        #: Where the team has moved whole folders, by their names in the starter.
        self._folders: dict[str, str] = {}

    def run(self, bases: Files, new_path: Callable[[str], str]) -> None:
        """`bases` and `new_path` give the old files' content and place after the migrations."""
        paths = sorted({*self._hashes, *self._new} - {RECORD_FILE})
        changed = [path for path in paths if self._is_changed(path)]
        ignored = ignored_now(self._draft, changed)
        hidden = [path for path in changed if path in ignored and path not in self._hashes]
        # A new file that git ignores is still written, as `keelway new` would, unless one is there.
        changed = [p for p in changed if p not in ignored or not self._is_or_was_there(p)]
        given = [path for path in changed if path in self._hashes]
        gone = {path: bases[path].content for path in (bases.keys() & given) - self._new.keys()}
        come = {path: self._new[path].content for path in changed if path not in self._hashes}
        renamed = {path: new_path(path) for path in gone if new_path(path) in come}
        renamed |= find_renames(
            {path: gone[path] for path in gone.keys() - renamed.keys()},
            {path: come[path] for path in come.keys() - renamed.values()},
        )
        moved = self._moved_by_team(bases, changed)
        for path in sorted(given, key=lambda each: each in self._new):
            here, base = moved.get(path, path), bases.get(path)
            if path in renamed:
                self._follow_rename(path, here, renamed[path], base)
            elif path in self._new:
                self._update(here, base, self._new[path])
            else:
                self._delete(self._in_moved_folder(path), base)
        for path in sorted(come.keys() - renamed.values()):
            self._add(path, self._new[path])
        list_uncovered(self._plan, hidden)

    def _is_changed(self, path: str) -> bool:
        if path not in self._new or self._hashes.get(path) != self._new_hashes[path]:
            return True
        return self._old.get(path, self._new[path]).is_executable != self._new[path].is_executable

    def _is_or_was_there(self, path: str) -> bool:
        return path in self._hashes or self._draft.exists(path)

    def _base(self, path: str) -> File | None:
        """The file as it was first rendered, from wherever its hash turns up. Never a guess."""
        recorded = self._hashes[path]
        old = self._old.get(path)
        if old and (old == self._new_by_hash.get(recorded) or file_hash(old.content) == recorded):
            return old
        ours = None if self._draft.obstacle(path) else self._draft.on_disk(path)
        known = ours if ours and file_hash(ours.content) == recorded else None
        known = known or self._new_by_hash.get(recorded)
        # The mode is not recorded, so an executable bit is only ever added.
        return File(known.content) if known else None

    def _moved_by_team(self, bases: Files, changed: list[str]) -> dict[str, str]:
        draft = self._draft
        lost = {folder for path in changed if (folder := self._missing_folder(path))}
        missing = {
            path: base.content
            for path, base in bases.items()
            if (path in changed or path.startswith(tuple(lost))) and not draft.exists(path)
        }
        suffixes = {posixpath.splitext(path)[1] for path in missing}
        others = [
            path
            for path in (draft.model().paths if missing else ())
            if path not in self._hashes and path not in self._new and path != RECORD_FILE
            if posixpath.splitext(path)[1] in suffixes and not draft.obstacle(path)
        ]
        moved = find_renames(missing, {p: file.content for p in others if (file := draft.get(p))})
        for folder in lost:
            inside = {
                old.removeprefix(folder): new
                for old, new in moved.items()
                if old.startswith(folder)
            }
            places = Counter(
                new.removesuffix(rest) for rest, new in inside.items() if new.endswith(f"/{rest}")
            )
            if places:
                self._folders[folder] = places.most_common(1)[0][0]
        placed = {path: self._in_moved_folder(path) for path in missing}
        return moved | {path: place for path, place in placed.items() if draft.exists(place)}

    def _missing_folder(self, path: str) -> str:
        """The outermost folder of a path that the project does not have, with its slash."""
        folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
        return next((each for each in folders if not (self._draft.root / each).exists()), "")

    def _in_moved_folder(self, path: str) -> str:
        folder = self._missing_folder(path)
        return self._folders.get(folder, folder) + path.removeprefix(folder)

    def _add(self, path: str, theirs: File) -> None:
        folder, path = self._missing_folder(path), self._in_moved_folder(path)
        given = sum(old.startswith(folder) for old in self._hashes) if folder else 0
        if given > 1 and folder not in self._folders:
            self._note(path, f"The starter adds it to {folder}, which this project does without.")
        elif cause := self._draft.obstacle(path):
            self._conflict(path, f"The starter adds this file, but {cause}.")
        elif ours := self._draft.get(path):
            cause = "The starter adds a file of this name too."
            self._combine(path, File(b""), ours, theirs, cause)
        else:
            self._write(path, theirs, "added by the starter")

    def _delete(self, path: str, base: File | None) -> None:
        ours = None if self._draft.obstacle(path) else self._draft.get(path)
        if ours and base and self._is_untouched(path, base):
            self._write(path, None, "removed by the starter")
        elif ours and not is_lock(self._draft, path):
            self._conflict(path, "The starter removes this file, which you edited. It stays.")

    def _is_untouched(self, path: str, base: File) -> bool:
        """By the team: the migrations and the requirements may have changed it since."""
        versions = (self._draft.get(path), self._draft.on_disk(path))
        return any(file and plain(file.content) == plain(base.content) for file in versions)

    def _update(self, path: str, base: File | None, theirs: File) -> None:
        if cause := self._draft.obstacle(path):
            self._conflict(path, f"The starter changes this file, but {cause}.")
        elif ours := self._draft.get(path):
            self._combine(path, base, ours, theirs, "You and the starter changed the same lines.")
        elif not holds_lists(path):
            self._note(path, "The starter changes this file, which this project does without.")

    def _follow_rename(self, path: str, here: str, target: str, base: File | None) -> None:
        """`here` is where the team has the file that the starter had at `path`."""
        theirs, place = self._new[target], self._in_moved_folder(target)
        ours = None if self._draft.obstacle(here) else self._draft.get(here)
        if ours is None:
            self._update(place if self._draft.exists(place) else here, base, theirs)
        elif here != self._in_moved_folder(path):
            self._update(here, base, theirs)
            if here != place:
                self._note(here, f"The starter renames {path} to {target}. Yours stays here.")
        elif self._draft.exists(place) or self._draft.obstacle(place):
            self._conflict(here, f"The starter renames it to {place}, which is taken.")
        else:
            self._draft.put(here, None)
            self._write(place, ours, f"renamed from {here} by the starter")
            self._update(place, base, theirs)

    def _combine(self, path: str, base: File | None, ours: File, theirs: File, cause: str) -> None:
        was_executable = base is not None and base.is_executable
        mode = (
            ours.is_executable if theirs.is_executable == was_executable else theirs.is_executable
        )
        before, after = base and plain(base.content), plain(theirs.content)
        if is_lock(self._draft, path) and plain(ours.content) != before:
            return
        if base and before is not None and holds_lists(path):
            if self._is_untouched(path, base) and asks_the_same(path, ours.content, after):
                before = plain(ours.content)
            elif not is_lock(self._draft, path):
                before, after = without_requirements(path, before, ours.content, after)
        if base is None:
            cause = "You edited it, and the starter's old version cannot be had to tell how."
        if after in (before, plain(ours.content)):
            self._write(path, File(ours.content, mode), "made executable" if mode else "made plain")
        elif plain(ours.content) == before:
            self._write(
                path, File(saved_like(ours.content, after), mode), "updated from the starter"
            )
        elif any(map(is_binary, (before or b"", ours.content, after))):
            self._conflict(path, "You and the starter both changed this binary file. Yours stays.")
        elif before is None and not ours.content:
            self._conflict(path, cause)
        else:
            self._merge_lines(path, before or b"", File(ours.content, mode), after, cause)

    def _merge_lines(self, path: str, base: bytes, ours: File, theirs: bytes, cause: str) -> None:
        is_minor = differ_only_in_comments(path, base, theirs)
        merged = merge_text(base, ours.content, theirs, markers=self._markers and not is_minor)
        # Half of a move, with the other half lost in a clash, would drop a requirement.
        if is_minor and not asks_the_same(path, ours.content, merged.content):
            merged = merged._replace(content=ours.content)
        file, was_sound = ours._replace(content=merged.content), self._is_sound(path)
        if merged.line and not is_minor:
            self._draft.put(path, file)
            self._plan.conflicts.append(Item(path, merged.line, cause, shown(merged.excerpt)))
        elif file != self._draft.get(path):
            self._draft.put(path, file)
            if was_sound and not self._is_sound(path):
                self._draft.put(path, ours)
                cause = "Your changes and the starter's would make an invalid file. Yours stays."
                excerpt = file_diff(path, File(base), File(theirs))
                self._plan.conflicts.append(Item(path, 1, cause, excerpt))
            else:
                self._plan.changes.append(Item(path, 0, "merged with the starter's changes"))

    def _is_sound(self, path: str) -> bool:
        """Both sides may add the same table or key, each in another place."""
        return not path.endswith(".toml") or self._draft.toml(path) is not None

    def _write(self, path: str, file: File | None, text: str) -> None:
        if file != self._draft.get(path):
            self._draft.put(path, file)
            self._plan.changes.append(Item(path, 0, text))

    def _conflict(self, path: str, text: str) -> None:
        self._plan.conflicts.append(Item(path, 0, text))

    def _note(self, path: str, text: str) -> None:
        self._plan.notes.append(Item(path, 0, text))
