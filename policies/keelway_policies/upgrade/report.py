"""Words a plan for the terminal."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from keelway.masking import mask
from keelway_policies.upgrade.plan import Item, Plan

_MOST_REASONS = 15


def describe(plan: Plan, here: Path, *, is_made: bool) -> str:
    sections = {
        "Changed" if is_made else "Would change": (plan.changes, "green"),
        "Notes": (plan.notes, "cyan"),
        "Left for you": (plan.manual_steps, "yellow"),
        "Conflicts": (plan.conflicts, "red"),
    }
    blocks = ["\n".join(_heading(plan))]
    for title, (items, colour) in sections.items():
        if items:
            lines = (_line(item, plan.root, here) for item in sorted(items, key=lambda i: i[:2]))
            blocks.append("\n".join([click.style(title, colour, bold=True), *lines]))
    return "\n\n".join(blocks)


def verdict(plans: list[Plan], *, is_made: bool) -> str:
    if not is_made:
        return "Nothing was written."
    if any(plan.conflicts for plan in plans):
        return (
            "Resolve the conflicts, then run `keelway upgrade --continue`. "
            "`keelway upgrade --abort` takes the upgrade back."
        )
    if any(plan.manual_steps for plan in plans):
        return "Take the steps that are left for you, then commit."
    if any(plan.has_changes for plan in plans):
        return "Upgraded. Install the requirements again, run the tests, and commit."
    return "Already up to date."


def _heading(plan: Plan) -> Iterator[str]:
    old, new = ((revision or "")[:12] for revision in (plan.old_revision, plan.new_revision))
    move = f" {old} -> {new}" if old and old != new else f" {new}".rstrip()
    aim = f"{plan.starter}{move}" if plan.starter else f"Keelway {plan.keelway_version}"
    yield click.style(_printable(f"{plan.root.name}: {aim}"), bold=True)
    yield from (f"  {_printable(reason)}" for reason in plan.reasons[:_MOST_REASONS])
    if len(plan.reasons) > _MOST_REASONS:
        yield f"  and {len(plan.reasons) - _MOST_REASONS} more commits"


def _line(item: Item, root: Path, here: Path) -> str:
    place = item._replace(path=os.path.relpath(root / item.path, here)).place
    return _printable(f"  {place}: {item.text}")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in mask(text))
