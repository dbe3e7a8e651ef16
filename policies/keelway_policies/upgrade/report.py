"""Words a plan for the terminal."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from keelway.masking import mask
from keelway_policies.findings import Finding
from keelway_policies.upgrade.new_findings import why_new
from keelway_policies.upgrade.plan import Item, Plan

_MOST_REASONS = 15
_MOST_OUTPUT_LINES = 15


def describe(plan: Plan, here: Path, *, is_made: bool) -> str:
    sections = {
        "Changed" if is_made else "Would change": (plan.changes, "green"),
        "Notes": (plan.notes, "cyan"),
        "Left for you": (plan.steps, "yellow"),
        "Conflicts": (plan.conflicts, "red"),
    }
    blocks = ["\n".join(_heading(plan))]
    for title, (items, colour) in sections.items():
        if items:
            lines = (_line(item, plan.root, here) for item in sorted(items, key=lambda i: i[:2]))
            blocks.append("\n".join([click.style(title, colour, bold=True), *lines]))
    return "\n\n".join(blocks)


def describe_new_errors(
    plans: list[Plan], before: list[Finding], errors: list[Finding], here: Path
) -> str:
    """The findings' paths count from `here`."""
    written = (plan.root / path for plan in plans for path in plan.draft.changes)
    changed = {os.path.relpath(path, here).replace(os.sep, "/") for path in written}
    has_adopted = any(plan.has_adopted for plan in plans)
    lines = [click.style("New errors of the gate", "red", bold=True)]
    for error in errors:
        why = why_new(error, before, changed, has_adopted=has_adopted)
        lines.append(_printable(f"  {error.position}: {error.rule} is new. {why}"))
    return "\n".join(lines)


def verdict(plans: list[Plan], *, is_made: bool, has_new_errors: bool = False) -> str:
    if not is_made:
        return "Nothing was written."
    if any(plan.conflicts for plan in plans):
        return (
            "Resolve the conflicts, then run `keelway upgrade --continue`. "
            "`keelway upgrade --abort` takes the upgrade back."
        )
    if not any(plan.has_changes for plan in plans) and any(plan.lacks for plan in plans):
        return "The project has drifted from its starter. Take the steps that are left for you."
    if any(plan.steps for plan in plans):
        return "Take the steps that are left for you, then commit."
    if has_new_errors:
        return "Upgraded, but the gate now fails. Mend its new errors, run the tests, and commit."
    if any(plan.has_changes for plan in plans):
        return "Upgraded. Install the requirements again, run the tests, and commit."
    return "Already up to date."


def _heading(plan: Plan) -> Iterator[str]:
    old, new = ((revision or "")[:12] for revision in (plan.old_revision, plan.new_revision))
    move = f" {old} ->" * bool(old and old != new) + f" {plan.tag or new}".rstrip()
    aim = f"{plan.starter}{move}" if plan.starter else f"Keelway {plan.keelway_version}"
    yield click.style(_printable(f"{plan.root.name}: {aim}"), bold=True)
    yield from (f"  {_printable(reason)}" for reason in plan.reasons[:_MOST_REASONS])
    if len(plan.reasons) > _MOST_REASONS:
        yield f"  and {len(plan.reasons) - _MOST_REASONS} more"


def _line(item: Item, root: Path, here: Path) -> str:
    place = item._replace(path=os.path.relpath(root / item.path, here)).place
    # A conflict's excerpt is in its file already.
    output = item.excerpt.splitlines()[-_MOST_OUTPUT_LINES:] if item.is_blocking else []
    return "\n".join(map(_printable, [f"  {place}: {item.text}", *(f"    {it}" for it in output)]))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in mask(text))
