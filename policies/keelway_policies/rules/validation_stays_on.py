from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.requirements import table
from keelway_policies.model.variables import assignments
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "validation-stays-on",
    severity=Severity.ERROR,
    example="""
        # settings.py
        DATASET_VALIDATION = False
    """,
    fix="Remove the switch. To let one dataset through, give its validator `severity: warn`.",
)
def validation_stays_on(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No committed file switches validation off.

    The switch is for one run in an emergency. Committed, it silences every contract for good.
    """
    message = "This switches off the validation of every dataset."
    fix = "Remove it, and give the one failing validator `severity: warn`."
    setting = project.settings.values.get("DATASET_VALIDATION", True)
    if not setting and (source := project.files.read(f"{project.package_dir}/settings.py")):
        yield Finding(source.find(r"^[^#\n]*DATASET_VALIDATION"), message, fix)
    switches = "KEDRO_DATASET_VALIDATION", "KEELWAY_DATASET_VALIDATION"
    for value, position in assignments(project, *switches):
        if value.lower() in ("0", "false", "off", "no"):
            yield Finding(position, message, fix)
    for catalog in project.catalogs_but(policy.scratch_environments):
        for key, entry in catalog.environment.catalog.items():
            if table(entry, "validator").get("enabled") is False:
                position = catalog.environment.locate("catalog", key, "validator", "enabled")
                yield Finding(
                    position,
                    f"The validator of '{key}' is switched off.",
                    "Use `severity: warn`.",
                    key,
                )
