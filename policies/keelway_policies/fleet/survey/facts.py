"""What the fleet keeps of a project once its checkout is gone."""

import posixpath
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from keelway.errors import Position
from keelway_policies.findings import Finding, Severity
from keelway_policies.fleet.survey.contracts import Contract
from keelway_policies.fleet.survey.locations import Place
from keelway_policies.fleet.survey.usage.mention import Mention
from keelway_policies.policy import Policy, Waiver


@dataclass(frozen=True)
class Use:
    """A dataset at one of its places. A query has one for each table."""

    dataset: str
    # Its catalog entry: its own name, or a factory's pattern.
    key: str
    place: Place
    position: Position
    is_read: bool
    is_written: bool
    is_pickle: bool
    contract: Contract | None
    format: str
    # The tenant that it is this place for, if it depends on the tenant.
    tenant: str | None
    # The environments that have it at this place.
    environments: frozenset[str]
    # The names of the credentials that choose its server, where that is unknown.
    credentials: frozenset[str]

    @property
    def location(self) -> str:
        return self.place.name


class Gap(NamedTuple):
    """What lineage cannot follow in a project. It has no dataset if it concerns the whole."""

    dataset: str | None
    cause: str

    def __str__(self) -> str:
        return f"'{self.dataset}': {self.cause}" if self.dataset else self.cause


class TagStatement(NamedTuple):
    """An entry's word that its data has a tag, or no longer has it."""

    dataset: str
    tag: str
    holds: bool
    reason: str | None
    position: Position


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
    # For each dataset, the nodes that read it and have no output.
    dead_ends: dict[str, list[str]]
    has_all_pipelines: bool
    # Those that may be deployed.
    environments: list[str]
    gaps: list[Gap]
    tags: list[TagStatement]
    # Its answer to `fleet uses`, if that was asked.
    mentions: list[Mention]
    # When each of its own waivers, and each rule of its baseline, was first committed.
    since: dict[Waiver | str, date] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.repository if self.folder == "." else f"{self.repository}/{self.folder}"

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    @property
    def has_gaps(self) -> bool:
        return bool(self.gaps)

    def derived_from(self, start: Use) -> list[Use]:
        """What it writes that depends on the dataset, through any number of nodes."""
        return [use for use in self._reached(start, self.flow) if use.is_written]

    def sources_of(self, start: Use) -> list[Use]:
        """What it reads to make the dataset, through any number of nodes."""
        return [use for use in self._reached(start, self._inputs) if use.is_read]

    @cached_property
    def _inputs(self) -> dict[str, set[str]]:
        inputs: dict[str, set[str]] = {}
        for name, outputs in self.flow.items():
            for output in outputs:
                inputs.setdefault(output, set()).add(name)
        return inputs

    @cached_property
    def _uses_by_tenant(self) -> dict[str | None, list[Use]]:
        found: dict[str | None, list[Use]] = {None: []}
        for use in self.uses:
            found.setdefault(use.tenant, []).append(use)
        return found

    def _reached(self, start: Use, links: dict[str, set[str]]) -> list[Use]:
        """A run is for one tenant, so one tenant's data never leads straight to another's."""
        reached: set[str] = set()
        queue = [start.dataset]
        for name in queue:
            fresh = links.get(name, set()) - reached
            reached |= fresh
            queue += fresh
        groups = self._uses_by_tenant
        uses = groups[None] + groups[start.tenant] if start.tenant else self.uses
        return [use for use in uses if use.dataset in reached]

    def path_of(self, position: Position) -> str:
        """From the repository's root."""
        return posixpath.normpath(posixpath.join(self.folder, position.path))
