"""Compares ranges of versions."""

import re
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from keelway_policies.model import Requirement


def exactly(version: str) -> SpecifierSet:
    """Any version, if this is none."""
    try:
        return SpecifierSet(f"=={version}")
    except InvalidSpecifier:
        return SpecifierSet()


def versions_of(requirement: Requirement) -> SpecifierSet:
    """Its range, or the version in the git tag or wheel name that it points at."""
    match = re.search(r"(?:@v?|/\w+-)(\d+(?:\.\d+)+)(?:$|#|-py3)", requirement.url or "")
    return exactly(match[1]) if match else requirement.specifier


def overlap(one: SpecifierSet, other: SpecifierSet) -> bool:
    """Whether some version is in both. If so, one lies at or just above a bound of either."""
    candidates = [Version("0")]
    for specifier in (*one, *other):
        with suppress(InvalidVersion):
            bound = Version(specifier.version.removesuffix(".*"))
            *start, last = bound.release
            above = [(*bound.release, 0, 0, 1), (*start, last + 1)]
            candidates += [bound, *(Version(".".join(map(str, each))) for each in above)]
    return any((one & other).contains(each, prereleases=True) for each in candidates)
