import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from keelway.errors import Position
from keelway.git import GitError, git
from keelway_ci import is_ci_file
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.ci import GateCall, entry_files, files_in_force, gate_calls
from keelway_policies.model.variables import assignments
from keelway_policies.policy import Policy
from keelway_policies.policy.sources import is_remote
from keelway_policies.policy.terms import DEFAULT_SOURCE
from keelway_policies.rules.registry import all_rules, rule

_STARTER_RECORD = ".keelway-starter.yml"
_ADD = "Run `keelway ci add`, or call `keelway check` in a step that can fail the build."
_LEAVE_OUT = "Leave it out, so that the KEELWAY_POLICY of the CI system applies."


@rule(
    "gate-in-ci",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        - run: keelway check --deep
          continue-on-error: true
    """,
    fix=_ADD,
)
def gate_in_ci(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """The project's CI runs the gate under the platform's policy, and fails with it.

    The call may stand in a CI file, in a template, script or Makefile that one calls, or in a
    pre-commit hook that CI runs. It does not count with a policy file of the team's own, with a
    lighter profile, in a job that no change starts, or where its status is lost, as before `| tee`
    without `pipefail`. `keelway fleet check` reports every project that has no CI.
    `keelway check` does so only if the starter gave it some.
    """
    entries = entry_files(project)
    read = [source for source in entries if not _is_out_of_sight(source, project)]
    files = files_in_force(project, read)
    calls = [call for call in gate_calls(files) if not _checks_another(call, project)]
    if calls:
        faults = [list(_substitutes(call, files, project, policy)) for call in calls]
        yield from faults[0] if all(faults) else ()
    elif read != entries:
        yield Finding(
            Position(next(each for each in entries if each not in read).path, 1),
            "No CI system reads this file, since it does not lie at the top of the repository.",
            "Run `keelway ci add` there. It writes a job for each project.",
            severity=Severity.ERROR if policy.in_fleet else Severity.WARNING,
        )
    elif project.ci_files:
        first, *_ = *entries, *project.ci_files
        yield Finding(Position(first.path, 1), "No CI job fails when the gate does.", _ADD)
    elif gone := _deleted_file(project):
        yield gone
    elif policy.in_fleet:
        yield Finding(Position("pyproject.toml", 1), "The project has no CI to run the gate.", _ADD)


def _checks_another(call: GateCall, project: ProjectModel) -> bool:
    """Whether it names a folder of the repository that does not hold this project."""
    folder = Path(os.path.normpath(project.files.boundary / (call.folder or ".")))
    is_in_repository = folder.is_relative_to(project.files.boundary) and os.path.isdir(folder)
    return is_in_repository and not project.root.is_relative_to(folder)


def _is_out_of_sight(source: SourceFile, project: ProjectModel) -> bool:
    """GitLab and Azure can be told where to look. Workflows count only at the top."""
    is_inner = project.root != project.files.boundary and project.repository.tracks(source.path)
    return is_inner and source.path.startswith((".github/", ".gitea/"))


def _deleted_file(project: ProjectModel) -> Finding | None:
    if project.files.exists(_STARTER_RECORD) and (record := project.files.read(_STARTER_RECORD)):
        keys = re.finditer(r"""^[ \t]+["']?([^\s:"']+)["']?:""", record.text, re.MULTILINE)
        if gone := next((key for key in keys if is_ci_file(key[1])), None):
            message = f"The starter's {gone[1]} is gone, and no other CI file runs the gate."
            return Finding(record.position(gone.start()), message, _ADD)
    return None


def _substitutes(
    call: GateCall, files: dict[SourceFile, str], project: ProjectModel, policy: Policy
) -> Iterator[Finding]:
    """Where the call puts something else in the place of the platform's policy."""
    if policy.source == DEFAULT_SOURCE and not policy.in_fleet:
        return  # Nobody has said which policy is the platform's.
    if call.profile and _is_lighter(call.profile, policy):
        message = f"CI runs the gate under the profile {call.profile}, which asks for less."
        yield Finding(call.position, message, "Leave --profile out.", call.profile)
    paths = {source.path for source in files}
    settings = [it for it in assignments(project, "KEELWAY_POLICY") if it.position.path in paths]
    for given, position in [(call.policy, call.position)] if call.policy else settings:
        if given == "${{":
            # GitHub's expression goes on after a space. Only a text in it names a policy.
            line = next(it for it in files if it.path == position.path).lines[position.line - 1]
            if not (texts := re.findall(r"\|\| *'([^']+)'", line)):
                continue
            given = texts[-1]
        if re.search(r"\$[{( ]*((vars|secrets|env|inputs)\.)?KEELWAY_POLICY", given):
            continue
        inside = re.sub(r"^\$(\{\{.*\}\}|\{\w+\}|\(.*\)|\w+)/", "", given)
        candidates = (folder / inside for folder in (project.root, project.files.boundary))
        if not given:
            message = "CI empties KEELWAY_POLICY, so the gate runs without the platform's policy."
            yield Finding(position, message, _LEAVE_OUT, "KEELWAY_POLICY")
        elif own := next(filter(None, (_policy_file(path, project) for path in candidates)), None):
            if own.content != policy.content:
                message = f"CI runs the gate under {given}, which is not the platform's policy."
                yield Finding(position, message, _LEAVE_OUT, given)
        elif policy.in_fleet and _may_be_another(given, policy, is_option=bool(call.policy)):
            message = f"CI runs the gate under {given}, which may not be the platform's policy."
            yield Finding(position, message, _LEAVE_OUT, given, severity=Severity.WARNING)


def _is_lighter(profile: str, policy: Policy) -> bool:
    if profile not in policy.profiles:
        return False  # The gate refuses it, so CI fails.
    asked, usual = policy.profiles[profile], policy.profiles[policy.own_profile]
    rules = all_rules().values()
    return any(asked.severity(each, False) < usual.severity(each, False) for each in rules)


def _policy_file(path: Path, project: ProjectModel) -> SourceFile | None:
    """The repository's own file at this path, if there is one."""
    path = path / "policy.yml" if os.path.isdir(path) else path
    is_own = os.path.isfile(path) and path.resolve().is_relative_to(project.files.boundary)
    return project.files.read(os.path.relpath(path, project.root)) if is_own else None


def _may_be_another(given: str, policy: Policy, is_option: bool) -> bool:
    if given == "/etc/keelway/policy.yml":  # The base image's.
        return False
    address = policy.source if is_remote(policy.source) else None
    if address is None and policy.source != DEFAULT_SOURCE:
        folder = Path(policy.source) if os.path.isdir(policy.source) else Path(policy.source).parent
        with suppress(GitError):
            address = git("config", "remote.origin.url", cwd=folder).strip()
    # The starter's own CI file sets the variable, so with nothing to compare it is believed.
    return _repository(given) != _repository(address) if address else is_option


def _repository(address: str) -> str:
    """Its host and path, however it is reached and whatever revision or file is asked for."""
    place = re.sub(r"^([\w+]+://)?([^/@]*@)?", "", address)
    return re.split("[@#]", place)[0].replace(":", "/").rstrip("/").removesuffix(".git").lower()
