"""Plans the upgrade of one project after another, sharing what is fetched among them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from keelway import __version__
from keelway_policies.deprecations import find_deprecated
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.findings import Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.find_pipelines_raises import find_pipelines_raises
from keelway_policies.upgrade import adoption, drift, from_kedro, pinning
from keelway_policies.upgrade.adopted_image import fit_image
from keelway_policies.upgrade.codemods import fix_company_rules, report_unread, run_codemods
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.errors import UpgradeError, refusing
from keelway_policies.upgrade.lines import MARKER, saved_like
from keelway_policies.upgrade.merge import Merge
from keelway_policies.upgrade.migrations.applying import Migrations
from keelway_policies.upgrade.pending import Pending, pending_in
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.requirements.following import Following
from keelway_policies.upgrade.requirements.other_files import list_lagging_pins
from keelway_policies.upgrade.requirements.relocking import list_stale_locks
from keelway_policies.upgrade.targets import Target, Targets
from keelway_starters import origin
from keelway_starters.record import RECORD_FILE, Record, dump_record, file_hash, read_record
from keelway_starters.template import File

_INIT_VERSION = re.compile(rb"""keelway_init_version\s*=\s*["']([\w.]+)""")


class Upgrader:
    """A plan is made in memory: nothing is written, and no project or starter code is run.

    `cache` is a folder for fetched sources. Without `markers`, a conflict keeps the team's text.
    """

    def __init__(
        self,
        policy: Policy,
        cache: Path,
        to: str | None = None,
        markers: bool = True,
        platform_source: str | None = None,
    ) -> None:
        self._policy, self._cache, self._to, self._markers = policy, cache, to, markers
        self._targets = Targets(cache, to, platform_source)
        self._pins = pinning.PinReader(policy)

    def plan(
        self,
        root: Path,
        adopt: str | None = None,
        directory: str | None = None,
        *,
        earlier: ProjectModel | None = None,
    ) -> Plan:
        """`adopt` and `directory` name a starter, as for `keelway new`.

        `earlier` is the project as it still is, where it has been read already.
        """
        with refusing():
            plan, record = Plan(Draft(root.resolve(), earlier), __version__), read_record(root)
            if record and record.pending:
                raise UpgradeError(
                    f"An upgrade of {root} is pending. Resolve its conflicts and run "
                    "`keelway upgrade --continue`, or run `keelway upgrade --abort`."
                )
            if record and adopt:
                raise UpgradeError(f"{root} is under the starter '{record.starter}' already.")
            before = _readable(plan.draft.model())
            targets = self._pin_targets(before, record)
            if record or adopt:
                wanted = record or self._adopted(before, targets, str(adopt), directory)
                self._follow_starter(
                    plan, before, targets, record, self._targets.target_for(wanted)
                )
                return plan
            if self._to:
                plan.notes.append(Item(RECORD_FILE, 0, "There is none, so --to has no effect."))
            self._rewrite(plan, before, targets)
            list_stale_locks(plan, {}, ("keelway", "kedro"))
            report_unread(plan)
            return plan

    def plan_to_continue(self, root: Path, record: Record) -> Plan:
        """Needs only the record, so it works in any clone. Markers that remain are conflicts."""
        with refusing():
            pending = pending_in(record)
            plan = Plan(Draft(root.resolve()), __version__, record.starter, record.revision)
            plan.new_revision = pending.revision
            for path in pending.conflicts:
                source = plan.draft.read(path) if (root / path).is_file() else None
                if source and (marker := MARKER.search(source.content)):
                    line = source.content.count(b"\n", 0, marker.start()) + 1
                    plan.conflicts.append(Item(path, line, "It still has conflict markers."))
            if plan.conflicts:
                return plan
            _readable(plan.draft.model())
            run_codemods(plan, find_deprecated)
            fix_company_rules(plan, self._policy)
            stale = [path for path in pending.locks if pending.is_untouched(root, path)]
            list_stale_locks(plan, {}, (), stale)
            report_unread(plan)
            clashes = {path: pending.written.get(path, "") for path in pending.clashes}
            not_taken = drift.still_not_taken(plan, record.not_taken | clashes)
            _write_record(plan, replace(pending.finished(record), not_taken=not_taken))
            return plan

    def _pin_targets(self, project: ProjectModel, record: Record | None) -> pinning.PinTargets:
        urls = (each.url for each in project.requirements if each.name == "keelway" and each.url)
        named = record.platform_source if record else next(urls, None)
        is_old = Surroundings(project).was_made_before(1, 0)
        source = self._targets.platform_for(named)
        return pinning.PinTargets(self._policy, __version__, named, source, is_old)

    def _adopted(
        self, project: ProjectModel, targets: pinning.PinTargets, name: str, directory: str | None
    ) -> Record:
        wanted = origin.locate(name, None, directory, origin.platform_source(targets.new_source))
        return replace(wanted, answers=adoption.answers_of(project))

    def _follow_starter(
        self,
        plan: Plan,
        before: ProjectModel,
        targets: pinning.PinTargets,
        record: Record | None,
        target: Target,
    ) -> None:
        """Without a record, the project adopts the starter."""
        new = target.rendering
        plan.starter, plan.new_revision = new.record.starter, new.record.revision
        plan.tag, plan.reasons = target.tag, target.reasons
        plan.notes += [Item(RECORD_FILE, 0, note) for note in target.notes]
        targets.keelway_version = plan.keelway_version = _keelway_version(new.files)
        targets.new_source = new.record.platform_source
        targets.new_starter = self._pins.of_starter(new.files)
        if record:
            migrations, requirements = self._merge(plan, record, target, targets)
        else:
            migrations = Migrations(new.migrations, (), new.record.migrations)
            migrations.rewrite(plan)
            (requirements := Following(plan, new.files, new.files)).run()
            adoption.add_missing_files(plan, new.files)
            fit_image(plan, new.files)
        targets.libraries = requirements.ranges
        migrations.move_files(plan, new.files)
        drift.check_kept_files(plan, new.files, new.keep)
        self._rewrite(plan, before, targets)
        migrations.list_what_is_left(plan)
        list_lagging_pins(plan, requirements.needed)
        list_stale_locks(plan, new.files, requirements.names)
        report_unread(plan)
        _keep_record(plan, record, replace(new.record, migrations=migrations.done))

    def _merge(
        self, plan: Plan, record: Record, target: Target, targets: pinning.PinTargets
    ) -> tuple[Migrations, Following]:
        """Names and requirements go first, so that neither is left for the merge to clash on."""
        new, plan.old_revision = target.rendering, record.revision
        plan.is_current = (new.record.revision, new.record.files) == (record.revision, record.files)
        old = new if plan.is_current else self._targets.old_rendering(record, new)
        old_files = old.files if old else {}
        targets.old_starter = self._pins.of_starter(old_files)
        merge = Merge(plan, record.files, old_files, new, markers=self._markers)
        # A Keelway that knew no migrations may have moved the record past these.
        uncertain = (old or new).migration_names
        later = old.migrations if old and target.is_earlier else []
        migrations = Migrations(new.migrations, record.migrations, uncertain, later)
        migrations.rewrite(plan)
        # A list whose old version cannot be had counts as unchanged.
        given = {path: new.files[path] for path in record.files if path in new.files} | merge.bases
        (requirements := Following(plan, given, new.files)).run()
        merge.run(migrations.rewritten(merge.bases, self._cache / "empty"), migrations.new_path)
        return migrations, requirements

    def _rewrite(self, plan: Plan, before: ProjectModel, targets: pinning.PinTargets) -> None:
        pinning.move_pins(plan, targets, self._pins)
        if not plan.draft.model().package_name:
            # pyproject.toml is in conflict, so the codemods wait for `--continue`.
            return
        if before.is_kedro:
            had_own_datasets = Surroundings(before).was_made_before(0, 19)
            from_kedro.change_requirements(plan, targets, had_own_datasets=had_own_datasets)
        run_codemods(plan, find_deprecated)
        plan.has_adopted = before.is_kedro and not plan.draft.model().is_kedro
        # A warning on Kedro, but it would fail the gate from the day that Keelway is required.
        if plan.has_adopted and self._policy.severity(find_pipelines_raises) is Severity.ERROR:
            run_codemods(plan, lambda project: find_pipelines_raises.check(project, self._policy))
        # Also on later upgrades, for as long as a step that was listed has not been taken.
        if before.is_kedro or any(each.name == "kedro" for each in before.requirements):
            from_kedro.raise_python(plan)
            from_kedro.list_unknown_imports(plan, self._policy)
        from_kedro.set_init_versions(plan)
        fix_company_rules(plan, self._policy)


