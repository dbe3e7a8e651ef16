"""Lists the lock files that an upgrade leaves stale, and refreshes them with the team's tool."""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from keelway.errors import listed
from keelway_policies.upgrade.excerpts import shown
from keelway_policies.upgrade.lines import saved_like
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.programs import run_program, without_token
from keelway_policies.upgrade.requirements.compiled import Recipe
from keelway_policies.upgrade.requirements.locks import Lock, find_locks, has_new_inputs, lagging
from keelway_policies.upgrade.writing import write_all
from keelway_starters.template import File

_MOST_SECONDS = 900
_PYTHON = re.compile(rb"pip-compile with [Pp]ython ([\d.]+)")
# pip-compile copies this machine's settings into its output, with any password in them.
_SETTINGS = ("index-url", "trusted-host", "find-links")


class _NotRefreshedError(Exception):
    def __init__(self, cause: str, output: str = "") -> None:
        self.cause, self.output = cause, output


def list_stale_locks(
    plan: Plan, starter: Mapping[str, File], names: Collection[str], known: Collection[str] = ()
) -> None:
    """`names` are the starter's requirements, and `known` the locks that are stale for certain."""
    draft, in_conflict = plan.draft, [each.path for each in plan.conflicts if each.line]
    for lock in find_locks(draft):
        behind = lagging(draft, lock, names)
        is_stale = (
            lock.path in known
            or not {*plan.stale_locks, *in_conflict}.isdisjoint(lock.inputs)
            or has_new_inputs(draft, lock)
        )
        is_starters = all(draft.get(it) == starter.get(it) for it in (lock.path, *lock.inputs))
        if (is_stale or behind) and not is_starters:
            cause = "Requirements changed" if is_stale else f"It lacks {listed(behind)}"
            way = "Lock them again with the tool that wrote it."
            if lock.recipe:
                way = f"Refresh it with `{lock.recipe.program}`, or upgrade with --relock."
            text = f"{cause}, so this lock is stale. {way}"
            step = Item(lock.path, 0, text, is_blocking=True, is_drift=bool(behind))
            plan.stale_locks[lock.path] = step


def relock(plans: Sequence[Plan], copy: tuple[Path, Path] | None = None, token: str = "") -> None:
    """Refreshes the stale locks of plans that have been applied. This can run a project's code.

    With `copy`, a folder and a copy of it, the tool runs in the copy and only the lock comes back.
    """
    outcomes: dict[Path, _NotRefreshedError | None] = {}
    for plan in plans:
        for lock in find_locks(plan.draft) if plan.stale_locks else ():
            in_conflict = any(conflict.path in lock.inputs for conflict in plan.conflicts)
            if lock.path not in plan.stale_locks or lock.recipe is None or in_conflict:
                continue
            # The projects of a workspace share one.
            if (place := (plan.root / lock.path).resolve()) not in outcomes:
                root = copy[1] / plan.root.relative_to(copy[0]) if copy else plan.root
                outcomes[place] = _refresh(place, root, lock, lock.recipe, token)
            if failure := outcomes[place]:
                text = f"This lock is stale, and {failure.cause}."
                step = plan.stale_locks[lock.path]
                plan.stale_locks[lock.path] = step._replace(
                    text=text, excerpt=shown(failure.output)
                )
            else:
                mark_refreshed(plan, lock.path)


def mark_refreshed(plan: Plan, path: str) -> None:
    step = plan.stale_locks.pop(path)
    plan.changes.append(Item(path, 0, "locked again", is_drift=step.is_drift))


def _refresh(
    place: Path, root: Path, lock: Lock, recipe: Recipe, token: str
) -> _NotRefreshedError | None:
    """The file at `place` is left as it was unless all goes well."""
    content, failure = place.read_bytes(), None
    try:
        content = saved_like(content, _locked(content, root, lock, recipe, token))
    except _NotRefreshedError as error:
        failure = error
    write_all(place.parent, {place.name: File(content)})
    return failure


def _locked(old: bytes, root: Path, lock: Lock, recipe: Recipe, token: str) -> bytes:
    program, *arguments = (*recipe.program.split(), *recipe.arguments)
    # Not by a relative PATH, which would find a program of the repository's.
    if not (found := shutil.which(program)) or not os.path.isabs(found):
        raise _NotRefreshedError(f"{program} is not installed here to refresh it")
    env, folder = without_token(token), root / recipe.folder
    if program == "poetry":
        env["POETRY_VIRTUALENVS_CREATE"] = "false"
        # Before version 2, Poetry moves everything unless it is told not to.
        help_text = run_program([found, "lock", "--help"], folder, env, _MOST_SECONDS).output
        arguments += ["--no-update"] * ("--no-update" in help_text)
    elif recipe.program != "uv lock":
        output = posixpath.relpath(lock.path, recipe.folder or ".")
        arguments += ["--quiet", f"--output-file={output}"]
        if recipe.shown:
            env["CUSTOM_COMPILE_COMMAND"] = env["UV_CUSTOM_COMPILE_COMMAND"] = recipe.shown
    if program == "pip-compile":
        unwritten = (name for name in _SETTINGS if not re.search(f"(?m)^--.*{name}".encode(), old))
        arguments += [f"--no-emit-{name}" for name in unwritten]
    result = run_program([found, *arguments], folder, env, _MOST_SECONDS)
    output = result.output.replace(str(root), ".")
    if not result.passed:
        raise _NotRefreshedError(f"`{recipe.program}` could not refresh it", output)
    new = (root / lock.path).read_bytes()
    was, now = (_PYTHON.findall(content[:500]) for content in (old, new))
    if was and now and was != now:
        raise _NotRefreshedError(
            f"it is for Python {was[0].decode()}, while pip-compile here runs {now[0].decode()}"
        )
    if os.fsencode(root) in new and os.fsencode(root) not in old:
        raise _NotRefreshedError(f"`{recipe.program}` would put a path of this machine in it")
    return new
