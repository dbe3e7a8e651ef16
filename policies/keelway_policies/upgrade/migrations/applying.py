"""Applies the migrations that a project has not had, and lists what any of them leaves to do."""

import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from keelway_policies.editing.source import SourceFile
from keelway_policies.findings import Finding
from keelway_policies.model import ProjectModel
from keelway_policies.upgrade.codemods import rewrite
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.lines import is_binary
from keelway_policies.upgrade.migrations import config_keys, moved_files
from keelway_policies.upgrade.migrations.python_names import PythonNames
from keelway_policies.upgrade.plan import Item, Plan
from keelway_starters.migrations import Migration, Renames
from keelway_starters.record import RECORD_FILE
from keelway_starters.template import File

_LARGEST_SEARCHED = 8 << 20


class Migrations:
    """A starter's migrations, for a project that has had those in `done`.

    It may have had those in `uncertain` too, so of these only what is safe to repeat is applied.
    For a project that goes back, `later` are those of the revision that it leaves.
    """

    def __init__(
        self,
        listed: Sequence[Migration],
        done: Collection[str],
        uncertain: Collection[str],
        later: Sequence[Migration] = (),
    ) -> None:
        names = [each.name for each in listed]
        undone = {it.name: it for it in reversed(later) if it.name in done and it.name not in names}
        #: The names for the project's record afterwards.
        self.done = [name for name in dict.fromkeys([*done, *names]) if name not in undone]
        listed = [*listed, *map(_inverse, undone.values())]
        self._lasting = [_lasting(each, listed[at + 1 :]) for at, each in enumerate(listed)]
        self.due = [
            lasting if each.name in uncertain else each
            for each, lasting in zip(listed, self._lasting, strict=True)
            if each.name not in done
        ]

    def rewrite(self, plan: Plan) -> None:
        """Before the merge, so that what the starter brings, in the new names, is left as it is."""
        for migration in self.due:
            count = len(plan.changes)
            rewrite(plan, partial(_uses, migration, is_due=True), is_drift=True)
            if len(plan.changes) > count:
                plan.reasons = [*plan.reasons, f"Migration {migration.name}: {migration.why}"]

    def rewritten(self, files: Mapping[str, File], empty_folder: Path) -> dict[str, File]:
        """The starter's old files with the same renames, which then cannot cause a conflict."""
        if not self.due:
            return dict(files)
        plan = Plan(Draft(empty_folder), "")
        for path, file in files.items():
            plan.draft.put(path, file)
        self.rewrite(plan)
        return {path: plan.draft.changes[path] or file for path, file in files.items()}

    def new_path(self, path: str) -> str:
        for migration in self.due:
            path = moved_files.moved(path, migration.files)
        return path

    def move_files(self, plan: Plan, starters: Collection[str]) -> None:
        """After the merge, which has moved the starter's own files, whose paths are `starters`."""
        draft, arrived = plan.draft, []
        for path in draft.model().paths if any(each.files for each in self.due) else ():
            if (new := self.new_path(path)) == path or path in starters:
                continue
            if draft.exists(new) or draft.obstacle(new) or not plan.may_rewrite(path):
                text = f"A migration renames it to {new}, which cannot be done here. Move it."
                plan.manual_steps.append(Item(path, 0, text, is_blocking=True, is_drift=True))
            else:
                draft.put(new, draft.get(path))
                draft.put(path, None)
                plan.changes.append(Item(new, 0, f"renamed from {path}", is_drift=True))
                if posixpath.dirname(new) != posixpath.dirname(path):
                    arrived.append(new)
        for path in arrived:
            plan.manual_steps += moved_files.broken_imports(draft.model(), path)

    def list_what_is_left(self, plan: Plan) -> None:
        """Also of those that it had before: an old name is never rewritten a second time."""
        project, due = plan.draft.model(), {each.name for each in self.due}
        steps = []
        for migration in self._lasting:
            is_due = migration.name in due
            # One that was there before this upgrade is no reason to hold it up.
            is_blocking = is_due or plan.is_current
            for finding in _uses(migration, project, is_due=is_due):
                steps.append(Item(*finding.position, finding.message, "", is_blocking, True))
            steps += _manual_steps(migration, plan.draft, is_due=is_due)
        in_conflict = {conflict.path for conflict in plan.conflicts}
        plan.manual_steps += [step for step in dict.fromkeys(steps) if step.path not in in_conflict]


def _uses(migration: Migration, project: ProjectModel, *, is_due: bool) -> Iterator[Finding]:
    """A config key's old name is free for other uses once the migration has been applied."""
    names = moved_files.with_modules(migration, project)
    uses = list(PythonNames(names, doubts=is_due).find(project))
    uses += config_keys.find(project, migration) if is_due else ()
    for finding in dict.fromkeys(use.finding for use in uses):
        # Git could not bring back a file that it ignores, such as one in conf/local.
        is_ignored = project.repository.ignores(finding.position.path)
        yield replace(finding, edits=()) if is_ignored else finding


def _manual_steps(migration: Migration, draft: Draft, *, is_due: bool) -> Iterator[Item]:
    project = draft.model()
    for step in migration.manual:
        paths = (path for path in project.paths if _fits(path, step.paths))
        for source in filter(None, (_text_at(draft, path) for path in paths)):
            for found in step.pattern.finditer(source.text):
                text = f"{step.instruction} (migration {migration.name})"
                yield Item(*source.position(found.start()), text, is_drift=True)
    if is_due:
        yield from moved_files.references(migration, project)


def _fits(path: str, glob: str) -> bool:
    """`*` crosses folders, and `**/` may stand for none."""
    patterns = (glob, glob.replace("**/", ""), f"{glob.rstrip('/')}/*")
    return path != RECORD_FILE and any(fnmatchcase(path, each) for each in patterns)


def _text_at(draft: Draft, path: str) -> SourceFile | None:
    is_large = path not in draft.changes and (draft.root / path).lstat().st_size > _LARGEST_SEARCHED
    file = None if is_large or draft.obstacle(path) else draft.get(path)
    return SourceFile(path, file.content) if file and not is_binary(file.content) else None


def _inverse(migration: Migration) -> Migration:
    """Its manual steps have none."""

    def back(renames: Renames) -> Renames:
        return {new: old for old, new in renames.items()}

    return Migration(
        f"{migration.name}, taken back",
        migration.why,
        back(migration.names),
        {of: back(each) for of, each in migration.arguments.items()},
        {of: back(each) for of, each in migration.config.items()},
        back(migration.files),
    )


def _lasting(migration: Migration, later: Sequence[Migration]) -> Migration:
    """Without the old names that a later migration brings back."""
    tables = [
        renames
        for each in later
        for renames in (each.names, each.files, *each.arguments.values(), *each.config.values())
    ]
    reused = {new for renames in tables for new in renames.values()}

    def kept(renames: Renames) -> Renames:
        return {
            old: new
            for old, new in renames.items()
            if not any(name == old or name.startswith((f"{old}.", f"{old}/")) for name in reused)
        }

    return replace(
        migration,
        names=kept(migration.names),
        arguments={of: kept(each) for of, each in migration.arguments.items()},
        config={of: kept(each) for of, each in migration.config.items()},
        files=kept(migration.files),
    )
