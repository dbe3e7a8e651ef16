"""Whether a project has a package at a version in some range."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Parsed
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from keelway.errors import Position
from keelway_policies.fleet.survey.usage.mention import Mention, doubt
from keelway_policies.model import ProjectModel, Requirement
from keelway_policies.model.repository.notebooks import Cell
from keelway_policies.model.repository.requirements import in_toml_lock
from keelway_policies.upgrade.requirements.locks import workspace_root
from keelway_policies.versions import overlap, versions_of, within

_NAMES_PACKAGES = re.compile(
    r"requirements|\.lock$|pylock|pyproject\.toml$|Pipfile|setup\.py$|environment\.ya?ml$"
)
_OTHER_LIST = re.compile(r"(?i)(requirements|constraints).*\.(txt|in)$|setup\.cfg$")
_OF_TOOLS = re.compile(r"(?i)(?<![a-z])(dev|tests?|docs?|lint)(?![a-z])")
_FRAMEWORK = {"kedro", "kedro-datasets", "keelway"}
_LIMIT = r"(?:[=~<>]=|[<>]) ?\d[\w.*]*"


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

    has_lock = _has_whole_lock(every)
    # A pin says more than a range in another file, and a range more than a bare name.
    pins = [it for it in declared if re.search(r"==[^*,]+(,|$)", str(versions_of(it)))]
    exact = locked if has_lock and locked else pins
    for it in dict.fromkeys([*locked, *(exact or list(filter(versions_of, declared)) or declared)]):
        yield from _judged(it, wanted.specifier)
    for it in declared if exact else ():
        is_stale = not any(overlap(versions_of(it), versions_of(other)) for other in exact)
        if is_stale and overlap(versions_of(it), wanted.specifier):
            cause = f"it asks for {_spelled(it)}, which {exact[0].position.path} does not fit"
            yield doubt(it.position, cause)
    if not declared and not unread and not has_lock:
        cause = f"it has no full lock file, and another package may bring {name}"
        yield doubt(Position("pyproject.toml", 1), cause)
    for it in _elsewhere(name, model, {it.position.path for it in every}):
        if overlap(versions_of(it), wanted.specifier):
            yield doubt(it.position, f"it names {_spelled(it)} outside its requirements")


def _has_whole_lock(requirements: list[Requirement]) -> bool:
    """A lock of the tools alone, or one without the framework, says nothing of what runs."""
    locked = [it for it in requirements if not it.declared]
    missing = {it.name for it in requirements if not it.url} - {it.name for it in locked}
    return not missing & _FRAMEWORK and any(not _OF_TOOLS.search(it.position.path) for it in locked)


def _elsewhere(name: str, model: ProjectModel, read: set[str]) -> Iterator[Requirement]:
    """As in a Dockerfile's or a notebook's `pip install`, or in a list in another folder."""
    word = name.replace("-", "[-_.]")
    written = re.compile(rf"(?i)(?<![\w./-]){word}(?:\[[^]\n]*\])? ?({_LIMIT}(?:, ?{_LIMIT})*)")
    lists = (model.files.read(it) for it in model.paths if _OTHER_LIST.search(it))
    sources = [*model.scripts, *filter(None, lists)]
    texts = [(it.text, it.position) for it in sources if it.path not in read]
    for cell in (cell for notebook in model.notebooks for cell in notebook.cells):
        if "install" in cell.text:
            texts.append((cell.text, partial(_in_cell, cell)))
    for text, position in texts:
        for found in written.finditer(text):
            with suppress(InvalidSpecifier):
                yield Requirement(name, SpecifierSet(found[1]), position(found.start()))


def _in_cell(cell: Cell, offset: int) -> Position:
    return cell.position(cell.text.count("\n", 0, offset) + 1)


def _judged(requirement: Requirement, wanted: SpecifierSet) -> Iterator[Mention]:
    versions, text = versions_of(requirement), _spelled(requirement)
    if within(versions, wanted):
        yield Mention(requirement.position, text if requirement.declared else f"{text}, locked")
    elif overlap(versions, wanted):
        yield doubt(requirement.position, f"it asks for {text}, and no lock file gives the version")


def _spelled(requirement: Requirement) -> str:
    return f"{requirement.name}{versions_of(requirement)}"
