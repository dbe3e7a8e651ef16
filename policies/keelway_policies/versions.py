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
    """Whether some version is in both."""
    return any((one & other).contains(each, prereleases=True) for each in _samples(one, other))


def within(one: SpecifierSet, other: SpecifierSet) -> bool:
    """Whether every version in the first is in the second."""
    inside = one.filter(_samples(one, other), prereleases=True)
    return all(other.contains(each, prereleases=True) for each in inside)


def _samples(one: SpecifierSet, other: SpecifierSet) -> list[Version]:
    """Those at and just above each bound, where alone an answer can change."""
    candidates = [Version("0")]
    for specifier in (*one, *other):
        with suppress(InvalidVersion):
            bound = Version(specifier.version.removesuffix(".*"))
            *start, last = bound.release
            above = [(*bound.release, 0, 0, 1), (*start, last + 1)]
            candidates += [bound, *(Version(".".join(map(str, each))) for each in above)]
    return candidates
