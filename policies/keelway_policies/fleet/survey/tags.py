"""Follows a tag, such as `pii`, from the entries that have it to wherever their data can go."""

from collections import defaultdict, deque
from typing import NamedTuple

from keelway_policies.fleet.survey.facts import Project, TagStatement, Use
from keelway_policies.fleet.survey.lineage import Lineage


class Holder(NamedTuple):
    """A dataset that the tagged data reaches."""

    project: Project
    dataset: str
    uses: list[Use]
    #: The dataset that it gets the data from. None if its own entry has the tag.
    source: "Holder | None"
    is_by_name: bool = False


class Stop(NamedTuple):
    """An entry that states that it no longer holds the tag."""

    project: Project
    statement: TagStatement
    is_reached: bool


def follow_tag(
    tag: str, projects: list[Project], lineage: Lineage
) -> tuple[list[Holder], list[Stop]]:
    uses: dict[tuple[Project, str], list[Use]] = defaultdict(list)
    for project, use in lineage.ends:
        uses[project, use.dataset].append(use)
    said = [(project, it) for project in projects for it in project.tags if it.tag == tag]
    tagged = dict.fromkeys((project, it.dataset) for project, it in said if it.holds)
    drops = {(project, it.dataset): it for project, it in said if not it.holds}

    holders = {key: Holder(*key, uses[key], None) for key in tagged}
    queue, stopped = deque(holders.values()), set()
    while queue:
        holder = queue.popleft()
        project = holder.project
        onward = [(project, name, False) for name in sorted(project.flow.get(holder.dataset, ()))]
        for use in _stores(holder):
            readers = lineage.readers(use.place)
            onward += [(it, at.dataset, use.place.joins_by_name(at.place)) for it, at in readers]
        for project, name, is_by_name in onward:
            if (key := (project, name)) in holders:
                continue
            if key in drops:
                stopped.add(key)
            else:
                holders[key] = Holder(project, name, uses[key], holder, is_by_name)
                queue.append(holders[key])
    stops = [Stop(key[0], it, key in stopped) for key, it in drops.items() if key not in tagged]
    return list(holders.values()), stops


def _stores(holder: Holder) -> list[Use]:
    """A folder that is only read passes nothing on, since the data may be in one file of it."""
    return [use for use in holder.uses if use.is_written or holder.source is None]
