"""What `keelway rules` prints, and the rules' page in the docs. All of it comes from the rules."""

from collections.abc import Collection
from textwrap import indent

from keelway_policies.policy import Policy
from keelway_policies.rules.registry import Rule

_INTRODUCTION = """\
# Rules

<!-- Written by `keelway rules --markdown`. To change it, change the rule. -->

What [`keelway check`](../owners/gate.md) looks for, and the severity under each packaged
[profile](../owners/policy.md). Only an error fails the gate. A severity in brackets applies
to a project
that still runs on Kedro. A rule may report a doubtful case at a lower severity than this.

| Rule | Holds when | minimal | standard | strict |
|---|---|---|---|---|"""


def listing(rules: Collection[Rule], policy: Policy) -> str:
    width = max(len(rule.name) for rule in rules)
    rows = [
        f"{rule.name:{width}}  {policy.severity(rule).label:7}  {rule.summary}"
        + " (locked)" * (rule.name in policy.locked)
        for rule in rules
    ]
    footer = f"Profile {policy.profile} of {policy.source}. `keelway rules NAME` explains one."
    return "\n".join([*rows, "", footer])


def explanation(rule: Rule) -> str:
    levels = ", ".join(f"{level} under {profile}" for profile, level in _levels(rule).items())
    example = rule.example and f"Reported:\n\n{indent(rule.example, '    ')}"
    parts = [
        f"{rule.name}: {rule.summary}",
        rule.reason,
        example,
        _fix(rule),
        f"Severity: {levels}.",
    ]
    return "\n\n".join(filter(None, parts))


def page(rules: Collection[Rule]) -> str:
    rows = (
        f"| [`{rule.name}`](#{rule.name}) | {rule.summary} | {' | '.join(_levels(rule).values())} |"
        for rule in rules
    )
    parts = ["\n".join([_INTRODUCTION, *rows])]
    for rule in rules:
        example = rule.example and f"```text\n{rule.example}\n```"
        parts += [f"## {rule.name}", rule.summary, rule.reason, example, _fix(rule)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _levels(rule: Rule) -> dict[str, str]:
    levels = {profile: severity.label for profile, severity in rule.severities.items()}
    if rule.kedro != rule.severities["standard"]:
        levels["standard"] += f" ({rule.kedro.label})"
    return levels


def _fix(rule: Rule) -> str:
    automatic = " `keelway check --fix` does this where it is safe." if rule.fixable else ""
    return f"Fix: {rule.fix}{automatic}" if rule.fix else automatic.strip()
