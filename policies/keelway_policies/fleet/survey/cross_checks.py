"""Findings that need more than one repository's catalog."""

from collections import defaultdict
from collections.abc import Iterator

from keelway.errors import listed
from keelway_policies.findings import Finding
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.lineage import End, Lineage
from keelway_policies.gate.checking import judged, waiver_for

ONE_WRITER = "one-writer-per-location"
NO_PICKLE = "no-pickle-across-teams"
VALIDATOR = "shared-data-has-validator"
RULES = (ONE_WRITER, NO_PICKLE, VALIDATOR)

# The writer at fault, the rule, the message and the fix.
Fault = tuple[End, str, str, str]


def add_cross_findings(lineage: Lineage) -> None:
    """Each goes to the project that writes the data, under that project's policy and waivers."""
    found: dict[Project, list[Finding]] = defaultdict(list)
    for (project, use), rule, message, fix in cross_faults(lineage):
        subject = use.dataset if rule == ONE_WRITER else use.key
        finding = Finding(use.position, message, fix, subject)
        finding = judged(finding, rule, project.severities[rule], project.policy)
        excused = (*project.baselined, *(it for it, _ in project.waived))
        if not finding.severity or any(it.identity == finding.identity for it in excused):
            continue
        if waiver := waiver_for(finding, project.waivers, project.policy):
            project.waived.append((finding, waiver))
        else:
            found[project].append(finding)
    for project, findings in found.items():
        # The gate may have said the same of shared storage, but it cannot name the readers.
        known = {it.identity for it in findings if it.rule != ONE_WRITER}
        project.findings[:] = [it for it in project.findings if it.identity not in known] + findings


def cross_faults(lineage: Lineage) -> list[Fault]:
    return [*_collisions(lineage), *_handovers(lineage)]


def _certain(end: End, others: list[End]) -> list[End]:
    """A guess is no ground for a finding, and two tables of one name may be on two servers."""
    own = end.use.place
    return [
        it
        for it in others
        if not (own.is_guess or it.use.place.is_guess or own.joins_by_name(it.use.place))
    ]


def _collisions(lineage: Lineage) -> Iterator[Fault]:
    for end in lineage.ends:
        writers = lineage.writers(end.use.place) if end.use.is_written else []
        writers = _certain(end, writers)
        if others := {it.project.name for it in writers if it.project is not end.project}:
            yield (
                end,
                ONE_WRITER,
                f"'{end.use.dataset}' is written to {end.use.location}, which is also written "
                f"by {listed(others)}. The last run wins.",
                "Give each project its own location.",
            )


def _handovers(lineage: Lineage) -> Iterator[Fault]:
    for writer, readers in lineage.handovers():
        use = writer.use
        outside = [it for it in _certain(writer, readers) if it.project.team != writer.project.team]
        if not outside:
            continue
        read_by = f"{use.location} is read in another team, by "
        read_by += listed({it.project.name for it in outside})
        if use.is_pickle or any(it.use.is_pickle for it in outside):
            message = f"'{use.dataset}' is a pickle, and {read_by}. Loading a pickle runs code."
            yield writer, NO_PICKLE, message, "Use a data format such as Parquet."
        elif not use.contract:
            message = f"'{use.dataset}' has no validator, and {read_by}."
            yield writer, VALIDATOR, message, "Add a 'validator' to its catalog entry."
