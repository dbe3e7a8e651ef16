"""Carries an upgrade on to a branch that a team has added to, by further commits alone."""

import os
import posixpath
import re
from collections.abc import Iterable

from keelway.errors import listed
from keelway.git import git, run_git
from keelway_policies.fleet.checkout import BRANCH, Checkout, digest, identity
from keelway_policies.fleet.errors import RepositoryError
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.rollout.project_code import relock_in_copy
from keelway_policies.fleet.rollout.upgrading import plan_for
from keelway_policies.model.repository.discovery import is_project
from keelway_policies.upgrade import Plan, read_record
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.lines import is_binary, merge_text
from keelway_policies.upgrade.pending import pending_in
from keelway_policies.upgrade.requirements.relocking import mark_refreshed
from keelway_policies.upgrade.writing import write_all
from keelway_starters.record import RECORD_FILE
from keelway_starters.template import File

_ENV = {"GIT_LITERAL_PATHSPECS": "1", "GIT_LFS_SKIP_SMUDGE": "1"}
_CHANGE = re.compile(r"(?m)^(@@|diff --git|Binary files)")


class TeamBranch:
    """The checkout starts with `plans` applied to the default branch, and staged.

    That tree, the fresh one, settles where the fleet's own commits clash with the default branch.
    """

    def __init__(self, job: Job, checkout: Checkout, tip: str, plans: list[Plan]) -> None:
        self._job, self._checkout, self._tip, self._plans = job, checkout, tip, plans
        self._default = self._git("rev-parse", "HEAD").strip()
        self._fresh = self._git("write-tree").strip()
        #: The parent for what is staged: the tip, or its merge with the default branch.
        self.head = tip
        #: Whether there is anything to push.
        self.has_changes = False

    def bring_up_to_date(self, *, is_newer: bool) -> str:
        """Stages what the branch lacks, and makes the plans say what is left to do on it.

        Gives the reason if that cannot be done. `is_newer` says that the target has changed.
        """
        self._checkout.fetch_history()
        clashes = self._merge_default_branch()
        if unsettled := [path for path in clashes if not self._settle(path)]:
            return f"the team's commits clash with the default branch in {listed(unsettled)}"
        if run_git(
            "merge-base", "--is-ancestor", self._default, self._tip, cwd=self._checkout.folder
        ).returncode:
            message = f"Merge {self._checkout.repository.default_branch} into {BRANCH}"
            parents = [self._tip, self._default]
            self.head = self._checkout.commit(message, digest(*parents), onto=parents).commit
        self._git("reset", "--quiet", self.head, "--")
        pairs = [(plan, self._plan_here(plan, clashes, is_newer)) for plan in self._plans]
        relock_in_copy(self._job, self._checkout.folder, [here for _, here in pairs if here])
        self.has_changes = bool(self._checkout.stage() or clashes)
        differing = self._names("diff-index", "--cached", self._fresh)
        for plan, here in pairs:
            self._describe(plan, here, differing)
        return ""

    def _merge_default_branch(self) -> list[str]:
        """Gives the paths in conflict."""
        self._git("checkout", "--quiet", "--force", "--detach", self._tip)
        options = ("--quiet", "--no-commit", "--no-ff", "--no-verify-signatures", self._default)
        merged = run_git("merge", *options, cwd=self._checkout.folder, env=_ENV | identity())
        clashes = sorted(self._names("diff", "--diff-filter=U"))
        if merged.returncode and not clashes:
            raise RepositoryError(f"{BRANCH} cannot be merged: {merged.stderr.decode().strip()}")
        return clashes

    def _settle(self, path: str) -> bool:
        """A record or a lock is made anew in any case, so nobody's edit to it counts."""
        derived = (
            self._path(it, name) for it in self._plans for name in (RECORD_FILE, *it.stale_locks)
        )
        if path in derived or not (commits := self._teams_commits(path)):
            self._take(self._fresh, [path])
            return True
        revisions = (f"{commits[-1]}^", self._tip, self._fresh)
        base, ours, theirs = (self._checkout.file_at(revision, path) for revision in revisions)
        if base is None or ours is None or theirs is None or is_binary(ours):
            return False
        merged = merge_text(base, ours, theirs, markers=False)
        if not merged.line:
            write_all(
                self._checkout.folder,
                {path: File(merged.content, os.access(self._checkout.folder / path, os.X_OK))},
            )
            self._git("add", "--", path)
        return not merged.line

    def _teams_commits(self, path: str) -> list[str]:
        """Those on the branch that change a file, newest first. A clean merge changes none."""
        span = f"{self._default}..{self._tip}"
        log = self._git("log", "--full-history", "--cc", "--format=%x00%H", span, "--", path)
        entries = (entry.partition("\n") for entry in log.split("\0")[1:])
        changing = (name for name, _, patch in entries if _CHANGE.search(patch))
        return [name for name in changing if not self._checkout.is_own(name)]

    def _plan_here(self, fresh: Plan, clashes: list[str], is_newer: bool) -> Plan | None:
        """None for a project that is gone, or whose conflicts the team has yet to resolve."""
        if not is_project(fresh.root):
            return None
        record = read_record(fresh.root)
        in_conflict = [self._path(fresh, it.path) for it in fresh.conflicts]
        starts_over = not {self._path(fresh, RECORD_FILE), *in_conflict}.isdisjoint(clashes)
        if record and record.pending:
            is_the_same = set(pending_in(record).conflicts) == {it.path for it in fresh.conflicts}
            if is_the_same and not (starts_over or is_newer):
                return None
            starts_over = True
        if starts_over:
            self._start_over(fresh)
        plan = plan_for(self._job, fresh.root)
        if is_newer or starts_over or (plan.starter and not plan.is_current):
            plan.apply()
        else:
            # The team has had its say on these versions, and is not overruled.
            undone = [
                it._replace(text=f"Not on this branch: {it.text}")
                for it in plan.changes
                if it.is_drift
            ]
            plan.manual_steps, plan.conflicts = [*plan.manual_steps, *undone], []
            plan.draft = Draft(plan.root)
        for path, step in fresh.stale_locks.items():
            file = plan.draft.on_disk(path)
            if file and file.content == self._checkout.file_at(
                self._default, self._path(fresh, path)
            ):
                plan.stale_locks[path] = step
        return plan

    def _start_over(self, fresh: Plan) -> None:
        """Takes back what only the fleet changed in a project, to upgrade from its old record."""
        record = self._path(fresh, RECORD_FILE)
        changed = self._names("diff-index", "--cached", self._default, "--", self._path(fresh, "."))
        others = [self._path(it, ".") + "/" for it in self._plans if fresh.root in it.root.parents]
        own = [path for path in changed if not path.startswith(tuple(others))]
        edited = {path for path in own if path != record and self._teams_commits(path)}
        # A renamed file goes back under its old name with the team's edits, and moves again.
        listing = self._git("diff-index", "--cached", "-M", "--diff-filter=R", "-z", self._default)
        fields = listing.split("\0")
        for old, new in zip(fields[1::3], fields[2::3], strict=True):
            if new in edited and old not in edited:
                (self._checkout.folder / old).parent.mkdir(parents=True, exist_ok=True)
                self._git("mv", "--", new, old)
                edited.add(old)
        self._take(self._default, set(own) - edited)

    def _describe(self, fresh: Plan, here: Plan | None, differing: set[str]) -> None:
        """A step that only the first upgrade could see stands until someone edits its file."""
        if here is None:
            return
        steps = [it for it in fresh.manual_steps if self._path(fresh, it.path) not in differing]
        fresh.manual_steps = list({it[:3]: it for it in (*here.manual_steps, *steps)}.values())
        for path in fresh.stale_locks.keys() - here.stale_locks.keys():
            mark_refreshed(fresh, path)
        fresh.conflicts, fresh.stale_locks = here.conflicts, here.stale_locks

    def _take(self, tree: str, paths: Iterable[str]) -> None:
        for path in paths:
            if self._checkout.file_at(tree, path) is None:
                self._git("rm", "--quiet", "--force", "--ignore-unmatch", "--", path)
            else:
                self._git("checkout", "--quiet", tree, "--", path)

    def _path(self, plan: Plan, path: str) -> str:
        """From the repository's root."""
        return posixpath.normpath(
            f"{plan.root.relative_to(self._checkout.folder).as_posix()}/{path}"
        )

    def _names(self, command: str, *arguments: str) -> set[str]:
        listing = self._git(command, "--name-only", "--no-renames", "-z", *arguments)
        return set(listing.split("\0")) - {""}

    def _git(self, *arguments: str) -> str:
        return git(
            *arguments,
            cwd=self._checkout.folder,
            env=_ENV,
        )
