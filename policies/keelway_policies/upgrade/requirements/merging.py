"""Takes the starter's requirements out of a merge by lines, since they are merged as data."""

from collections import Counter

from tomlkit.exceptions import TOMLKitError

from keelway_policies.editing.source import SourceFile
from keelway_policies.upgrade.requirements import text_lists, toml_lists
from keelway_policies.upgrade.requirements.entries import Entry
from keelway_policies.upgrade.requirements.lists import lists_in


def asks_the_same(path: str, one: bytes, other: bytes) -> bool:
    """Whether two versions of a file have the same requirements, in any order and wording."""
    first, second = (
        {each.keys: Counter(each.entries) for each in lists_in(path, side)} for side in (one, other)
    )
    return first == second


def without_requirements(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bytes]:
    """The starter's old and new file, changed so that their requirements do not differ."""
    if asks_the_same(path, base, theirs):
        return base, theirs
    merge = _in_toml if path.endswith(".toml") else _in_lines
    try:
        return merge(*(SourceFile(path, content) for content in (base, ours, theirs)))
    except TOMLKitError:
        # A file that is not TOML is merged like any other.
        return base, theirs


def differ_only_in_comments(path: str, base: bytes, theirs: bytes) -> bool:
    """Then a clash is not worth a conflict, and the team's lines stand."""
    before, after = (
        sorted(line for line in map(str.strip, SourceFile(path, side).lines) if line[:1] not in "#")
        for side in (base, theirs)
    )
    return text_lists.is_text_list(path) and before == after


def _in_toml(base: SourceFile, ours: SourceFile, theirs: SourceFile) -> tuple[bytes, bytes]:
    old, own, new = (
        {each.keys for each in lists_in(side.path, side.content)} for side in (base, ours, theirs)
    )
    before, mine, after = (side.text.replace("\r\n", "\n") for side in (base, ours, theirs))
    shared = sorted(old & own & new)
    before = toml_lists.with_lists_of(before, mine, shared, sorted(old & own - new))
    after = toml_lists.with_lists_of(after, mine, shared, sorted(own & new - old))
    after = toml_lists.with_lists_of(after, before, sorted(old & new - own), [])
    return before.encode(errors="surrogateescape"), after.encode(errors="surrogateescape")


def _in_lines(base: SourceFile, ours: SourceFile, theirs: SourceFile) -> tuple[bytes, bytes]:
    old, own, new = (text_lists.read(side).entries for side in (base, ours, theirs))
    shared = {each.key for each in old} & {each.key for each in new}
    kept = {each.key: ours.lines[each.line - 1] for each in own if each.key in shared}

    def level(source: SourceFile, entries: tuple[Entry, ...]) -> bytes:
        lines = {each.line: kept.get(each.key) for each in entries}
        # The comments above a new entry have gone into the team's file with it.
        for each in entries if source is theirs else ():
            for number, line in enumerate(each.heading, each.line - len(each.heading)):
                if each.key not in shared and line not in base.lines:
                    lines[number] = None
        return text_lists.with_lines(source, lines.get).encode(errors="surrogateescape")

    return level(base, old), level(theirs, new)
