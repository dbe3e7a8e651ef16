"""An upgrade that stopped at conflicts, as the record keeps it until it is continued or aborted."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from keelway.git import git, run_git
from keelway_policies.upgrade.errors import UpgradeError
from keelway_policies.upgrade.writing import remove
from keelway_starters.record import RECORD_FILE, Record, parse_record


@dataclass(frozen=True)
class Pending:
    conflicts: list[str]
    #: Every path that the upgrade wrote or removed.
    changed: list[str]
    #: What the record will say once the conflicts are resolved.
    revision: str | None
    platform_source: str
    files: dict[str, str]

    def kept_in(self, record: Record) -> Record:
        return replace(record, pending=asdict(self))

    def finished(self, record: Record) -> Record:
        moved = replace(record, revision=self.revision, platform_source=self.platform_source)
        return replace(moved, files=self.files, pending=None)


def pending_in(record: Record) -> Pending:
    written: dict[str, Any] = record.pending or {}
    kinds = {"conflicts": list, "changed": list, "platform_source": str, "files": dict}
    if not all(isinstance(written.get(key), kind) for key, kind in kinds.items()):
        raise UpgradeError(f"{RECORD_FILE}: `pending` is damaged. Restore the file from git.")
    paths = ([str(path) for path in written[key]] for key in ("conflicts", "changed"))
    conflicts, changed = paths
    return Pending(
        conflicts, changed, written.get("revision"), written["platform_source"], written["files"]
    )


def abort(root: Path, record: Record) -> list[str]:
    """Puts back the last commit's version of each file that the upgrade changed, and no other."""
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
    git("reset", "--quiet", "--", *paths, cwd=root, env=literal)
    for path in set(pending.changed) - set(tracked):
        if os.path.isfile(root / path):
            remove(root, root / path)
    git("restore", "--", *tracked, cwd=root, env=literal)
    return paths
