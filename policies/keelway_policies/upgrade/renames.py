"""Pairs files that went with files that came, by how many lines they share."""

import posixpath
from collections import Counter
from collections.abc import Mapping

from keelway_policies.upgrade.lines import is_binary, plain

# Git's own threshold.
_LEAST_SHARED = 0.5


def find_renames(gone: Mapping[str, bytes], come: Mapping[str, bytes]) -> dict[str, str]:
    """The new path by the old one. The closest pairs are taken first, and each file once."""
    old, new = ({path: _lines(content) for path, content in side.items()} for side in (gone, come))
    ranked = sorted(
        (-score, posixpath.basename(source) != posixpath.basename(target), source, target)
        for source, before in old.items()
        for target, after in new.items()
        if (score := _shared(before, after)) >= _LEAST_SHARED
    )
    renames: dict[str, str] = {}
    for _, _, source, target in ranked:
        if source not in renames and target not in renames.values():
            renames[source] = target
    return renames


def _lines(content: bytes) -> Counter[bytes]:
    return Counter([content] if is_binary(content) else filter(None, plain(content).split(b"\n")))


def _shared(before: Counter[bytes], after: Counter[bytes]) -> float:
    return (before & after).total() / max(before.total(), after.total(), 1)
