"""Declares rules, and finds the packaged ones and those that companies add."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from textwrap import dedent
from typing import TYPE_CHECKING

from keelway.errors import did_you_mean
from keelway.plugins import permitted_entry_points
from keelway_policies import rules
from keelway_policies.errors import CheckError
from keelway_policies.findings import Finding, Severity

if TYPE_CHECKING:
    from keelway_policies.model import ProjectModel
    from keelway_policies.policy import Policy

__all__ = ["Rule", "all_rules", "rule"]

Check = Callable[["ProjectModel", "Policy"], Iterable[Finding]]


@dataclass(frozen=True)
class Rule:
    name: str
    check: Check
    summary: str
    reason: str
    example: str
    fix: str
    fixable: bool
    #: The severity under each packaged profile.
    severities: dict[str, Severity]
    #: The severity under `standard` in a project that is still on Kedro.
    kedro: Severity


def rule(
    name: str,
    *,
    severity: Severity,
    minimal: Severity = Severity.OFF,
    strict: Severity = Severity.ERROR,
    kedro: Severity | None = None,
    example: str = "",
    fix: str = "",
    fixable: bool = False,
) -> Callable[[Check], Rule]:
    """Make a rule of a function that takes `project` and `policy`, and yields findings.

    The first paragraph of its docstring is the rule's summary, and the rest is its reason.

    Args:
        name: What policies, waivers and reports call the rule.
        severity: Under the `standard` profile.
        minimal: Under the `minimal` profile.
        strict: Under the `strict` profile. It is never less than `severity`.
        kedro: Takes the place of `severity` in a project that has not adopted Keelway yet.
        example: Code or config that breaks the rule, for `keelway rules`.
        fix: How to mend that.
        fixable: Whether its findings carry edits for `--fix`.

    Example:
        @rule("no-excel", severity=Severity.WARNING)
        def no_excel(project, policy):
            for dataset in project.datasets:
                if dataset.type == "pandas.ExcelDataset":
                    yield Finding(dataset.position, f"'{dataset.name}' is a workbook.")
    """

    def declare(check: Check) -> Rule:
        summary, _, reason = (inspect.getdoc(check) or name).partition("\n\n")
        severities = {"minimal": minimal, "standard": severity, "strict": max(strict, severity)}
        shown = dedent(example).strip("\n").rstrip()
        summary, on_kedro = " ".join(summary.split()), severity if kedro is None else kedro
        return Rule(name, check, summary, reason, shown, fix, fixable, severities, on_kedro)

    return declare


def all_rules() -> dict[str, Rule]:
    found = dict(packaged_rules())
    for entry in permitted_entry_points("keelway.rules"):
        try:
            added = _rules_in(entry.load())
        except Exception as error:  # Loading a plugin runs its code.
            raise CheckError(f"Cannot load the rules of {entry.distribution}: {error}") from error
        if not added:
            raise CheckError(f"{entry.value} of {entry.distribution} holds no @rule function.")
        for each in added:
            if found.setdefault(each.name, each) is not each:
                raise CheckError(f"{entry.distribution} adds a second rule called '{each.name}'.")
    return dict(sorted(found.items()))


@cache
def packaged_rules() -> dict[str, Rule]:
    names = (f"{rules.__name__}.{module.name}" for module in pkgutil.iter_modules(rules.__path__))
    return {each.name: each for name in names for each in _rules_in(import_module(name))}


def no_such_rule(name: str, known: Iterable[str]) -> str:
    return f"There is no rule '{name}'.{did_you_mean(name, known) or ' See `keelway rules`.'}"


def _rules_in(loaded: object) -> list[Rule]:
    candidates = vars(loaded).values() if inspect.ismodule(loaded) else [loaded]
    return [each for each in candidates if isinstance(each, Rule)]
