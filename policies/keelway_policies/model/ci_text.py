"""Tells which part of a CI file, a script or a Makefile can fail a build."""

import re
from collections.abc import Iterable, Iterator

import yaml

from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.commands import CommandLine
from keelway_policies.model.repository.scripts import compose, entries

_SWITCHED_OFF = {
    ("continue-on-error", "true"), ("allow_failure", "true"), ("continueOnError", "true"),
    ("if", "false"), ("if", "${{ false }}"), ("condition", "false"), ("enabled", "false"),
    ("when", "manual"), ("when", "never"),
}  # fmt: skip
# What may follow a command on its line and hide its status.
_FALLS_BACK = re.compile(r"^[^;]*\|\|(?!.*(exit(?! 0)|return|false|\$\?|=))|;\s*(exit 0|true)\b")
_PIPED = re.compile(r"^[^;]*(?<!\|)\|(?!\|)")
# GitLab sets pipefail itself, and GitHub does for a step that names bash.
_HAS_PIPEFAIL = re.compile(r"pipefail|PIPESTATUS|shell: *bash\s*$", re.MULTILINE)
_MAKE_RULE = re.compile(r"^([\w./ -]+):(?!=).*(?:\n(?:\t.*| *$))*", re.MULTILINE)


def text_in_force(source: SourceFile, others: Iterable[SourceFile]) -> str:
    """With spaces in place of comments, and of jobs and steps that cannot fail a build.

    `others` are the files that may extend one of its hidden jobs.
    """
    text = re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), source.text)
    roots = compose(source) if source.path.endswith((".yml", ".yaml")) else []
    everything = text + "".join(each.text for each in others if each is not source)
    idle = [*_switched_off(roots), *_hidden_jobs(roots, everything)]
    return _blanked(text, ((node.start_mark.index, node.end_mark.index) for node in idle))


def without_idle_targets(makefile: str, callers: str) -> str:
    """With spaces in place of the targets that no `make` in `callers` leads to."""
    rules = [it for it in _MAKE_RULE.finditer(makefile) if not it[1].startswith(".")]
    calls = re.findall(r"(?<![\w-])make(?![\w-])([^\n;&|]*)", callers)
    if not rules or re.search(r"[$%]", "".join(calls)) or re.search(r"(?m)^\S*:.*\$", makefile):
        return makefile  # A variable may stand for any target.
    wanted = set(re.findall(r"[\w./-]+", " ".join(calls)))
    if any(not re.search(r"(?<!\S)\w[\w./-]*(?![^\s\"',\]])", call) for call in calls):
        default = re.search(r"\.DEFAULT_GOAL\s*:?=\s*(\S+)", makefile)
        wanted.add(default[1] if default else rules[0][1].split()[0])
    while reached := [it for it in rules if not wanted.isdisjoint(it[1].split())]:
        rules = [it for it in rules if it not in reached]
        for each in reached:
            needs, _, recipe = each[0].partition("\n")
            again = re.findall(r"(?i)\bmake\b.*", recipe)
            wanted.update(re.findall(r"[\w./-]+", " ".join([needs, *again])))
    return _blanked(makefile, (it.span() for it in rules))


def can_fail_build(line: CommandLine, source: SourceFile, text: str) -> bool:
    """Whether a failure of this command fails the build. `text` is the file's text in force."""
    if not text[line.word.start : line.word.end].strip():
        return False
    before, after = text[: line.word.start], text[line.arguments[-1].end :]
    rest = after.partition("\n")[0]
    is_ignored_by_make = re.match(r"\t[@+]*-", before.rpartition("\n")[2] + line.word.text)
    has_pipefail = "gitlab" in source.path or _HAS_PIPEFAIL.search(text)
    # Each step of a YAML file starts a new shell.
    switches = re.findall(r"\bset ([+-])\w*e", re.split(r"\b(?:run|bash|script):", before)[-1])
    goes_on = switches[-1:] == ["+"] and "$?" not in after and "PIPESTATUS" not in after
    is_hidden = _FALLS_BACK.search(rest) or (_PIPED.search(rest) and not has_pipefail)
    return not (is_ignored_by_make or goes_on or is_hidden)


def _switched_off(roots: list[yaml.Node]) -> Iterator[yaml.Node]:
    pending, seen = list(roots), set()
    while pending:
        node = pending.pop()
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
            continue
        keys = entries(node)
        rules = keys["rules"].value if isinstance(keys.get("rules"), yaml.SequenceNode) else ()
        if _is_off(node) or (rules and all(map(_is_off, rules))):
            yield node
        else:
            # GitLab ignores a failure in `after_script`.
            yield from filter(None, [keys.pop("after_script", None)])
            pending += keys.values()


def _is_off(node: yaml.Node) -> bool:
    scalars = ((key, it.value) for key, it in entries(node).items() if isinstance(it.value, str))
    return any((key, value.lower()) in _SWITCHED_OFF for key, value in scalars)


def _hidden_jobs(roots: list[yaml.Node], everything: str) -> Iterator[yaml.Node]:
    """GitLab runs a job whose name starts with a dot only through one that takes after it."""
    for name, job in (pair for root in roots for pair in entries(root).items()):
        if name.startswith(".") and not re.search(rf"{re.escape(name)}: *&", everything):
            mentions = re.findall(rf"(?<![\w./-]){re.escape(name)}(?![\w./-])", everything)
            yield from [job] if len(mentions) == 1 else ()


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"[^\n]", " ", text[start:end])
    return "".join(characters)
