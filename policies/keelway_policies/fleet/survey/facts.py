"""What the fleet keeps of a project once its checkout is gone."""

import posixpath
from dataclasses import dataclass, field
from datetime import date

from keelway.errors import Position
from keelway_policies.findings import Finding, Severity
from keelway_policies.policy import Policy, Waiver


@dataclass(frozen=True)
class Use:
    """A dataset that a project's nodes read or write."""

    dataset: str
    # Its catalog entry: its own name, or a factory's pattern.
    key: str
    location: str
    position: Position
    is_read: bool
    is_written: bool
    is_pickle: bool
    has_validator: bool


@dataclass(frozen=True, eq=False)
class Project:
    """Positions are relative to the project, which lies at `folder` in its repository."""

    repository: str
    folder: str
    team: str
    platform: str
    is_supported: bool
    starter: str | None
    has_validators: bool
    finds_pipelines: bool
    findings: list[Finding]
    waived: list[tuple[Finding, Waiver]]
    baselined: list[Finding]
    # With the project's own waivers and stricter settings.
    policy: Policy
    # Those that apply to it, in force or not.
    waivers: list[Waiver]
    # The rules that its baseline names.
    baseline_rules: list[str]
    # Whether its Keelway refuses a policy that names a key or a rule which it does not know.
    refuses_newer_policy: bool
    severities: dict[str, Severity]
    uses: list[Use]
    # For each dataset, the outputs of the nodes that read it.
    flow: dict[str, set[str]]
    # Whether a pipeline, or a stored dataset's location, is known only in a run.
    has_gaps: bool
    # When each of its own waivers, and each rule of its baseline, was first committed.
    since: dict[Waiver | str, date] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.repository if self.folder == "." else f"{self.repository}/{self.folder}"

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def derived_from(self, dataset: str) -> list[Use]:
        """What it writes that depends on the dataset, through any number of nodes."""
        reached: set[str] = set()
        queue = [dataset]
        for name in queue:
            fresh = self.flow.get(name, set()) - reached
            reached |= fresh
            queue += fresh
        return [use for use in self.uses if use.is_written and use.dataset in reached]

    def path_of(self, position: Position) -> str:
        """From the repository's root."""
        return posixpath.normpath(posixpath.join(self.folder, position.path))
