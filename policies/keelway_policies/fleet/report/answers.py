"""The answers to questions about a fleet, as plain data: who uses what, and where data goes."""

import os
from collections.abc import Iterable

from keelway.errors import Position, did_you_mean
from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.report.documents import Document, document_of
from keelway_policies.fleet.survey.data_change import changes
from keelway_policies.fleet.survey.facts import Gap, Project
from keelway_policies.fleet.survey.lineage import Lineage
from keelway_policies.fleet.survey.locations import Place
from keelway_policies.fleet.survey.surveying import Survey
from keelway_policies.fleet.survey.tags import follow_tag
from keelway_policies.fleet.survey.usage.question import Question


def uses_document(survey: Survey, question: Question) -> Document:
    """Each project is in one of three lists, and a repository that was not read is in doubt."""
    uses: list[Document] = []
    cannot_tell: list[Document] = []
    others = []
    for project in survey.projects:
        certain = [it for it in project.mentions if it.is_certain]
        rows = [
            _at(project, it.position) | {"kind": it.kind, "detail": it.text}
            for it in certain or {it[:2]: it for it in project.mentions[::-1]}.values()
        ]
        if rows:
            (uses if certain else cannot_tell).extend(rows)
        else:
            others.append(project.name)
    for it in survey.repositories:
        if it.problem:
            who = {"project": it.member.name, "team": it.member.team}
            nowhere = dict.fromkeys(("path", "line", "kind"))
            cannot_tell.append(who | nowhere | {"detail": it.problem.text})
    return document_of(
        survey,
        query=question.text,
        kinds=list(question.kinds),
        uses=uses,
        cannot_tell=cannot_tell,
        does_not_use=others,
    )


def impact_document(survey: Survey, text: str, *, upstream: bool) -> Document:
    lineage = survey.lineage
    place = lineage.place_named(text, os.getcwd())
    writers = lineage.writers(place)
    if not (writers or lineage.readers(place) or lineage.unused(place)):
        name = place.name if "/" in text else text
        hint = did_you_mean(name, lineage.locations)
        raise _not_found(survey, f"No project in the fleet reads or writes {name}.{hint}")
    near, far = ("writes", "reads") if upstream else ("reads", "writes")
    followed = lineage.follow(place, upstream=upstream)
    reached = {name for it in followed for name in it.onward}
    places = [place, *(use.place for _, use in lineage.ends if use.location in reached)]
    steps = [
        {
            "distance": it.distance,
            **_who(it.project),
            "dataset": it.use.dataset,
            "tenant": it.use.tenant,
            near: it.use.location,
            far: it.onward,
            "joined_by": _joined_by(it.is_by_name),
        }
        for it in followed
    ]
    return document_of(
        survey,
        location=place.name,
        writers=[
            _who(it)
            | {"dataset": use.dataset, "joined_by": _joined_by(place.joins_by_name(use.place))}
            for it, use in writers
        ],
        **{"upstream" if upstream else "downstream": steps},
        **_gaps(survey.projects, _idle(lineage, places)),
    )


def tag_document(survey: Survey, text: str) -> Document:
    tag = text.strip().casefold()
    holders, stops = follow_tag(tag, survey.projects, survey.lineage)
    if not holders and not stops:
        hint = did_you_mean(tag, {it.tag for project in survey.projects for it in project.tags})
        raise _not_found(survey, f"No catalog entry in the fleet has the tag '{tag}'.{hint}")
    idle = _idle(survey.lineage, (use.place for it in holders for use in it.uses))
    dead_ends = [
        (it.project, Gap(it.dataset, f"node '{node}' has no output, so it may send it anywhere"))
        for it in holders
        for node in it.project.dead_ends.get(it.dataset, ())
    ]
    return document_of(
        survey,
        tag=tag,
        holders=[
            {
                **_who(it.project),
                "dataset": it.dataset,
                "locations": list(dict.fromkeys(use.location for use in it.uses)),
                "is_stored": bool(it.uses)
                or any(gap.dataset == it.dataset for gap in it.project.gaps),
                "from": it.source
                and {"project": it.source.project.name, "dataset": it.source.dataset},
                "joined_by": _joined_by(it.is_by_name),
            }
            for it in holders
        ],
        dropped=[
            _at(project, said.position)
            | {"dataset": said.dataset, "reason": said.reason, "is_reached": is_reached}
            for project, said, is_reached in stops
        ],
        **_gaps(survey.projects, [*idle, *dead_ends]),
    )


def checkout_document(survey: Survey, repository: str, after: list[Project]) -> Document:
    """What would happen if the projects `after` took the place of the repository's."""
    surveyed = next(it for it in survey.repositories if it.member.name == repository)
    found = list(changes(surveyed.projects, after, survey.lineage))
    breaks = [
        {
            "change": kind,
            **_at(project, use.position),
            "dataset": use.dataset,
            "location": use.location,
            "detail": text,
            "readers": [
                _who(it)
                | {
                    "dataset": at.dataset,
                    "joined_by": _joined_by(use.place.joins_by_name(at.place)),
                }
                for it, at in readers
            ],
        }
        for kind, text, (project, use), readers in found
        if readers
    ]
    own = f"{surveyed.member.folder or f'repo://{repository}'}/"
    # A repository that was not read may be a reader, of anything that lies outside this one.
    at_risk = [it.writer.use.location for it in found if not it.writer.use.location.startswith(own)]
    unverified = list(dict.fromkeys(at_risk)) if survey.problems else []
    idle = _idle(survey.lineage, (it.writer.use.place for it in found))
    return document_of(
        survey,
        passed=not breaks and not unverified,
        repository=repository,
        teams=sorted({it.project.team for change in found for it in change.readers}),
        breaks=breaks,
        unverified=unverified,
        **_gaps([*after, *(it for it in survey.projects if it.repository != repository)], idle),
    )


def _who(project: Project) -> Document:
    return {"project": project.name, "team": project.team}


def _at(project: Project, position: Position) -> Document:
    return _who(project) | {"path": project.path_of(position), "line": position.line}


def _joined_by(is_by_name: bool) -> str:
    return "table name" if is_by_name else "location"


def _idle(lineage: Lineage, places: Iterable[Place]) -> list[tuple[Project, Gap]]:
    """A notebook, a hook or a pipeline that could not be worked out may use these entries."""
    return [
        (project, Gap(use.dataset, f"it is at {use.location}, but no known node uses it"))
        for place in dict.fromkeys(places)
        for project, use in lineage.unused(place)
        # A query's `reads` puts an entry to use.
        if not any(it.place == use.place and (it.is_read or it.is_written) for it in project.uses)
    ]


def _gaps(projects: list[Project], further: list[tuple[Project, Gap]]) -> Document:
    every = dict.fromkeys([*((it, gap) for it in projects for gap in it.gaps), *further])
    return {
        "incomplete": list(dict.fromkeys(it.name for it, _ in every)),
        "not_followed": [_who(it) | gap._asdict() for it, gap in every],
    }


def _not_found(survey: Survey, message: str) -> FleetError:
    """With all that was not read, since it may be there."""
    lines = [f"{name} could not be read: {text}" for name, text in survey.problems]
    lines += [f"{it.name}: {gap}" for it in survey.projects for gap in it.gaps]
    return FleetError("\n  ".join([message + " This was not followed:" * bool(lines), *lines]))
