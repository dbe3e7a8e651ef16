"""What a project lacks of its starter's files: those it must keep, and changes it never took."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from keelway_policies.upgrade.lines import plain
from keelway_policies.upgrade.plan import Item, Plan
from keelway_starters.record import file_hash
from keelway_starters.template import File


def check_kept_files(plan: Plan, files: Mapping[str, File], globs: Collection[str]) -> None:
    """One that is gone is put back. An edit is the team's, so it is only listed."""
    for path, file in sorted(files.items()):
        is_kept = any(fnmatchcase(path, glob) or path.startswith(f"{glob}/") for glob in globs)
        if not is_kept or not plan.may_rewrite(path):
            continue
        ours = plan.draft.get(path)
        if ours is None and not plan.draft.model().repository.ignores(path):
            plan.draft.put(path, file)
            text = "put back, since the starter says that teams must keep it"
            plan.changes.append(Item(path, 0, text, is_drift=True))
        elif ours and plain(ours.content) != plain(file.content):
            text = (
                "The starter says that teams must keep this file, and yours differs. "
                "Delete it, commit, and upgrade again to get the starter's."
            )
            plan.manual_steps.append(Item(path, 0, text, is_drift=True))


def still_not_taken(plan: Plan, hashes: Mapping[str, str]) -> dict[str, str]:
    """Of the files that were left as they were in a conflict, those that nobody has edited since.

    They are listed, and given with their hashes as they will be after this upgrade.
    """
    found = {}
    for path, recorded in sorted(hashes.items()):
        was, now = plan.draft.on_disk(path), plan.draft.get(path)
        if was and now and file_hash(was.content) == recorded:
            found[path] = file_hash(now.content)
            text = (
                "The starter's change was not taken, since its conflict here was left untouched. "
                "Make the change or, to keep your text, add a comment that says why."
            )
            plan.manual_steps.append(Item(path, 0, text, is_drift=True))
    return found
