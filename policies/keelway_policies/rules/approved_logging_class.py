import posixpath
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.requirements import table
from keelway_policies.model.variables import assignments
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_BUILT_IN = ("logging", "logging.handlers", "kedro.logging")
_PLATFORM = ("keelway", "keelway_plugins")


@rule(
    "approved-logging-class",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        # conf/logging.yml
        formatters:
          json: {class: pythonjsonlogger.json.JsonFormatter}
    """,
    fix="Use a class from `logging`, or ask the platform team to add its module to the policy.",
)
def approved_logging_class(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A logging file names only classes on the allowlist.

    Such a file can call any code that it names, so a run refuses other classes, and the `()` key.
    Beside Python's and Keelway's own, the list has the policy's `logging_modules` and the modules
    that a committed file puts in `KEELWAY_LOGGING_MODULE_ALLOWLIST`.
    """
    prefixes = [*_PLATFORM, *policy.logging_modules]
    for each in assignments(project, "(?:KEDRO|KEELWAY)_LOGGING_MODULE_ALLOWLIST"):
        prefixes += each.value.split(",")
    for file in project.config_files:
        if not posixpath.basename(file.path).startswith("logging"):
            continue
        for section in ("handlers", "formatters", "filters"):
            for name, entry in table(file.document.data, section).items():
                if "()" in table(entry):
                    position = file.locate(section, name, "()")
                    message = f"'{name}' has the key '()', which calls whatever it names."
                    yield Finding(position, message, "Use 'class' instead.", str(name))
                module = str(table(entry).get("class", "logging.")).rpartition(".")[0]
                is_listed = any(f"{module}.".startswith(f"{prefix}.") for prefix in prefixes)
                if module and module not in _BUILT_IN and not is_listed:
                    yield Finding(
                        file.locate(section, name, "class"),
                        f"'{name}' takes its class from {module}, which is not on the allowlist.",
                        "Use a class from logging, or ask the platform team to approve the module.",
                        subject=module,
                    )
