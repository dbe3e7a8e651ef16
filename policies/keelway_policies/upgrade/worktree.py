"""`keelway upgrade` in a working tree: its projects together, with git as the way back."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from keelway.errors import listed
from keelway.git import git
from keelway_policies.model import find_projects
from keelway_policies.model.repository.discovery import enclosing_project, why_no_project
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.upgrade.errors import UpgradeError
from keelway_policies.upgrade.plan import Plan
from keelway_starters.record import Record, read_record


def projects_at(path: str | None) -> tuple[Path, list[Path]]:
    """The folder that was meant, and the projects in it."""
    folder = Path(path).resolve() if path else enclosing_project(Path.cwd()) or Path.cwd()
    roots = find_projects(folder) if folder.is_dir() else []
    if not roots:
        raise UpgradeError(f"{folder} {why_no_project(folder)}.")
    return folder, roots


def pending_records(roots: list[Path]) -> dict[Path, Record]:
    return {root: record for root in roots if (record := read_record(root)) and record.pending}


def require_committed(roots: list[Path]) -> None:
    for top, root in {repository_root(root): root for root in roots}.items():
        if top is None:
            raise UpgradeError(
                f"{root} is not in a git repository, so an upgrade could not be reviewed or "
                "taken back. Run `git init` there and commit, or look first with --dry-run."
            )
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        status = git(
            "-c", "core.fsmonitor=false", "--no-optional-locks", "status", *options, cwd=top
        )
        if paths := [entry[3:] for entry in status.split("\0") if entry]:
            raise UpgradeError(
                f"{top} has uncommitted changes: {listed(paths)}. Commit or stash them first."
            )


def apply_each(roots: list[Path], plan_for: Callable[[Path], Plan]) -> list[Plan]:
    """One after another, since projects may share CI files. If one fails, all are taken back."""
    plans = []
    with ExitStack() as undo:
        for root in roots:
            plans.append(plan_for(root))
            undo.callback(plans[-1].apply())
        undo.pop_all()
    return plans
