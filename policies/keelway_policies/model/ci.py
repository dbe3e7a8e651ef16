"""Follows a repository's CI, through the files that it calls, to see whether it runs the gate."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.project import ProjectModel
from keelway_policies.model.repository import commands
from keelway_policies.model.repository.scripts import compose

_SWITCHED_OFF = {
    ("continue-on-error", "true"), ("allow_failure", "true"), ("continueOnError", "true"),
    ("if", "false"), ("if", "${{ false }}"), ("condition", "false"), ("enabled", "false"),
    ("when", "manual"), ("when", "never"),
}  # fmt: skip
_READ_BY_PROGRAM = {
    "makefile": "make", "justfile": "just", "tox.ini": "tox",
    ".pre-commit-config.yaml": "pre-commit",
}  # fmt: skip
# The gate's hook, or the platform's templates in another repository.
_PUBLISHED_GATE = re.compile(
    r"\bid: *keelway-check|\b(uses|template): *\S*keelway[\w-]*\.ya?ml@"
    r"|\b(file|remote|component): *\S*keelway"
)
_IGNORES_STATUS = re.compile(r"\|\|\s*(true\b|:|exit 0|echo\b)")


class GateCall(NamedTuple):
    """A place where CI runs the gate so that it can fail the build."""

    position: Position
    #: What it gives `--policy` and `--profile`.
    policy: str | None = None
    profile: str | None = None


def entry_files(project: ProjectModel) -> list[SourceFile]:
    """The CI files that a push starts, as opposed to templates that wait to be called."""
    return [source for source in project.ci_files if not _is_template(source)]


def files_in_force(project: ProjectModel, entries: list[SourceFile]) -> dict[SourceFile, str]:
    """Those files and all that they call, each with the part of its text that can fail a build."""
    pending, found = list(entries), {}
    others = [script for script in project.scripts if script not in pending]
    while pending:
        source = pending.pop()
        found[source] = text = _text_in_force(source)
        pending += [script for script in others if _calls(text, script.path)]
        others = [script for script in others if script not in pending]
    return found


def gate_calls(files: dict[SourceFile, str]) -> Iterator[GateCall]:
    for source, text in files.items():
        lines = list(_blocking_checks(source, text))
        for line in lines:
            yield GateCall(line.position, line.option("--policy"), line.option("--profile"))
        if not lines and (published := _PUBLISHED_GATE.search(text)):
            # pre-commit passes a hook's `args` on.
            own = re.split(r"\bid:|\brepo:", text[published.end() :])[0]
            given = dict(
                re.findall(
                    r"""--(policy|profile)(?:=|["']?[\s,]+(?:- +)?["']?)([^\s"',\]]+)""", own
                )
            )
            yield GateCall(source.position(published.start()), **given)


def _is_template(source: SourceFile) -> bool:
    if "/workflows/" in source.path:
        events = set(re.findall(r"\b(push|pull_request|merge_group|workflow_call)\b", source.text))
        return events == {"workflow_call"}
    return re.search(r"(^|/)\.(gitlab|azure)/", source.path) is not None


def _calls(text: str, path: str) -> bool:
    program = _READ_BY_PROGRAM.get(posixpath.basename(path).lower())
    name = re.escape(program or path.rpartition("../")[2])
    return re.search(rf"(?<![\w-]){name}(?![\w-])", text) is not None


def _blocking_checks(source: SourceFile, text: str) -> Iterator[commands.CommandLine]:
    for line in commands.in_script(source) if commands.MENTION.search(text) else ():
        words = {word.text for word in line.arguments}
        if line.program == "keelway" and line.starts_with("check"):
            is_in_force = text[line.word.start : line.word.end].strip()
            rest = text[line.arguments[-1].end :].partition("\n")[0]
            always_passes = words & {"--help", "-h", "--write-baseline"}
            if is_in_force and not always_passes and not _IGNORES_STATUS.search(rest):
                yield line


def _text_in_force(source: SourceFile) -> str:
    """With spaces in place of comments, and of jobs and steps that cannot fail a build."""
    text = list(re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), source.text))
    pending = compose(source) if source.path.endswith((".yml", ".yaml")) else []
    seen = set()
    while pending:
        node = pending.pop()
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif any(_switches_off(key, value) for key, value in node.value):
            start, end = node.start_mark.index, node.end_mark.index
            text[start:end] = " " * (end - start)
        else:
            pending += [value for _, value in node.value]
    return "".join(text)


def _switches_off(key: yaml.Node, value: yaml.Node) -> bool:
    are_scalars = isinstance(key.value, str) and isinstance(value.value, str)
    return are_scalars and (key.value, value.value.lower()) in _SWITCHED_OFF
