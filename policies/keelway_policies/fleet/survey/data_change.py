"""What a team's change would do to the data that other teams read."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keelway.errors import did_you_mean, listed
from keelway.git import GitError, git
from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.survey.contracts import breach
from keelway_policies.fleet.survey.facts import Project, Use
from keelway_policies.fleet.survey.lineage import End, Lineage
from keelway_policies.fleet.survey.locations import Place
from keelway_policies.model.repository.tracking import repository_root

REMOVED, MOVED, FORMAT, CONTRACT, UNCLEAR = "removed", "moved", "format", "contract", "cannot tell"
OVERWRITTEN = "overwritten"


class Change(NamedTuple):
    """To a dataset that the repository writes today, or would start to write."""

    kind: str
    text: str
    writer: End
    #: Those of other teams that it harms.
    readers: list[End]


def replaced_member(members: list[Member], path: Path, name: str | None) -> tuple[Member, Path]:
    """The repository that `path` is a checkout of, and the checkout's top folder."""
    if name:
        found = [it for it in members if it.name.casefold() == name.casefold()]
        hint = did_you_mean(name, [it.name for it in members])
        refusal = f"The fleet has no repository '{name}'.{hint}"
    else:
        found = _likely(members, path)
        refusal = (
            f"Cannot tell which repository of the fleet {path} is a checkout of. "
            "Name it with --repository."
        )
    if len(found) != 1:
        raise FleetError(refusal)
    member = found[0]
    is_whole = not member.folder or (member.folder / ".git").exists()
    top = (is_whole and repository_root(path)) or path
    if top == member.folder:
        raise FleetError(
            f"{path} is the very folder that the fleet lists, so there is nothing to compare it "
            "with. Make the change in a second checkout, such as one from `git worktree add`."
        )
    return member, top


def _likely(members: list[Member], path: Path) -> list[Member]:
    """By the folder itself, by where it was cloned from, or else by the folder's name."""
    homes, origin = [path], ""
    with suppress(GitError):
        homes.append(
            (path / git("rev-parse", "--git-common-dir", cwd=path).strip()).resolve().parent
        )
        origin = git("config", "remote.origin.url", cwd=path).strip()
        homes.append((path / origin.removeprefix("file://")).resolve())
    address = re.sub(r"(\.git)?/*$", "", origin).replace(":", "/").casefold()
    cloned = [it for it in members if not it.folder and address.endswith(f"/{it.name.casefold()}")]
    return (
        [it for it in members if it.folder in homes]
        or sorted(cloned, key=lambda it: len(it.name))[-1:]
        or [it for it in members if it.folder and it.folder.name == path.name]
        or [it for it in members if not origin and it.name.rpartition("/")[2] == path.name]
    )


def changes(before: list[Project], after: list[Project], fleet: Lineage) -> Iterator[Change]:
    """Each that could harm a reader, even where no reader is known."""
    today = [End(project, use) for project in before for use in project.uses if use.is_written]
    known = {use.place for _, use in today}
    at: dict[Place, list[Use]] = defaultdict(list)
    fresh: dict[tuple[str, str | None], list[Use]] = defaultdict(list)

    def others_at(place: Place) -> list[End]:
        """The other repositories that certainly write there."""
        writers = (it for it in fleet.writers(place) if it.project not in before)
        is_certain = place.is_exact and not place.is_guess
        return [it for it in writers if is_certain and it.use.place == place]

    for new in (End(project, use) for project in after for use in project.uses if use.is_written):
        at[new.use.place].append(new.use)
        if new.use.place not in known:
            fresh[new.use.dataset, new.use.tenant].append(new.use)
            if others := others_at(new.use.place):
                text = f"{others[0].project.name} writes there already"
                yield Change(OVERWRITTEN, text, new, _readers(new, fleet))
    for old in today:
        use, harmed = old.use, defaultdict[tuple[str, str], list[End]](list)
        if not at[use.place] and others_at(use.place):
            continue  # Another repository has taken it over.
        moved = fresh[use.dataset, use.tenant]
        staying = at[use.place]
        if staying and (left := _left_by(old, after)) is not None:
            staying, moved = [], left
        for reader in (None, *_readers(old, fleet)):
            still = staying or [it for it in moved if reader and _finds(reader.use, use, it)]
            if harm := _altered(use, still, reader) if still else _lost(use, moved, after):
                harmed[harm] += [reader] if reader else []
        yield from (Change(*harm, old, readers) for harm, readers in harmed.items())


def _left_by(old: End, after: list[Project]) -> list[Use] | None:
    """Where deployed environments now put the data. None if they all keep the old place.

    An environment such as `prod` decides alone. Without one, any but the base may be deployed.
    """
    project = next((it for it in after if it.folder == old.project.folder), None)
    if project is None:
        return None
    written = [it for it in project.uses if it.is_written and it.tenant == old.use.tenant]
    staying = {name for it in written if it.place == old.use.place for name in it.environments}
    before, base = old.use.environments, old.project.environments[0]
    production = {it for it in project.environments if re.match("(?i)pro?d", it)}
    if base in before:  # Until now, a new environment was the base.
        before |= production.difference(old.project.environments)
    left = (production or set(project.environments) - {base}) & (before - staying)
    if not left:
        return None
    return [it for it in written if it.dataset == old.use.dataset and it.environments & left]


def _readers(writer: End, fleet: Lineage) -> list[End]:
    """In other teams. An unused entry may be read by a pipeline that could not be worked out."""
    place = writer.use.place
    maybe = [it for it in fleet.unused(place) if not it.project.has_all_pipelines]
    return [it for it in (*fleet.readers(place), *maybe) if it.project.team != writer.project.team]


def _finds(reader: Use, old: Use, new: Use) -> bool:
    """Whether the reader finds the data at its new place, as one that reads the folder does."""
    if not reader.place.table:
        return new.place.lies_in(reader.place)
    # The same table is still another if the change names another server for it.
    has_left = new.place.is_exact and (old.place.is_exact or reader.place.is_exact)
    return reader.place.table == new.place.table and (reader.place == new.place or not has_left)


def _lost(old: Use, moved: list[Use], after: list[Project]) -> tuple[str, str]:
    if moved:
        return MOVED, f"it moves to {moved[0].location}"
    gaps = (gap for project in after for gap in project.gaps if gap.dataset in (old.dataset, None))
    if gap := next(gaps, None):
        return UNCLEAR, f"it may no longer be written there: {gap.cause}"
    return REMOVED, "it is no longer written"


def _altered(old: Use, still: list[Use], reader: End | None) -> tuple[str, str] | None:
    new = next((it for it in still if it.dataset == old.dataset), still[0])
    if new.format != old.format:
        return FORMAT, f"it was stored as {old.format}, and would be {new.format}"
    if new.place.server == "unknown" and (names := old.credentials - new.credentials):
        return UNCLEAR, f"it drops the credentials {listed(names)}, so its server may be another"
    found = breach(old.contract, new.contract)
    own = reader.use.contract if reader else None
    has_moved_on = (
        own and new.contract and old.contract and old.contract.name != own.name == new.contract.name
    )
    if found and not has_moved_on:
        return CONTRACT if found.is_certain else UNCLEAR, found.text
    return None
