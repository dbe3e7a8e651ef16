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
from keelway_policies.upgrade import adoption, from_kedro, pinning
from keelway_policies.upgrade.codemods import report_unread, run_codemods
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.errors import UpgradeError, refusing
from keelway_policies.upgrade.lines import MARKER, saved_like
from keelway_policies.upgrade.merge import Merge
from keelway_policies.upgrade.pending import Pending, pending_in
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.targets import Target, Targets
from keelway_starters import origin
from keelway_starters.record import RECORD_FILE, Record, dump_record, read_record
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
        self._policy, self._to, self._markers = policy, to, markers
        self._targets = Targets(cache, to, platform_source)

    def plan(self, root: Path, adopt: str | None = None, directory: str | None = None) -> Plan:
        """`adopt` and `directory` name a starter, as for `keelway new`."""
        with refusing():
            plan, record = Plan(Draft(root.resolve()), __version__), read_record(root)
            if record and record.pending:
                raise UpgradeError(
                    f"An upgrade of {root} is pending. Resolve its conflicts and run "
                    "`keelway upgrade --continue`, or run `keelway upgrade --abort`."
                )
            if record and adopt:
                raise UpgradeError(f"{root} is under the starter '{record.starter}' already.")
            before = _readable(plan.draft.model())
            targets = self._pin_targets(before, record)
            target = None
            if adopt:
                target = self._adopt(plan, before, targets, adopt, directory)
            elif record:
                target = self._merge(plan, record, targets)
            if self._to and not target:
                plan.notes.append(Item(RECORD_FILE, 0, "There is none, so --to has no effect."))
            self._rewrite(plan, before, targets)
            if target:
                _keep_record(plan, record, target.record)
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
            if not plan.conflicts:
                _readable(plan.draft.model())
                run_codemods(plan, find_deprecated)
                report_unread(plan)
                _write_record(plan, pending.finished(record))
            return plan

    def _pin_targets(self, project: ProjectModel, record: Record | None) -> pinning.PinTargets:
        urls = (each.url for each in project.requirements if each.name == "keelway" and each.url)
        named = record.platform_source if record else next(urls, None)
        is_old = Surroundings(project).was_made_before(1, 0)
        source = self._targets.platform_for(named)
        return pinning.PinTargets(self._policy, __version__, named, source, is_old)

    def _merge(self, plan: Plan, record: Record, targets: pinning.PinTargets) -> Target:
        target = self._targets.target_for(record)
        is_same = (target.record.revision, target.record.files) == (record.revision, record.files)
        old = target.files if is_same else self._targets.old_files(record)
        Merge(plan, record.files, old, target.files, markers=self._markers).run()
        plan.old_revision = record.revision
        targets.old_starter = pinning.starter_pins(old, self._policy)
        self._follow(plan, targets, target)
        return target

    def _adopt(
        self,
        plan: Plan,
        project: ProjectModel,
        targets: pinning.PinTargets,
        name: str,
        directory: str | None,
    ) -> Target:
        wanted = origin.locate(name, None, directory, origin.platform_source(targets.new_source))
        target = self._targets.target_for(replace(wanted, answers=adoption.answers_of(project)))
        adoption.add_missing_files(plan, target.files)
        self._follow(plan, targets, target)
        return target

    def _follow(self, plan: Plan, targets: pinning.PinTargets, target: Target) -> None:
        plan.starter, plan.new_revision = target.record.starter, target.record.revision
        plan.reasons = target.reasons
        plan.notes += [Item(RECORD_FILE, 0, note) for note in target.notes]
        targets.keelway_version = plan.keelway_version = _keelway_version(target.files)
        targets.new_source = target.record.platform_source
        targets.new_starter = pinning.starter_pins(target.files, self._policy)

    def _rewrite(self, plan: Plan, before: ProjectModel, targets: pinning.PinTargets) -> None:
        pinning.move_pins(plan, targets)
        if not plan.draft.model().package_name:
            # pyproject.toml is in conflict, so the codemods wait for `--continue`.
            return
        if before.is_kedro:
            had_own_datasets = Surroundings(before).was_made_before(0, 19)
            from_kedro.change_requirements(plan, targets, had_own_datasets=had_own_datasets)
        run_codemods(plan, find_deprecated)
        after = plan.draft.model()
        # A warning on Kedro, but it would fail the gate from the day that Keelway is required.
        is_now_due = self._policy.severity(find_pipelines_raises) is Severity.ERROR
        if before.is_kedro and not after.is_kedro and is_now_due:
            run_codemods(plan, lambda project: find_pipelines_raises.check(project, self._policy))
        from_kedro.set_init_versions(plan)
        pinning.ask_for_new_locks(plan, before, after)
        report_unread(plan)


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
    if old and plan.conflicts:
        conflicts = sorted({conflict.path for conflict in plan.conflicts})
        changed = sorted(plan.draft.changes)
        new = Pending(conflicts, changed, new.revision, new.platform_source, new.files).kept_in(old)
    if new != old:
        _write_record(plan, new)


def _write_record(plan: Plan, record: Record) -> None:
    written = plan.draft.get(RECORD_FILE) or File(b"")
    plan.draft.rewrite(RECORD_FILE, saved_like(written.content, dump_record(record)))
