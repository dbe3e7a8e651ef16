"""Words the pull request. What comes from a repository goes in code spans, and so stays text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from keelway.graph.page import counted
from keelway.masking import mask
from keelway_policies.findings import Finding, Severity
from keelway_policies.fleet.checkout import BRANCH, digest
from keelway_policies.fleet.forges import Proposal
from keelway_policies.fleet.rollout.stages import Mark
from keelway_policies.fleet.rollout.upgrading import ProjectUpgrade, target_of

# GitHub takes 65,536 characters.
_LONGEST_BODY = 55_000
_LONGEST_EXCERPT = 4_000
_MOST_ITEMS = 40


class Verification(NamedTuple):
    passed: bool
    output: str


@dataclass(frozen=True)
class Evidence:
    upgrades: list[ProjectUpgrade]
    # The gate's findings, or why it gave no verdict.
    before: list[Finding] | str
    after: list[Finding] | str
    verification: Verification | None


def proposal_for(evidence: Evidence) -> Proposal:
    verification = evidence.verification
    has_failed = verification is not None and not verification.passed
    is_draft = has_failed or any(it.conflicts for it in evidence.upgrades)
    target = target_of(evidence.upgrades)
    title = f"Upgrade to {target}"[:200]
    body = _within_limit([*_to_do(evidence), *_changes(evidence), *_gate(evidence)])
    if verification:
        body += f"\n\n## Verification\n\nThe verify command {'failed' if has_failed else 'passed'}."
    # The command's output is left out of the mark: it has timings, which differ in every run.
    mark = Mark(digest(target), digest(title, body, str(is_draft)))
    if verification and has_failed:
        body += "\n\n" + _block(verification.output[-_LONGEST_EXCERPT:])
    footer = (
        "Made by `keelway fleet upgrade`. Close this request to skip this version. "
        f"Once you push to `{BRANCH}`, Keelway leaves the branch alone."
    )
    return Proposal(title, mask(f"{mark}\n\n{body}\n\n---\n\n{footer}"), is_draft)


def withdrawn(proposal: Proposal) -> Proposal:
    """With no mark, so that it is not taken for a request that the team declined."""
    return Proposal(proposal.title, "Closed by Keelway: nothing is left to upgrade.", False)


def _to_do(evidence: Evidence) -> Iterator[str]:
    yield "## Left to do"
    if not any(it.conflicts or it.manual_steps for it in evidence.upgrades):
        yield "The whole upgrade was applied."
    for upgrade in evidence.upgrades:
        if upgrade.manual_steps:
            yield _items(
                [f"[ ] {_code(it.place)}: {_code(it.text)}" for it in upgrade.manual_steps]
            )
        if upgrade.conflicts:
            folder = "" if upgrade.folder == "." else f" in {_code(upgrade.folder)}"
            yield (
                f"**{counted(len(upgrade.conflicts), 'conflict')}.** The files below keep your "
                f"text. Check out `{BRANCH}`, make the starter's change by hand where you want "
                f"it, run `keelway upgrade --continue`{folder}, then commit and push."
            )
            yield _items([f"[ ] {_code(it.place)}: {_code(it.text)}" for it in upgrade.conflicts])
    for upgrade in evidence.upgrades:
        for conflict in upgrade.conflicts:
            if conflict.excerpt:
                yield f"{_code(conflict.path)}\n\n{_block(conflict.excerpt[:_LONGEST_EXCERPT])}"


def _changes(evidence: Evidence) -> Iterator[str]:
    yield "## What changed, and why"
    for upgrade in evidence.upgrades:
        if len(evidence.upgrades) > 1:
            yield f"### {_code(upgrade.folder)}"
        if upgrade.starter and upgrade.old_revision != upgrade.new_revision:
            yield (
                f"The starter {_code(upgrade.starter)} moves from {_code(upgrade.old_revision)} "
                f"to {_code(upgrade.new_revision)}{':' if upgrade.reasons else '.'}"
            )
            yield _items([_code(reason) for reason in upgrade.reasons])
        yield "Changed here:" if upgrade.changes else "No file of this project changes."
        yield _items([f"{_code(it.place)}: {_code(it.text)}" for it in upgrade.changes])
        if upgrade.notes:
            yield "Worth knowing:"
            yield _items([f"{_code(it.place)}: {_code(it.text)}" for it in upgrade.notes])


def _gate(evidence: Evidence) -> Iterator[str]:
    before, after = evidence.before, evidence.after
    yield "## Policy gate"
    yield f"- Before: {_verdict(before)}\n- After: {_verdict(after)}"
    if not isinstance(after, str) and after:
        old = set() if isinstance(before, str) else {finding.identity for finding in before}
        yield "Findings after the upgrade:"
        yield _items(
            [
                f"{it.severity.label}{'' if it.identity in old else ', **new**'}: `{it.rule}` at "
                f"{_code(str(it.position))}: {_code(it.message)}"
                for it in sorted(after, key=lambda it: (-it.severity, it.identity in old))
            ]
        )


def _verdict(findings: list[Finding] | str) -> str:
    if isinstance(findings, str):
        return f"could not check: {_code(findings)}"
    counts = Counter(finding.severity for finding in findings)
    errors, warnings = counts[Severity.ERROR], counts[Severity.WARNING]
    tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"
    return f"{'**failed**' if errors else 'passed'} ({tally})"


def _items(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - _MOST_ITEMS} more"] if len(lines) > _MOST_ITEMS else []
    return "\n".join(f"- {line}" for line in (*lines[:_MOST_ITEMS], *rest))


def _within_limit(blocks: list[str]) -> str:
    """Leaves out whole blocks, longest first, since a cut one would spill out of its fence."""
    blocks = [block for block in blocks if block]
    excess = sum(len(block) + 2 for block in blocks) - _LONGEST_BODY
    if excess <= 0:
        return "\n\n".join(blocks)
    dropped = set()
    for index in sorted(range(len(blocks)), key=lambda index: -len(blocks[index])):
        if excess > 0:
            dropped.add(index)
            excess -= len(blocks[index]) + 2
    kept = [block for index, block in enumerate(blocks) if index not in dropped]
    return "\n\n".join([*kept, "Parts are left out for length. `keelway upgrade` shows them all."])


def _code(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in mask(text)[:400]).strip()
    ticks, gap = _ticks(line, 1), " " * ("`" in line)
    return f"{ticks}{gap}{line or '?'}{gap}{ticks}"


def _block(text: str) -> str:
    # Indented, because GitLab obeys lines that begin with a slash, such as /merge.
    lines = ["  " + re.sub(r"[\0-\x08\x0b-\x1f\x7f]", "", line) for line in text.splitlines()]
    return "\n".join([_ticks(text, 3) + "text", *lines, _ticks(text, 3)])


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
