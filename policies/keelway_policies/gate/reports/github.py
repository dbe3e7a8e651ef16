"""GitHub Actions workflow commands, which become annotations on a pull request."""

from pathlib import Path

from keelway_policies.findings import Severity
from keelway_policies.gate.reports.places import top_of
from keelway_policies.gate.reports.text import summary
from keelway_policies.gate.results import GateResult

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(result: GateResult, here: Path) -> str:
    lines = [
        f"::{_COMMANDS[finding.severity]} file={finding.position.path.translate(_IN_PROPERTY)},"
        f"line={finding.position.line},title={finding.rule.translate(_IN_PROPERTY)}"
        f"::{finding.text.translate(_IN_MESSAGE)}"
        for finding, _ in result.groups_from(top_of(result))
    ]
    return "\n".join([*lines, summary(result)])
