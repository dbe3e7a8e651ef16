"""Takes the facts that the fleet needs from the gate's model of a project."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from keelway.pipeline.names import without_format
from keelway.plugins import install_source
from keelway.tenancy.tenant import Tenant
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.rollout.upgrading import starter_of
from keelway_policies.fleet.survey import cross_checks
from keelway_policies.fleet.survey.entries import Entries
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.usage.question import Question
from keelway_policies.gate.results import GateResult, ProjectResult
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.versions import exactly, overlap, versions_of

_FIRST_RELEASE_COMMIT = "79a4cdb"
_LATER_RELEASES = SpecifierSet(">0.1.0")
_own_source = cache(install_source)


def project_facts(
    member: Member,
    gate: GateResult,
    result: ProjectResult,
    tenants: Sequence[Tenant],
    question: Question | None,
) -> Project:
    model, policy = result.model, result.policy
    folder = Path(os.path.relpath(model.root, gate.folder)).as_posix()
    # Relative paths can be shared only inside one repository, or between folders on one disk.
    top = member.folder.as_posix() if member.folder else f"repo://{member.name}"
    catalogs = model.catalogs_but(policy.scratch_environments)
    entries = Entries(model, catalogs, f"{top}/{folder}", tenants)
    datasets = [it for catalog in catalogs for it in catalog.datasets.values()]
    flow: dict[str, set[str]] = defaultdict(set)
    dead_ends: dict[str, list[str]] = defaultdict(list)
    for node in model.pipelines.nodes:
        for name in node.inputs:
            flow[without_format(name)].update(map(without_format, node.outputs))
            if not node.outputs:
                dead_ends[without_format(name)].append(node.name)
    platform, is_supported = _platform(model, policy)
    return Project(
        repository=member.name,
        folder=folder,
        team=member.team,
        platform=platform,
        is_supported=is_supported,
        starter=starter_of(model.root),
        has_validators=any(it.validator for it in datasets if it.is_read or it.is_written),
        finds_pipelines=model.uses_find_pipelines,
        findings=result.findings,
        waived=result.waived,
        baselined=result.baselined,
        policy=policy,
        waivers=result.waivers,
        baseline_rules=sorted({rule for rule, *_ in result.baseline}),
        refuses_newer_policy=_is_on_first_release(model),
        severities={
            name: policy.severity(gate.rules[name], model.is_kedro) for name in cross_checks.RULES
        },
        uses=entries.uses,
        flow=dict(flow),
        dead_ends=dict(dead_ends),
        has_all_pipelines=model.pipelines.is_complete,
        environments=[it.name for it in catalogs],
        gaps=entries.gaps,
        tags=entries.tags,
        mentions=question.ask(model) if question else [],
    )


def _versions(model: ProjectModel, name: str) -> SpecifierSet:
    required = (versions_of(it) for it in model.requirements if it.name == name)
    created = model.metadata.get(f"{name}_init_version") or model.metadata.get("project_version")
    return next(filter(None, required), exactly(str(created)))


def _is_on_first_release(model: ProjectModel) -> bool:
    if model.is_kedro:
        return False
    sources = [it.url for it in model.requirements if it.name == "keelway" and it.url]
    if any(f"@{_FIRST_RELEASE_COMMIT}" in source for source in sources):
        return True
    # A commit says nothing of its version, but the one that runs here is known to be later.
    is_this_one = _own_source() in sources
    return not is_this_one and not overlap(_versions(model, "keelway"), _LATER_RELEASES)


def _platform(model: ProjectModel, policy: Policy) -> tuple[str, bool]:
    """Its platform and version, and whether that is a Keelway which the policy supports."""
    name = "kedro" if model.is_kedro else "keelway"
    versions = _versions(model, name)
    label = f"{name.title()} {str(versions).removeprefix('==') or 'of unknown version'}"
    is_known = bool(versions) and not model.is_kedro
    return label, is_known and overlap(versions, policy.keelway_versions)
