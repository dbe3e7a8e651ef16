import posixpath
import re
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.requirements import table
from keelway_policies.model.variables import assignments
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_BUILT_IN = ("logging", "logging.handlers", "keelway.logging", "kedro.logging")
_PLAIN = re.compile(r"ext://(sys\.std(out|err)$|socket\.SOCK_)")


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
    prefixes = [*policy.logging_modules]
    names = "KEDRO_LOGGING_MODULE_ALLOWLIST", "KEELWAY_LOGGING_MODULE_ALLOWLIST"
    for each in assignments(project, *names):
        prefixes += each.value.split(",")
    for file in project.config_files:
        if not posixpath.basename(file.path).startswith("logging"):
            continue
        for section, name, key, value in _settings(file.document.data):
            position = file.locate(section, name, key)
            module = value.removeprefix("ext://").replace(".SysLogHandler.", ".").rpartition(".")[0]
            is_named = key == "class" or (value.startswith("ext://") and not _PLAIN.match(value))
            is_listed = any(f"{module}.".startswith(f"{prefix}.") for prefix in prefixes)
            if key == "()":
                message = f"'{name}' has the key '()', which calls whatever it names."
                yield Finding(position, message, "Use 'class' instead.", str(name))
            elif is_named and module not in _BUILT_IN and not is_listed:
                yield Finding(
                    position,
                    f"'{name}' names {value}, whose module is not on the allowlist.",
                    "Use a class from logging, or ask the platform team to approve the module.",
                    subject=module,
                )


def _settings(config: object) -> Iterator[tuple[str, str, str, str]]:
    for section in ("handlers", "formatters", "filters"):
        for name, entry in table(config, section).items():
            yield from ((section, name, key, str(value)) for key, value in table(entry).items())
