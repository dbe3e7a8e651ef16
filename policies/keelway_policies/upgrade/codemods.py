"""Makes the edits that findings carry, and lists what needs a person."""

from collections.abc import Callable, Iterable

from keelway_policies.editing.fixes import edited
from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.checking import check_project
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.repository.scripts import compose
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import all_rules, packaged_rules
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.plan import Item, Plan

# Each pass makes at least one of the edits that overlap, so only a fault could need more.
_MOST_PASSES = 50

Finder = Callable[[ProjectModel], Iterable[Finding]]


def run_codemods(plan: Plan, find: Finder) -> None:
    """Rewrites what it can, and lists the rest."""
    in_conflict = {conflict.path for conflict in plan.conflicts}
    for finding in rewrite(plan, find):
        if finding.position.path not in in_conflict:
            is_advice = finding.severity < Severity.ERROR
            item = Item(*finding.position, finding.text, is_blocking=not is_advice)
            (plan.notes if is_advice else plan.manual_steps).append(item)


def rewrite(plan: Plan, find: Finder, *, is_drift: bool = False) -> list[Finding]:
    """Makes the edits of what `find` finds, until it finds no more. Gives what is left."""
    refused: set[str] = set()
    for _ in range(_MOST_PASSES):
        project = plan.draft.model()
        findings = list(find(project))
        paths = {edit.path for finding in findings for edit in finding.edits} - refused
        allowed = set(filter(plan.may_rewrite, paths))
        chosen = (each for each in findings if all(edit.path in allowed for edit in each.edits))
        contents, fixed = edited(project.files, chosen)
        if not contents:
            break
        refused.update(path for path in contents if not _rewrite(plan.draft, path, contents[path]))
        for each in (each for each in fixed if each.position.path not in refused):
            plan.changes.append(
                Item(*each.position, f"rewritten. {each.message}", is_drift=is_drift)
            )
    return findings


def fix_company_rules(plan: Plan, policy: Policy) -> None:
    """Makes the fixes that `keelway check --fix` would, of the rules that plugins add."""
    rules, known = all_rules(), dict(plan.draft.problems)
    added = {name: rules[name] for name in rules.keys() - packaged_rules().keys()}

    def find(project: ProjectModel) -> Iterable[Finding]:
        result = check_project(project, policy, added | {"unused-waiver": rules["unused-waiver"]})
        return [each for each in (*result.findings, *result.baselined) if each.rule in added]

    if added:
        rewrite(plan, find)
        # What only a rule cannot read is the gate's to report.
        plan.draft.problems = known


def report_unread(plan: Plan) -> None:
    for path in plan.draft.model().python_paths:
        plan.draft.check_syntax(path)
    in_conflict = {conflict.path for conflict in plan.conflicts}
    for path, (position, cause) in sorted(plan.draft.problems.items()):
        if path not in in_conflict:
            plan.manual_steps.append(Item(*position, f"Upgrade it by hand, since {cause}."))


def _rewrite(draft: Draft, path: str, content: bytes) -> bool:
    """Not if the file could be parsed before and no longer can."""
    before, was_sound = draft.get(path), _is_sound(draft, path)
    draft.rewrite(path, content)
    if was_sound and not _is_sound(draft, path):
        draft.put(path, before)
        return False
    return True


def _is_sound(draft: Draft, path: str) -> bool:
    if path.endswith(".py"):
        return draft.python(path) is not None
    if path.endswith(".ipynb"):
        return draft.notebook(path) is not None
    if path.endswith(".toml"):
        return draft.toml(path) is not None
    file = draft.get(path)
    is_yaml = path.endswith((".yml", ".yaml", ".json"))
    return not is_yaml or (file is not None and bool(compose(SourceFile(path, file.content))))
