"""Tells from git when a waiver, or a rule's part of a baseline, was first committed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from keelway.git import GitError, git
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.gate.baseline import BASELINE
from keelway_policies.policy import PROJECT_POLICY, Waiver

# A repository's own config could name programs, which git would run.
_GIT = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")


def has_exceptions(project: Project) -> bool:
    return bool(project.baseline_rules) or any(it.by_project for it in project.waivers)


def first_days(project: Project, root: Path) -> Iterator[tuple[Waiver | str, date]]:
    """For the project's own waivers and the rules of its baseline, where git can tell."""
    for waiver in project.waivers:
        if waiver.by_project and (day := line_written(root / PROJECT_POLICY, waiver.position.line)):
            yield waiver, day
    for rule in project.baseline_rules:
        with suppress(GitError):
            if day := _earliest(root, "--follow", f'-S"{rule}"', "--", BASELINE):
                yield rule, day


def line_written(file: Path, line: int) -> date | None:
    """Later edits of the line do not count, so a waiver that is renewed keeps its age."""
    with suppress(GitError):
        options = ("--porcelain", "--no-textconv", f"-L{line},{line}")
        blame = git(*_GIT, "blame", *options, "--", file.name, cwd=file.parent)
        commit, then, *_ = blame.split()
        top = Path(git("rev-parse", "--show-toplevel", cwd=file.parent).removesuffix("\n"))
        name = re.findall("(?m)^filename (.*)", blame)[0]
        return _earliest(top, f"-L{then},{then}:{name}", commit)
    return None


def _earliest(folder: Path, *selection: str) -> date | None:
    if git("rev-parse", "--is-shallow-repository", cwd=folder).strip() == "true":
        return None
    options = ("--no-patch", "--no-textconv", "--format=%as")
    days = re.findall(r"(?m)^\d{4}-\d\d-\d\d$", git(*_GIT, "log", *options, *selection, cwd=folder))
    return date.fromisoformat(min(days)) if days else None
