"""The two steps of a rollout that can run a repository's code: `--relock` and `--verify`.

Both work in a copy, so that nothing which they write is pushed unasked, or obeyed by git.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from keelway_policies.fleet.job import Job
from keelway_policies.upgrade import Plan
from keelway_policies.upgrade.programs import Result, run_program, without_token
from keelway_policies.upgrade.requirements.relocking import relock

_VERIFY_SECONDS = 1800


def relock_in_copy(job: Job, folder: Path, plans: Sequence[Plan]) -> None:
    if job.relock and any(plan.stale_locks for plan in plans):
        with _copy_of(folder) as copy:
            relock(plans, (folder, copy), job.login.token if job.login else "")


def verify(job: Job, folder: Path, plans: Sequence[Plan]) -> Result:
    """The result in the first project where the command fails, or else in the last."""
    env = without_token(job.login.token if job.login else "")
    with _copy_of(folder) as copy:
        for plan in plans:
            root = copy / plan.root.relative_to(folder)
            if not (result := run_program(str(job.verify), root, env, _VERIFY_SECONDS)).passed:
                break
    return result


@contextmanager
def _copy_of(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as name:
        yield Path(shutil.copytree(folder, Path(name, "repository"), symlinks=True))
