"""Lists the files under a local folder."""

import os
from pathlib import PurePath


def files_under(root: str, follow_links: bool, maxdepth: int | None) -> list[str]:
    """The files at any depth, in order. Hidden files and folders are left out."""
    found = []
    listed = [PurePath(os.path.realpath(root))]
    folders = [(root, 1)]
    while folders:
        folder, depth = folders.pop()
        for entry in _entries(folder):
            path = f"{folder}/{entry.name}"
            if not entry.is_dir():
                found.append(path)
            elif maxdepth is not None and depth >= maxdepth:
                continue
            elif not entry.is_symlink():
                folders.append((path, depth + 1))
            elif follow_links:
                # A link such as `latest` leads to files that are listed anyway, or in a circle.
                real = PurePath(os.path.realpath(path))
                if not any(real.is_relative_to(it) or it.is_relative_to(real) for it in listed):
                    listed.append(real)
                    folders.append((path, depth + 1))
    return sorted(found)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if entry.name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(shown, key=lambda entry: entry.name)
