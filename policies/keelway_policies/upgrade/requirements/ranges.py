"""Raises a range of versions, in the style in which its team wrote it."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_FLOOR = re.compile(r"(===?|~=|>=|>|\^|~)([\w.!+-]*?)(\.\*)?")


def floor_of(versions: str) -> Version | None:
    """The lowest version that a range allows. None if it has no lower end."""
    try:
        ends = [
            [Version(end[2]) for clause in choice.split(",") if (end := _FLOOR.fullmatch(clause))]
            for choice in re.split(r"\|+", versions)
        ]
    except InvalidVersion:
        return None
    return min(map(max, ends)) if all(ends) else None


def followed(ours: str, old: str | None, new: str) -> str | None:
    """The team's range, once the starter's has gone from `old` to `new`.

    None if the team has ruled out the version that the starter now needs.
    """
    if ours == old:
        return new
    least, own = floor_of(new), floor_of(ours)
    if least is None or (own is not None and own >= least):
        return ours
    if "|" in ours:
        floors = filter(None, map(floor_of, ours.split("|")))
        return ours if any(floor >= least for floor in floors) else None
    clauses = [clause for clause in ours.split(",") if clause]
    limits = [clause for clause in clauses if not _FLOOR.fullmatch(clause)]
    if inherited := [limit for limit in limits if limit in (old or "").split(",")]:
        fresh = [clause for clause in new.split(",") if not _FLOOR.fullmatch(clause)]
        limits = [limit for limit in limits if limit not in inherited] + fresh
    if not all(allows(limit, least) for limit in limits):
        return None
    raised = [_raised(end, least) for clause in clauses if (end := _FLOOR.fullmatch(clause))]
    return ",".join(dict.fromkeys([*(raised or [f">={least}"]), *limits]))


def allows(versions: str, version: Version) -> bool:
    """True too for a range that only Poetry can read."""
    try:
        return SpecifierSet(versions).contains(version, prereleases=True)
    except InvalidSpecifier:
        return True


def _raised(end: re.Match[str], least: Version) -> str:
    operator, is_series = end[1], bool(end[3])
    if is_series and allows(end[0], least):
        return f">={least},{end[0]}"
    if operator == "~=" and len(least.release) == 1:
        return f"~={least}.0"
    return f"{'>=' if operator == '>' else operator}{least}"
