from collections.abc import Iterator

from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_starters.record import RECORD_FILE


@rule(
    "pending-upgrade",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        # .keelway-starter.yml
        pending:
          conflicts: [Dockerfile]
    """,
    fix="Resolve the conflicts and run `keelway upgrade --continue`.",
)
def pending_upgrade(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No upgrade is left half done.

    Until its conflicts are resolved, the project has a part of the starter's change and may hold
    conflict markers.
    """
    source = project.files.read(RECORD_FILE) if project.files.exists(RECORD_FILE) else None
    document = project.files.yaml(RECORD_FILE) if source else None
    pending = document.data.get("pending") if document and isinstance(document.data, dict) else None
    if source and pending:
        paths = pending.get("conflicts") if isinstance(pending, dict) else None
        where = f" in {listed(paths)}" if isinstance(paths, list) else ""
        yield Finding(
            source.find("^pending:"),
            f"An upgrade stopped at conflicts{where}.",
            "Resolve them and run `keelway upgrade --continue`.",
            subject="pending",
        )
