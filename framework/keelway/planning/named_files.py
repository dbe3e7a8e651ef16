"""Files that code or parameters name. A native library, such as DuckDB, opens those unobserved."""

import fnmatch
import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator

from keelway.planning import fingerprints

# Between quotes, or after a placeholder, so that a path inside an SQL text is found too.
_QUOTED = r"""(?<=["'}])[\w~./*-][\w~./*= -]{0,250}(?=\\?["'])"""
# With the stars beside it, since two stars would make a pattern search every folder below.
_GAP = r"\*?(?:(?:\{[^{}\n]{0,80}\}|%[sd])\*?)+"
_HAS_ENDING = r"\.[A-Za-z]\w{0,9}$"
_MOST_FILES_IN_A_FOLDER = 1000


def pieces_of(text: str) -> list[str]:
    """What `paths_named` finds in the source of a string with this value."""
    return list(_pieces(f'"{text}"'))


def _pieces(text: str) -> set[str]:
    """A template such as `f"data/{day}.csv"` names every file that fits it."""
    filled = re.findall(_QUOTED, re.sub(_GAP, "*", text))
    patterns = {it.removeprefix("*/") for it in filled if re.search(_HAS_ENDING, it)}
    return {*re.findall(_QUOTED, text), *patterns}


def is_among(path: str, files: Collection[str]) -> bool:
    """Whether the path is one of these files, or a pattern that one of them fits."""
    return path in files or ("*" in path and bool(fnmatch.filter(files, path)))


def paths_named(text: str, folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each piece of the text that may be a path, with each place that it could mean."""
    pieces = _pieces(text)
    files = [piece for piece in pieces if re.search(_HAS_ENDING, piece) or "/" in piece.strip("/")]
    starts = list(dict.fromkeys(folders))
    # `Path("data") / "raw.parquet"` names its file in two pieces.
    if any("/" not in piece.strip("/") for piece in files):
        for _ in range(2):
            inner = (
                os.path.join(at, piece) for at in starts for piece in pieces if piece.strip("./")
            )
            starts = list(dict.fromkeys([*starts, *filter(os.path.isdir, inner)]))
    for piece in files:
        for start in starts:
            for form in {piece, piece.lstrip("/")}:
                yield piece, os.path.normpath(os.path.join(start, os.path.expanduser(form)))


def fingerprint_if_named(path: str, outputs: Collection[str], like: str | None) -> str | None:
    """None unless the path leads to data. A folder that the run saves into is not its input."""
    if os.path.isdir(path) and any(
        f"{it}/".startswith(f"{path}/") and it != path for it in outputs
    ):
        return None
    if not os.path.exists(path) and not (glob.has_magic(path) and re.search(_HAS_ENDING, path)):
        return None
    found = fingerprints.of_path(path, fingerprints.PLAIN_BYTES, like, _MOST_FILES_IN_A_FOLDER)
    return None if found == fingerprints.MISSING else found
