"""The data that passes between projects, as drawings: for the whole fleet, and for each team."""

from collections import defaultdict

from keelway.graph.diagram import Diagram, Tone, Vertex, View
from keelway.graph.page import name_order
from keelway.masking import mask
from keelway_policies.fleet.survey.cross_checks import (
    NO_PICKLE,
    ONE_WRITER,
    VALIDATOR,
    cross_faults,
)
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.lineage import Lineage

_FAULTS: dict[str, tuple[str, Tone]] = {
    ONE_WRITER: ("two writers", "bad"),
    NO_PICKLE: ("pickle", "bad"),
    VALIDATOR: ("no validator", "warn"),
}


def lineage_views(lineage: Lineage) -> list[View]:
    """Data that only one project touches is left out. No views means that nothing is shared."""
    faults: dict[str, set[str]] = defaultdict(set)
    for end, rule, _, _ in cross_faults(lineage):
        faults[end.use.location].add(rule)
    links: list[tuple[Project, str, bool]] = []
    by_name: set[str] = set()
    for writer, readers in lineage.handovers():
        if any(writer.use.place.joins_by_name(it.use.place) for it in readers):
            by_name.add(writer.use.location)
        links.append((writer.project, writer.use.location, True))
        links += [(reader.project, writer.use.location, False) for reader in readers]
    for project, use in lineage.ends:
        if use.is_written and use.location in faults:
            links.append((project, use.location, True))
    if not links:
        return []

    steps = {project: _project_vertex(project) for project, _, _ in links}
    data = {
        location: _data_vertex(location, faults[location], location in by_name)
        for _, location, _ in links
    }
    edges = [
        (steps[project].key, data[place].key) if writes else (data[place].key, steps[project].key)
        for project, place, writes in dict.fromkeys(links)
    ]
    whole = Diagram([*steps.values(), *data.values()], edges)
    touched: dict[str, set[str]] = defaultdict(set)
    for project, location, _ in links:
        touched[project.team].add(data[location].key)
    teams = [
        View(f"team:{it}", it, whole.around(touched[it]), depth=1)
        for it in sorted(touched, key=name_order)
    ]
    return [View("*", "Whole fleet", whole), *teams]


def _project_vertex(project: Project) -> Vertex:
    facts = {"Team": project.team, "Platform": project.platform}
    name = project.name
    return Vertex(
        f"step:{name}", "step", name, name, project.team, link=f"project:{name}", facts=facts
    )


def _data_vertex(location: str, rules: set[str], is_by_name: bool) -> Vertex:
    location = mask(location)
    found = [fault for rule, fault in _FAULTS.items() if rule in rules]
    caption = ", ".join(text for text, _ in found)
    facts = {"Faults": caption} if caption else {}
    if is_by_name:
        facts["Joined"] = "By schema and table alone, since the server is unknown."
    return Vertex(
        f"data:{location}",
        "data",
        location,
        location.rpartition("/")[2],
        caption,
        tone=found[0][1] if found else "",
        facts=facts,
    )
