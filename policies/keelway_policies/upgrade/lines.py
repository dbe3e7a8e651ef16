"""The three-way merge of one text file, which git does."""

import re
import tempfile
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

from keelway.git import run_git
from keelway_policies.upgrade.errors import UpgradeError

MARKER = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(<{7} yours|>{7} starter)\r?$")
_CONFLICT = re.compile(rb"(?ms)^<{7} yours\n.*?^>{7} starter$")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_MOST_CONFLICTS = 127


class Merged(NamedTuple):
    content: bytes
    #: Where the first conflict starts, or 0 if there is none.
    line: int = 0
    excerpt: str = ""


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


def plain(content: bytes) -> bytes:
    """Without what Windows adds to text."""
    if is_binary(content):
        return content
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def merge_text(base: bytes, ours: bytes, theirs: bytes, *, markers: bool) -> Merged:
    """Without `markers`, the team's text stands where both changed it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("yours", ours), ("base", base), ("starter", theirs)):
            Path(folder, name).write_bytes(plain(content))
        marked, count = _merge_file(Path(folder))
        content = _merge_file(Path(folder), "--ours")[0] if count and not markers else marked
    if not count:
        return Merged(saved_like(ours, content))
    conflicts = list(_CONFLICT.finditer(marked))
    line = marked.count(b"\n", 0, conflicts[0].start()) + 1
    excerpt = b"\n".join(conflict[0] for conflict in conflicts).decode(errors="replace")
    return Merged(saved_like(ours, content), line, excerpt)


def saved_like(ours: bytes, content: bytes) -> bytes:
    """With the team's BOM and line ends. Each line of theirs keeps its own."""
    if ours == plain(ours) or is_binary(content):
        return content
    lines = _LINE.findall(ours.removeprefix(BOM_UTF8))
    known = {plain(line): line for line in lines}
    newline = b"\r\n" if 2 * ours.count(b"\r\n") > ours.count(b"\n") else b"\n"
    merged = (
        known.get(line) or line.replace(b"\n", newline) for line in _LINE.findall(plain(content))
    )
    return BOM_UTF8 * ours.startswith(BOM_UTF8) + b"".join(merged)


def _merge_file(folder: Path, *options: str) -> tuple[bytes, int]:
    command = ("-c", "merge.conflictStyle=merge", "merge-file", "--stdout", *options)
    result = run_git(*command, "yours", "base", "starter", cwd=folder)
    if not 0 <= result.returncode <= _MOST_CONFLICTS:
        raise UpgradeError(f"git could not merge: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout, result.returncode
