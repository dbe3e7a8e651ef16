"""An upgrade that stopped at conflicts, as the record keeps it until it is continued or aborted."""

import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from keelway.config.shape import first_fault
from keelway.git import git, run_git
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.upgrade.errors import UpgradeError
from keelway_policies.upgrade.writing import remove
from keelway_starters.record import RECORD_FILE, Record, file_hash, parse_record

_TEXTS = {"type": "array", "items": {"type": "string"}}
_SCHEMA: dict[str, Any] = {
    "properties": {
        **dict.fromkeys(("conflicts", "changed", "clashes", "locks", "migrations"), _TEXTS),
        "revision": {"type": ["string", "null"]},
        "platform_source": {"type": "string"},
        "files": {"type": "object"},
        "written": {"type": "object"},
    },
    "required": ["conflicts", "changed", "platform_source", "files"],
}


@dataclass(frozen=True)
class Pending:
    conflicts: list[str]
    #: Every path that the upgrade wrote or removed.
    changed: list[str]
    #: What the record will say once the conflicts are resolved.
    revision: str | None
    platform_source: str
    files: dict[str, str]
    migrations: list[str] = field(default_factory=list)
    #: The hash of each path in `changed` and `conflicts` as the upgrade left it.
    written: dict[str, str] = field(default_factory=dict)
    #: The conflicts in which both sides changed the same lines.
    clashes: list[str] = field(default_factory=list)
    locks: list[str] = field(default_factory=list)

    def is_untouched(self, root: Path, path: str) -> bool:
        """Whether a file is as the upgrade left it."""
        place = root / path
        return place.is_file() and file_hash(place.read_bytes()) == self.written.get(path)

    def kept_in(self, record: Record) -> Record:
        return replace(record, pending=asdict(self))

    def finished(self, record: Record) -> Record:
        moved = replace(record, revision=self.revision, platform_source=self.platform_source)
        return replace(moved, files=self.files, migrations=self.migrations, pending=None)


def pending_in(record: Record) -> Pending:
    written: dict[str, Any] = record.pending or {}
    if first_fault(written, _SCHEMA):
        raise UpgradeError(f"{RECORD_FILE}: `pending` is damaged. Restore the file from git.")
    known = {key: written[key] for key in _SCHEMA["properties"] if key in written}
    return Pending(revision=known.pop("revision", None), **known)


def abort(root: Path, record: Record) -> tuple[list[str], Path | None]:
    """Puts back the last commit's version of each file that the upgrade changed, and no other.

    Gives those files, and the folder with copies of the ones that were edited since, if any were.
    """
    committed = run_git("show", f"HEAD:./{RECORD_FILE}", cwd=root)
    if committed.returncode or parse_record(committed.stdout).pending:
        raise UpgradeError(
            f"The pending upgrade of {root} is in a commit, so there is nothing to abort here. "
            "Take that commit back with `git revert`, or close its pull request."
        )
    pending = pending_in(record)
    paths = sorted({*pending.changed, *pending.conflicts, RECORD_FILE})
    literal = {"GIT_LITERAL_PATHSPECS": "1"}
    # Git refuses a path outside the repository here, before anything is removed.
    listing = git("ls-tree", "-z", "--name-only", "HEAD", "--", *paths, cwd=root, env=literal)
    tracked = sorted(set(listing.split("\0")) & set(paths))
    present = (path for path in paths if path != RECORD_FILE and (root / path).is_file())
    copies = _keep_copies(root, [path for path in present if not pending.is_untouched(root, path)])
    git("reset", "--quiet", "--", *paths, cwd=root, env=literal)
    for path in set(pending.changed) - set(tracked):
        if os.path.isfile(root / path):
            remove(root, root / path)
    git("restore", "--", *tracked, cwd=root, env=literal)
    return paths, copies


def _keep_copies(root: Path, paths: list[str]) -> Path | None:
    """In git's own folder, where they are neither committed nor in the way."""
    if not paths:
        return None
    own = git("rev-parse", "--absolute-git-dir", cwd=root).removesuffix("\n")
    folder = Path(tempfile.mkdtemp(prefix="keelway-aborted-", dir=own))
    for path in paths:
        copy = folder / os.path.relpath(root / path, repository_root(root))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(root / path, copy)
    return folder
