"""The parts of a source as pip takes it, such as `git+https://example.com/keelway.git@v1.2`."""

import re
from urllib.parse import urlsplit


def is_version(ref: str) -> bool:
    return re.fullmatch(r"v?\d{1,6}(\.\d+)*", ref) is not None


def numbers(text: str) -> tuple[int, ...]:
    """The version at the start of a tag or a range, in a form that compares. Empty if none."""
    found = re.match(r"(?:refs/tags/)?[v=~^>\s]*(\d{1,6}(?:\.\d+)*)(?![a-f\d]{5})", text)
    parts = [int(part) for part in found[1].split(".")] if found else []
    return (*parts, 0, 0, 0)[: max(3, len(parts))] if parts else ()


def place_of(source: str) -> str:
    """Without its ref and fragment."""
    url = urlsplit(source)
    return f"{url.scheme}://{url.netloc}{url.path.partition('@')[0]}"


def ref_of(source: str) -> str:
    return urlsplit(source).path.partition("@")[2] if source.startswith("git+") else ""


def with_ref(source: str, ref: str) -> str:
    fragment = urlsplit(source).fragment
    return f"{place_of(source)}@{ref}{'#' * bool(fragment)}{fragment}"


def followed_url(ours: str, old: str | None, new: str) -> str:
    """The team's source, once the starter's has gone from `old` to `new`.

    It stays if it is another repository, or a later version. While the starter's stands still,
    it only moves up from an earlier version.
    """
    if ours == old:
        return new
    own, wanted = numbers(ref_of(ours)), numbers(ref_of(new))
    is_same_place = place_of(ours) in (place_of(new), old and place_of(old))
    is_behind = () < own < wanted if old == new else not own > wanted > ()
    return new if is_same_place and is_behind else ours
