"""Puts generated files in place, or finds that those in place are out of date."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from keelway.errors import listed
from keelway.files import replacing
from keelway_plugins.deploy.errors import DeployError

_MARK = b"Written by `keelway deploy "


def write(files: Mapping[Path, str]) -> Iterator[str]:
    for path in filter(Path.is_file, files):
        if _MARK not in path.read_bytes():
            raise DeployError(
                f"{os.path.relpath(path)} was not written by this command, which would replace it. "
                "Move it, or give --output."
            )
    for path, text in files.items():
        # Airflow reads its folder all the time, and must never meet half a DAG.
        try:
            with replacing(path) as file:
                file.write(text.encode())
        except OSError as error:
            raise DeployError(f"{path} cannot be written: {error.strerror}.") from None
        yield f"Wrote {os.path.relpath(path)}"


def check(files: Mapping[Path, str]) -> Iterator[str]:
    stale = [
        os.path.relpath(path)
        for path, text in files.items()
        if not path.is_file() or path.read_bytes().splitlines() != text.encode().splitlines()
    ]
    if stale:
        raise DeployError(f"Out of date: {listed(stale)}. Run this command without --check.")
    yield "The files are up to date."
