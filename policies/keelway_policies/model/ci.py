"""Follows a repository's CI, through the files that it calls, to see whether it runs the gate."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.ci_text import can_fail_build, text_in_force, without_idle_targets
from keelway_policies.model.project import ProjectModel
from keelway_policies.model.repository import commands
from keelway_policies.model.repository.scripts import compose, entries

_READ_BY_PROGRAM = {
    "makefile": "make", "justfile": "just", "tox.ini": "tox",
    ".pre-commit-config.yaml": "pre-commit",
}  # fmt: skip
# The gate's hook, or the platform's templates in another repository.
_PUBLISHED_GATE = re.compile(
    r"\bid: *keelway-check|\b(uses|template): *\S*keelway[\w-]*\.ya?ml@"
    r"|\b(file|remote|component): *\S*keelway"
)
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd) |working-?[dD]irectory")
_TAKE_A_VALUE = ("--policy", "--profile", "--format", "--report", "--timeout")


class GateCall(NamedTuple):
    """A place where CI runs the gate so that it can fail the build."""

    position: Position
    #: What it gives `--policy` and `--profile`.
    policy: str | None = None
    profile: str | None = None
    #: The folder that it checks, if it names one that surely starts at the repository's top.
    folder: str | None = None


def entry_files(project: ProjectModel) -> list[SourceFile]:
    """The CI files that a push starts, as opposed to those that wait for a call or a click."""
    return [source for source in project.ci_files if not _waits(source)]


def files_in_force(project: ProjectModel, starts: list[SourceFile]) -> dict[SourceFile, str]:
    """Those files and all that they call, each with the part of its text that can fail a build."""
    pending, found = list(starts), {}
    others = [script for script in project.scripts if script not in pending]
    while pending:
        source = pending.pop()
        found[source] = text = text_in_force(source, project.ci_files)
        pending += [script for script in others if _calls(text, script.path)]
        others = [script for script in others if script not in pending]
    for source in (it for it in found if posixpath.basename(it.path).lower() == "makefile"):
        callers = "\n".join(text for each, text in found.items() if each is not source)
        found[source] = without_idle_targets(found[source], callers)
    return found


def gate_calls(files: dict[SourceFile, str]) -> Iterator[GateCall]:
    for source, text in files.items():
        lines = list(_blocking_checks(source, text))
        for line in lines:
            folder = None if _CHANGES_FOLDER.search(text) else _folder_of(line)
            yield GateCall(line.position, line.option("--policy"), line.option("--profile"), folder)
        if not lines and (published := _PUBLISHED_GATE.search(text)):
            # pre-commit passes a hook's `args` on.
            own = re.split(r"\bid:|\brepo:", text[published.end() :])[0]
            given = dict(
                re.findall(
                    r"""--(policy|profile)(?:=|["']?[\s,]+(?:- +)?["']?)([^\s"',\]]+)""", own
                )
            )
            yield GateCall(source.position(published.start()), **given)


def _folder_of(line: commands.CommandLine) -> str | None:
    pairs = pairwise(word.text for word in line.arguments)
    return next((it for before, it in pairs if it[0] != "-" and before not in _TAKE_A_VALUE), None)


def _waits(source: SourceFile) -> bool:
    if "/workflows/" in source.path:
        events = next((entries(root).get("on") for root in compose(source)), None)
        text = source.text[events.start_mark.index : events.end_mark.index] if events else "push"
        return not re.search(r"\b(push|pull_request|merge_group|workflow_run)", text)
    return re.search(r"(^|/)\.(gitlab|azure)/", source.path) is not None


def _calls(text: str, path: str) -> bool:
    program = _READ_BY_PROGRAM.get(posixpath.basename(path).lower())
    name = re.escape(program or path.rpartition("../")[2])
    return re.search(rf"(?<![\w-]){name}(?![\w-])", text) is not None


def _blocking_checks(source: SourceFile, text: str) -> Iterator[commands.CommandLine]:
    for line in commands.in_script(source) if commands.MENTION.search(text) else ():
        words = {word.text for word in line.arguments}
        if line.program == "keelway" and line.starts_with("check"):
            always_passes = words & {"--help", "-h", "--write-baseline"}
            if not always_passes and can_fail_build(line, source, text):
                yield line
