import re
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.images import base_image
from keelway_policies.model.repository.scripts import is_dockerfile
from keelway_policies.model.variables import assignments
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-telemetry",
    severity=Severity.WARNING,
    example="""
        # .telemetry
        consent: true
    """,
    fix="Set `KEDRO_DISABLE_TELEMETRY=1` in the image, or put `consent: false` in `.telemetry`.",
)
def no_telemetry(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Telemetry is off.

    Kedro reports its use to a third party unless told not to. Keelway sends nothing, so beyond a
    `.telemetry` file that agrees to it, this concerns only projects that still run on Kedro.
    """
    source = project.files.read(".telemetry") if project.files.exists(".telemetry") else None
    consent = re.search(r"(?im)^consent:\s*(\w+)", source.text) if source else None
    if source and consent and consent[1].lower() in ("true", "yes", "on"):
        message = "This file agrees to Kedro's telemetry."
        yield Finding(source.position(consent.start()), message, "Write `consent: false`.")
    kedro = next((each for each in project.requirements if each.name == "kedro"), None)
    # Keelway never loads the telemetry plugin, so only a project that Kedro runs can send any.
    if consent or kedro is None or not project.is_kedro:
        return
    opt_outs = {
        each.position.path
        for each in assignments(project, "KEDRO_DISABLE_TELEMETRY", "DO_NOT_TRACK")
    }
    message, fix = "Kedro's telemetry is left on", "Set KEDRO_DISABLE_TELEMETRY=1"
    images = [base_image(script) for script in project.scripts if is_dockerfile(script.path)]
    for image in filter(None, images):
        if image.position.path not in opt_outs and not policy.approves_image(image.name):
            yield Finding(image.position, f"{message} in this image.", f"{fix} with ENV.")
    if not images and not opt_outs:
        yield Finding(kedro.position, f"{message}.", f"{fix} where the project runs.")
