"""What a team's change would do to the data that other teams read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keelway.errors import did_you_mean
from keelway.git import GitError, git
from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.survey.contracts import breach
from keelway_policies.fleet.survey.facts import Project, Use
from keelway_policies.fleet.survey.lineage import End, Lineage
from keelway_policies.model.repository.tracking import repository_root

REMOVED, MOVED, FORMAT, CONTRACT, UNCLEAR = "removed", "moved", "format", "contract", "cannot tell"


class Change(NamedTuple):
    """To a dataset that the repository writes today."""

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
    known = {use.place for project in before for use in project.uses if use.is_written}
    written = [use for project in after for use in project.uses if use.is_written]
    for project in before:
        for old in (use for use in project.uses if use.is_written):
            others = [it for it in fleet.writers(old.place) if it.project not in before]
            if old.place.is_exact and any(it.use.place == old.place for it in others):
                continue  # Another repository has taken it over.
            same = [it for it in written if it.place == old.place]
            moved = [
                it
                for it in written
                if (it.dataset, it.tenant) == (old.dataset, old.tenant) and it.place not in known
            ]
            # An entry may be read by a pipeline that could not be worked out.
            maybe = [it for it in fleet.unused(old.place) if not it.project.has_all_pipelines]
            readers = [
                it for it in (*fleet.readers(old.place), *maybe) if it.project.team != project.team
            ]
            harmed: dict[tuple[str, str], list[End]] = {}
            for reader in (None, *readers):
                still = same or [it for it in moved if reader and _holds(reader.use, it)]
                harm = _altered(old, still, reader) if still else _lost(old, moved, after)
                if harm:
                    harmed.setdefault(harm, []).extend([reader] if reader else [])
            yield from (Change(*harm, End(project, old), ends) for harm, ends in harmed.items())


def _holds(reader: Use, moved: Use) -> bool:
    """Whether the reader finds the data at its new place, as one that reads the folder does."""
    if reader.place.table:
        return reader.place.table == moved.place.table and (
            reader.place == moved.place or reader.place.joins_by_name(moved.place)
        )
    return moved.place.lies_in(reader.place)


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
    found = breach(old.contract, new.contract)
    own = reader.use.contract if reader else None
    has_moved_on = (
        own and new.contract and old.contract and old.contract.name != own.name == new.contract.name
    )
    if found and not has_moved_on:
        return CONTRACT if found.is_certain else UNCLEAR, found.text
    return None
