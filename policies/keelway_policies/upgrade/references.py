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
