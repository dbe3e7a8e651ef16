"""Whether a project has a package at a version in some range."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Parsed
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from keelway.errors import Position
from keelway_policies.fleet.survey.usage.mention import Mention, doubt
from keelway_policies.model import ProjectModel, Requirement
from keelway_policies.model.repository.requirements import in_toml_lock
from keelway_policies.upgrade.requirements.locks import workspace_root
from keelway_policies.versions import overlap, versions_of, within

_NAMES_PACKAGES = re.compile(
    r"requirements|\.lock$|pylock|pyproject\.toml$|Pipfile|setup\.py$|environment\.ya?ml$"
)


def mentions(text: str, model: ProjectModel) -> Iterator[Mention]:
    try:
        wanted = Parsed(text)
    except InvalidRequirement:  # A Python name such as `_private`.
        return
    name, every = canonicalize_name(wanted.name), list(model.requirements)
    if root := workspace_root(model.files):
        every += in_toml_lock(model.files, f"{root}/uv.lock")
    locked = [it for it in every if it.name == name and not it.declared]
    declared = [it for it in every if it.name == name and it.declared]
    unread = [it for path, it in model.files.problems.items() if _NAMES_PACKAGES.search(path)]
    yield from (doubt(it.position, f"the file cannot be read: {it.cause}") for it in unread)

    # A pin says more than a range in another file, and a range more than a bare name.
    pins = [it for it in declared if re.search(r"==[^*,]+(,|$)", str(versions_of(it)))]
    for it in locked or pins or [it for it in declared if versions_of(it)] or declared:
        yield from _judged(it, wanted.specifier)
    for it in declared if locked else ():
        is_stale = not any(overlap(versions_of(it), versions_of(lock)) for lock in locked)
        if is_stale and overlap(versions_of(it), wanted.specifier):
            yield doubt(
                it.position, f"it asks for {_spelled(it)}, which its lock file does not fit"
            )
    if not declared and not unread and all(it.declared for it in every):
        cause = f"it has no lock file, and another package may bring {name}"
        yield doubt(Position("pyproject.toml", 1), cause)


def _judged(requirement: Requirement, wanted: SpecifierSet) -> Iterator[Mention]:
    versions, text = versions_of(requirement), _spelled(requirement)
    if within(versions, wanted):
        yield Mention(requirement.position, text if requirement.declared else f"{text}, locked")
    elif overlap(versions, wanted):
        yield doubt(requirement.position, f"it asks for {text}, and no lock file gives the version")


def _spelled(requirement: Requirement) -> str:
    return f"{requirement.name}{versions_of(requirement)}"
