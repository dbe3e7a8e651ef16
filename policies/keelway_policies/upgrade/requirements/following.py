"""Applies what the starter adds, raises or drops, wherever the team keeps its requirements."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.references import followed_url
from keelway_policies.upgrade.requirements import lists
from keelway_policies.upgrade.requirements.entries import MAIN, Entry, RequirementList
from keelway_policies.upgrade.requirements.locks import workspace_root
from keelway_policies.upgrade.requirements.ranges import floor_of, followed
from keelway_starters.template import File

# Libraries that are imported under another name than they are installed by.
_IMPORTED_AS = {
    "beautifulsoup4": "bs4", "opencv-python": "cv2", "pillow": "PIL", "psycopg2-binary": "psycopg2",
    "python-dateutil": "dateutil", "python-dotenv": "dotenv", "pyyaml": "yaml",
    "scikit-image": "skimage", "scikit-learn": "sklearn",
}  # fmt: skip


class Following:
    """`old` and `new` are the starter's files. If they are the same, only what lags is raised."""

    def __init__(self, plan: Plan, old: Mapping[str, File], new: Mapping[str, File]) -> None:
        self._plan, self._draft = plan, plan.draft
        self._old_files, self._new_files = old, new
        self._old, self._new = lists.starter_lists(old), lists.starter_lists(new)
        self._paths = list(filter(lists.holds_lists, plan.draft.model().paths))
        if root := workspace_root(plan.draft):
            self._paths.append(f"{root}/{lists.PYPROJECT}")

    @property
    def names(self) -> set[str]:
        """The packages that the starter asks for."""
        return {entry.name for each in self._new for entry in each.entries}

    @property
    def needed(self) -> list[Entry]:
        """What the starter asks for, on every Python and system."""
        return [entry for each in self._new for entry in each.entries if not entry.marker]

    @property
    def ranges(self) -> dict[str, tuple[str, str]]:
        """The old and the new range of each package for which the starter changes it."""
        old, new = (
            {
                entry.name: entry.versions
                for each in side
                for entry in each.entries
                if entry.versions
            }
            for side in (self._old, self._new)
        )
        return {
            name: (old[name], new[name]) for name in old if new.get(name, old[name]) != old[name]
        }

    def run(self) -> None:
        for starters in self._old:
            for entry in starters.entries:
                if entry.key not in _keys(self._new, starters.group):
                    self._drop(entry, starters.group)
        for where in self._ours():
            for entry in where.entries:
                self._raise(where, entry)
        for starters in self._new:
            for entry in starters.entries:
                if entry.key not in _keys(self._old, starters.group):
                    self._add(entry, starters)

    def _ours(self) -> list[RequirementList]:
        found = lists.project_lists(self._draft, self._paths)
        return [each for each in found if not self._draft.obstacle(each.path)]

    def _drop(self, dropped: Entry, group: str) -> None:
        is_gone = not any(each.named(dropped.name) for each in self._new)
        for where in self._ours():
            is_meant = where.group == group or (is_gone and where.group != "")
            for entry in where.named(dropped.name) if is_meant and _is_own(where) else ():
                if is_gone and (user := self._importer(entry.name)):
                    cause = f"{user} imports it"
                elif (
                    entry != dropped
                    or entry.is_optional != dropped.is_optional
                    or _is_explained(entry, dropped)
                ):
                    cause = "you changed its line"
                else:
                    text = f"{entry} is dropped by the starter"
                    if self._may_edit(where, entry, f"Remove {entry}"):
                        lists.remove(self._draft, where, entry)
                        self._plan.changes.append(Item(where.path, 0, text))
                    continue
                if is_gone:
                    text = f"The starter drops {entry.name}. It stays, since {cause}."
                    self._plan.notes.append(Item(where.path, entry.line, text))

    def _raise(self, where: RequirementList, entry: Entry) -> None:
        new, old = (_counterpart(side, where, entry) for side in (self._new, self._old))
        if new is None or any(entry in each.entries for each in self._new):
            return
        wanted, is_new = _wanted(entry, old, new), old != new
        if wanted and not where.group:
            # A constraint or a source cannot have extras.
            wanted = replace(wanted, extras=entry.extras)
        if entry.url and not new.url and old and old.versions != new.versions:
            text = f"The starter needs {new}. Check that your own source of it is that new."
            self._plan.manual_steps.append(Item(where.path, entry.line, text))
        is_held = old is not None and _is_below(entry, old) and _is_explained(entry, old)
        if wanted is None or is_held:
            text = f"The starter needs {new}, but you hold it back at {entry}."
            item = Item(where.path, entry.line, text, is_drift=True)
            (self._plan.conflicts if is_new else self._plan.manual_steps).append(item)
        elif wanted != entry and self._may_edit(where, entry, f"Move {entry} to {wanted}"):
            lists.change(self._draft, where, entry, wanted)
            text = f"{entry} becomes {wanted}"
            self._plan.changes.append(Item(where.path, entry.line, text, is_drift=True))

    def _add(self, entry: Entry, starters: RequirementList) -> None:
        ours = [each for each in self._ours() if _is_own(each)]
        homes = _homes(ours, starters)
        twins = {each.marker for each in starters.named(entry.name)} - {entry.marker}

        def has_it(where: RequirementList) -> bool:
            return any(each.marker not in twins for each in where.named(entry.name))

        # The merge brings a list that is new in the starter.
        was_there = any((it.path, it.keys) == (starters.path, starters.keys) for it in self._old)
        if not homes and was_there and not any(map(has_it, ours)):
            is_needed = starters.group == MAIN
            text = (
                f"The starter adds {entry} to {starters.path}. Add it where you keep such a list."
            )
            item = Item(lists.PYPROJECT, 0, text, is_blocking=is_needed)
            (self._plan.manual_steps if is_needed else self._plan.notes).append(item)
        earlier = [each.name for each in starters.entries[: starters.entries.index(entry)]]
        for home in homes:
            taken_in = set(home.includes).difference(home.constraints)
            covering = [it for it in ours if it is home or it.path in taken_in]
            covering += [it for it in ours if it.group == MAIN != starters.group]
            if not any(map(has_it, covering)) and self._may_edit(home, entry, f"Add {entry}"):
                after = next(
                    (each for name in earlier[::-1] for each in home.named(name)[::-1]), None
                )
                lists.add(self._draft, home, entry, after)
                self._plan.changes.append(Item(home.path, 0, f"{entry} is added by the starter"))

    def _may_edit(self, where: RequirementList, entry: Entry, action: str) -> bool:
        source = self._draft.read(where.path)
        if source is None or "--hash=" not in source.text:
            return True
        text = f"{action}, and compile the hashes again."
        self._plan.manual_steps.append(Item(where.path, 0, text, is_blocking=True, is_drift=True))
        return False

    def _importer(self, name: str) -> str | None:
        """A file in which the team imports the library. The starter's own uses go with it."""
        module = _IMPORTED_AS.get(name, name.replace("-", "_"))
        for file in self._draft.model().python_files_with(module):
            sides = (self._old_files, self._new_files)
            was, now = (module.encode() in side.get(file.path, File(b"")).content for side in sides)
            if was and not now:
                continue
            imported = [alias.name for each in file.nodes(ast.Import) for alias in each.names]
            imported += [each.module or "" for each in file.nodes(ast.ImportFrom) if not each.level]
            if any(each.partition(".")[0] == module for each in imported):
                return file.path
        return None


