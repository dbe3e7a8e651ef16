"""Lists a folder's files without following a link in circles or out of the repository."""

import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from keelway_policies.errors import CheckError

MOST_ENTRIES = 200_000
_VISIBLE_HIDDEN = {".azure", ".azure-pipelines", ".ci", ".circleci", ".gitea", ".github", ".gitlab"}
_GENERATED = {"__pycache__", "node_modules", "site-packages", "mlruns", "mlartifacts"}


class Entry(NamedTuple):
    path: str
    problem: str = ""


def walk(root: Path, boundary: Path, skip: Callable[[str], bool]) -> Iterator[Entry]:
    """Each file under `root`, and each place that cannot be listed. `skip` prunes folders."""
    pending = [("", [os.path.realpath(root)])]
    seen = 0
    while pending:
        prefix, ancestors = pending.pop()
        try:
            children = list(os.scandir(os.path.join(root, prefix)))
        except OSError as error:
            yield Entry(prefix.rstrip("/") or ".", f"it cannot be listed ({error.strerror})")
            continue
        if (seen := seen + len(children)) > MOST_ENTRIES:
            raise CheckError(
                f"{root} holds more than {MOST_ENTRIES:,} files. Keep data under data/, "
                "or check one project's folder."
            )
        for child in children:
            path = prefix + child.name
            if not (os.path.isdir(child) if child.is_symlink() else child.is_dir()):
                yield Entry(path, "it is a loop of symbolic links" if _loops(child) else "")
            elif not skip(path):
                real = os.path.join(ancestors[-1], child.name)
                real = os.path.realpath(real) if child.is_symlink() else real
                if child.is_symlink() and any(Path(a).is_relative_to(real) for a in ancestors):
                    yield Entry(path, "it is a loop of symbolic links")
                elif child.is_symlink() and not Path(real).is_relative_to(boundary):
                    yield Entry(path, LEAVES_REPOSITORY)
                else:
                    pending.append((f"{path}/", [*ancestors, real]))


LEAVES_REPOSITORY = "it links to a place outside the repository"


def _loops(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_symlink() and not entry.stat()
    except OSError as error:
        return error.errno == errno.ELOOP


def is_not_source(folder: Path) -> bool:
    """A tool's folder, an installed environment or an unrendered template."""
    name = folder.name
    return (
        (name.startswith(".") and name not in _VISIBLE_HIDDEN)
        or name in _GENERATED
        or name.endswith(".egg-info")
        or "{{" in name
        or any(os.access(f"{folder}/{mark}", os.F_OK) for mark in ("pyvenv.cfg", "conda-meta"))
    )
