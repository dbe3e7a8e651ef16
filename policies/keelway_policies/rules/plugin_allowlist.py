from collections.abc import Iterator

from keelway.plugins.entry_points import PLATFORM, entry_points, permitted_entry_points
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel, Requirement
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.versions import exactly, overlap, versions_of

_KEDRO_GROUPS = (
    "hooks", "cli_hooks", "project_commands", "global_commands", "init", "line_magic", "starters",
)  # fmt: skip
_OWN_GROUPS = (
    "approved_hooks", "commands", "contracts", "datasets", "hooks", "rules", "starters",
    "schemas", "tenant_roles", "validators",
)  # fmt: skip


@rule(
    "plugin-allowlist",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        # requirements.txt
        kedro-telemetry>=0.3.1
    """,
    fix="Remove the plugin, choose an approved version, or ask the platform team to approve it.",
)
def plugin_allowlist(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every plugin is approved, in an approved version.

    An installed plugin runs inside every pipeline, with its credentials. A plugin is a requirement
    named `kedro-*` or `keelway-*`, or one that the policy lists. `--deep` also finds those that
    only a dependency brought in, from their entry points and without importing them.
    """
    plugins = [each for each in project.requirements if policy.is_plugin(each.name)]
    declared = {each.name for each in plugins if each.declared}
    has_kedro = any(each.name in ("kedro", "kedro-datasets") for each in project.requirements)
    for each in [*plugins, *_only_installed(project, plugins)]:
        name, approved = each.name, policy.plugins.get(each.name)
        if name == project.distribution_name:
            continue
        if name == "kedro-telemetry" and each.declared:
            message = "The project asks for kedro-telemetry, which reports usage to a third party."
            yield Finding(each.position, message, "Remove the requirement.", name)
        elif name == "kedro-telemetry":
            is_installed = each.position.path == "pyproject.toml"
            if name not in declared:
                yield Finding(
                    each.position,
                    "kedro-telemetry comes in with Kedro. Keelway never loads it.",
                    subject=name,
                    severity=Severity.NOTE if has_kedro or is_installed else Severity.ERROR,
                )
        elif approved is None and (each.declared or name not in declared):
            how = "" if each.declared else ", which is installed with the project,"
            fix = "Remove it, or ask the platform team to approve it."
            yield Finding(each.position, f"The plugin {name}{how} is not approved.", fix, name)
        elif approved and not overlap(versions := versions_of(each), approved):
            message = f"The plugin {name}{versions} is outside the approved versions."
            yield Finding(each.position, message, f"Use {name}{approved}.", name)


def _only_installed(project: ProjectModel, named: list[Requirement]) -> list[Requirement]:
    groups = [f"kedro.{g}" for g in _KEDRO_GROUPS] + [f"keelway.{g}" for g in _OWN_GROUPS]
    entries = entry_points(*groups)
    if project.deep is None:
        # The rules of a blocked plugin did not run, and that must not look like a pass.
        blocked = {*entry_points("keelway.rules")} - {*permitted_entry_points("keelway.rules")}
        entries = [each for each in blocked if any(each.distribution == r.name for r in named)]
    versions = {entry.distribution: entry.version for entry in entries}
    pinned = {(each.name, each.specifier) for each in named}
    position = project.metadata_position("dependencies")
    return [
        Requirement(name, exactly(version), position, declared=False)
        for name, version in versions.items()
        if name not in (PLATFORM, "kedro") and (name, exactly(version)) not in pinned
    ]
