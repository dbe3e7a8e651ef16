"""Rewrites what the deprecation table can, and lists what needs a person."""

from collections.abc import Callable, Iterable

from keelway_policies.editing.fixes import edited
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.repository.scripts import compose
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.plan import Item, Plan

# Each pass makes at least one of the edits that overlap, so only a fault could need more.
_MOST_PASSES = 50


def run_codemods(plan: Plan, find: Callable[[ProjectModel], Iterable[Finding]]) -> None:
    refused: set[str] = set()
    for _ in range(_MOST_PASSES):
        project = plan.draft.model()
        findings = list(find(project))
        paths = {finding.position.path for finding in findings} - refused
        allowed = set(filter(plan.may_rewrite, paths))
        contents, fixed = edited(project.files, (f for f in findings if f.position.path in allowed))
        if not contents:
            break
        refused.update(path for path in contents if not _rewrite(plan.draft, path, contents[path]))
        made = (each for each in fixed if each.position.path not in refused)
        plan.changes += [Item(*each.position, f"rewritten. {each.message}") for each in made]
    in_conflict = {conflict.path for conflict in plan.conflicts}
    for path in plan.draft.model().python_paths:
        plan.draft.check_syntax(path)
    for finding in findings:
        if finding.position.path not in in_conflict:
            is_advice = finding.severity < Severity.ERROR
            (plan.notes if is_advice else plan.manual_steps).append(_item(finding))


def report_unread(plan: Plan) -> None:
    in_conflict = {conflict.path for conflict in plan.conflicts}
    for path, (position, cause) in sorted(plan.draft.problems.items()):
        if path not in in_conflict:
            plan.manual_steps.append(Item(*position, f"Upgrade it by hand, since {cause}."))


def _item(finding: Finding) -> Item:
    return Item(*finding.position, finding.text)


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
