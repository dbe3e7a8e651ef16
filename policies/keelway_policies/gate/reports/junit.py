"""JUnit XML: a test case for each rule, which fails if the rule found an error."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.reports.places import top_of
from keelway_policies.gate.results import GateResult


def render(result: GateResult, here: Path) -> str:
    top = top_of(result)
    findings = [group.finding for group in result.groups_from(top)]
    excused = result.excused_from(top)
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="keelway check", errors="0")
    for name, rule in result.rules.items():
        if not any(project.policy.severity(rule) for project in result.projects):
            continue
        case = SubElement(suite, "testcase", classname="keelway", name=name)
        errors = [f for f in findings if f.rule == name and f.severity is Severity.ERROR]
        if errors:
            SubElement(case, "failure", message=errors[0].text, type=name).text = _lines(errors)
        if others := [f for f in findings if f.rule == name and f.severity < Severity.ERROR]:
            SubElement(case, "system-out").text = _lines(others)
        if own := [each for each in excused if each.finding.rule == name]:
            case = SubElement(suite, "testcase", classname="keelway", name=f"{name} (excused)")
            lines = _lines([replace(each.finding, fix=each.justification) for each in own])
            SubElement(
                case, "skipped", message=f"{len(own)} waived or in the baseline"
            ).text = lines
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    indent(suites)
    return tostring(suites, encoding="utf-8", xml_declaration=True).decode()  # type: ignore[no-any-return]


def _lines(findings: list[Finding]) -> str:
    lines = (f"{f.position}: {f.severity.label}: {f.text}" for f in findings)
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)
