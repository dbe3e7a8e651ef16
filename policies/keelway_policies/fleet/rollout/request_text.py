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
from keelway_policies.upgrade.new_findings import new_errors, why_new
from keelway_policies.upgrade.programs import Result

# GitHub takes 65,536 characters.
_LONGEST_BODY = 50_000
_LONGEST_EXCERPT = 4_000
_MOST_ITEMS = 40


class Verdict(NamedTuple):
    """What the gate found, with paths from the repository's root."""

    findings: list[Finding]
    waived: int = 0
    baselined: int = 0
    #: Why it could not check, if so.
    problem: str = ""


@dataclass(frozen=True)
class Evidence:
    upgrades: list[ProjectUpgrade]
    before: Verdict
    after: Verdict
    verification: Result | None

    @property
    def new_errors(self) -> list[Finding]:
        return [] if self.before.problem else new_errors(self.before.findings, self.after.findings)

    @property
    def why_draft(self) -> str:
        """Why merging it untouched would break the project. Empty if nothing says that it would."""
        steps = [step for it in self.upgrades for step in it.manual_steps]
        causes = {
            "it has conflicts": any(it.conflicts for it in self.upgrades),
            "a step must be taken first": any(step.is_blocking for step in steps),
            "the gate has new errors": self.new_errors
            or (self.after.problem and not self.before.problem),
            "the verify command failed": self.verification and not self.verification.passed,
        }
        return next((cause for cause, holds in causes.items() if holds), "")


def title_for(upgrades: Sequence[ProjectUpgrade]) -> str:
    return f"Upgrade to {target_of(upgrades, by_tag=True)}"[:200]


def proposal_for(evidence: Evidence) -> Proposal:
    verification, is_draft = evidence.verification, bool(evidence.why_draft)
    title = title_for(evidence.upgrades)
    body = _within_limit([*_to_do(evidence), *_changes(evidence), *_gate(evidence)])
    steps = (step for it in evidence.upgrades for step in it.manual_steps)
    outputs = list(dict.fromkeys(step.excerpt for step in steps if step.excerpt))[:1]
    if verification:
        outcome = "passed" if verification.passed else "failed"
        body += f"\n\n## Verification\n\nThe verify command {outcome}."
        outputs += [] if verification.passed else [verification.output]
    # A program's output is left out of the mark: it has timings, which differ in every run.
    mark = Mark(digest(target_of(evidence.upgrades)), digest(title, body, str(is_draft)))
    if outputs:
        body += "\n\n## Output of what failed"
        body += "".join(f"\n\n{_block(output[-_LONGEST_EXCERPT:])}" for output in outputs)
    footer = (
        "Made by `keelway fleet upgrade`. Close this request to skip this version. "
        f"You can push to `{BRANCH}`: Keelway adds to your commits, and never rewrites them."
    )
    return Proposal(title, mask(f"{mark}\n\n{body}\n\n---\n\n{footer}"), is_draft)


def withdrawn(proposal: Proposal) -> Proposal:
    """With no mark, so that it is not taken for a request that the team declined."""
    return Proposal(proposal.title, "Closed by Keelway: nothing is left to upgrade.", False)


def _to_do(evidence: Evidence) -> Iterator[str]:
    yield "## Left to do"
    if cause := evidence.why_draft:
        yield f"This is a draft, since {cause}."
    elif not any(it.manual_steps for it in evidence.upgrades):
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
                f"to {_code(upgrade.tag or upgrade.new_revision)}{':' if upgrade.reasons else '.'}"
            )
            yield _items([_code(reason) for reason in upgrade.reasons])
        yield "Changed here:" if upgrade.changes else "No file of this project changes."
        yield _items([f"{_code(it.place)}: {_code(it.text)}" for it in upgrade.changes])
        if upgrade.notes:
            yield "Worth knowing:"
            yield _items([f"{_code(it.place)}: {_code(it.text)}" for it in upgrade.notes])


def _gate(evidence: Evidence) -> Iterator[str]:
    before, after, errors = evidence.before.findings, evidence.after.findings, evidence.new_errors
    yield "## Policy gate"
    yield f"- Before: {_verdict(evidence.before)}\n- After: {_verdict(evidence.after)}"
    old = {finding.identity for finding in before}
    changed = {change.path for it in evidence.upgrades for change in it.changes}
    has_adopted = any(it.has_adopted for it in evidence.upgrades)
    lines = []
    for it in sorted(after, key=lambda it: (-it.severity, it not in errors, it.identity in old)):
        is_new = it in errors or (it.severity < Severity.ERROR and it.identity not in old)
        why = f" {why_new(it, before, changed, has_adopted=has_adopted)}" if it in errors else ""
        lines.append(
            f"{it.severity.label}{', **new**' * is_new}: `{it.rule}` at "
            f"{_code(str(it.position))}: {_code(it.message)}{why}"
        )
    if lines:
        yield "Findings after the upgrade:"
        yield _items(lines)


def _verdict(verdict: Verdict) -> str:
    if verdict.problem:
        return f"could not check: {_code(verdict.problem)}"
    counts = Counter(finding.severity for finding in verdict.findings)
    errors, warnings = counts[Severity.ERROR], counts[Severity.WARNING]
    excused = {"waived": verdict.waived, "baselined": verdict.baselined}
    tally = [counted(errors, "error"), counted(warnings, "warning")]
    tally += [f"{count} {word}" for word, count in excused.items() if count]
    return f"{'**failed**' if errors else 'passed'} ({', '.join(tally)})"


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