def _keys(side: list[RequirementList], group: str) -> set[tuple[str, str]]:
    return {entry.key for each in side if each.group == group for entry in each.entries}


def _is_own(where: RequirementList) -> bool:
    """Not a workspace's, which other projects share."""
    return not (where.path.startswith("../") and where.keys)


def _counterpart(side: list[RequirementList], where: RequirementList, entry: Entry) -> Entry | None:
    """The starter's entry for one of the team's: that of the same group, if there is one."""
    ranked = sorted(side, key=lambda each: (each.group != where.group, each.group != MAIN))
    named = [found for each in ranked for found in each.named(entry.name)]
    same = [found for found in named if found.marker == entry.marker]
    if same or len({found.marker for found in named}) > 1:
        return next(iter(same), None)
    # Of the team's ranges for several Pythons or systems, the older ones are there on purpose.
    floors = [floor_of(each.versions) or Version("0") for each in where.named(entry.name)]
    is_newest = (floor_of(entry.versions) or Version("0")) >= max(floors, default=Version("0"))
    return next(iter(named), None) if is_newest else None


def _wanted(entry: Entry, old: Entry | None, new: Entry) -> Entry | None:
    """None if the team has ruled the starter's version out."""
    before = old.extras if old else frozenset()
    extras = (entry.extras - (before - new.extras)) | (new.extras - before)
    if old and (entry.versions, entry.url) == (old.versions, old.url):
        return replace(entry, extras=extras, versions=new.versions, url=new.url)
    if entry.url or new.url:
        url = entry.url and new.url and followed_url(entry.url, old.url if old else None, new.url)
        return replace(entry, extras=extras, url=url or entry.url)
    versions = followed(entry.versions, old.versions if old else None, new.versions)
    return None if versions is None else replace(entry, extras=extras, versions=versions)


def _is_below(entry: Entry, other: Entry) -> bool:
    own, least = floor_of(entry.versions), floor_of(other.versions)
    return entry.versions.startswith("==") and bool(own and least and own < least)


def _is_explained(entry: Entry, starters: Entry) -> bool:
    """Whether the team has written a comment of its own on the line."""
    return entry.comment.strip() not in ("", starters.comment.strip())


def _homes(ours: list[RequirementList], starters: RequirementList) -> list[RequirementList]:
    """The team's lists that stand for one of the starter's."""
    homes = [each for each in ours if each.group == starters.group]
    if starters.group == "":
        return [each for each in homes if (each.path, each.keys) == (starters.path, starters.keys)]
    if not homes:
        names = {entry.name for entry in starters.entries}
        shared = {each: len(names & {entry.name for entry in each.entries}) for each in ours}
        most = max((count for each, count in shared.items() if each.group), default=0)
        return [each for each in ours if each.group and shared[each] == most > 0][:1]
    paths = {each.path for each in homes}
    homes = [each for each in homes if not paths.intersection(each.includes)] or homes
    return [each for each in homes if each.entries] or homes[:1]