def _readable(project: ProjectModel) -> ProjectModel:
    """Also reads now what is later asked about the project as it was."""
    if not project.package_name:
        position, cause = project.files.problems["pyproject.toml"]
        raise UpgradeError(f"{project.root / str(position)}: {cause}. Correct that first.")
    _ = project.requirements, project.is_kedro
    return project


def _keelway_version(files: Mapping[str, File]) -> str:
    found = _INIT_VERSION.search(files.get("pyproject.toml", File(b"")).content)
    return found[1].decode() if found else __version__


def _keep_record(plan: Plan, old: Record | None, new: Record) -> None:
    if old:
        new = replace(new, not_taken=drift.still_not_taken(plan, old.not_taken))
    if old and plan.conflicts:
        new = _pending(plan, new).kept_in(replace(old, not_taken=new.not_taken))
    # Alone, a note that there was nothing to migrate is not worth a commit.
    is_the_same = old and replace(new, migrations=old.migrations, not_taken=old.not_taken) == old
    if new != old and (plan.has_changes or not is_the_same):
        _write_record(plan, new)


def _pending(plan: Plan, new: Record) -> Pending:
    conflicts = sorted({conflict.path for conflict in plan.conflicts})
    changed = sorted({*plan.draft.changes, *plan.stale_locks})
    files = {path: plan.draft.get(path) for path in {*changed, *conflicts}}
    return Pending(
        conflicts,
        changed,
        new.revision,
        new.platform_source,
        new.files,
        new.migrations,
        written={path: file_hash(file.content) for path, file in sorted(files.items()) if file},
        clashes=sorted({conflict.path for conflict in plan.conflicts if conflict.line}),
        locks=sorted(plan.stale_locks),
    )


def _write_record(plan: Plan, record: Record) -> None:
    written = plan.draft.get(RECORD_FILE) or File(b"")
    plan.draft.rewrite(RECORD_FILE, saved_like(written.content, dump_record(record)))
