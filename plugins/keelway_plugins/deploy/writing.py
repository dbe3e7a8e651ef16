"""Puts generated files in place, or finds that those in place are out of date."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from keelway.errors import listed
from keelway.files import replacing
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.generated import GeneratedFile, generated_files, is_generated
from keelway_plugins.deploy.target import Target


def left_over(
    folder: Path,
    files: Collection[Path],
    target: Target,
    file_name: Callable[[Target, str | None], str],
    only_tenants: Collection[str],
) -> list[Path]:
    """What this deployment wrote before, and writes no more.

    `target` is any of its targets, and `file_name` names a tenant's DAG or Job.
    """

    def is_covered(file: GeneratedFile) -> bool:
        # A command that was given no tenants file says nothing of the tenants.
        if not (target.tenant and file.tenant):
            return not target.tenant and not file.tenant
        return not only_tenants or file.tenant in only_tenants

    found = [
        file
        for file in generated_files(folder)
        if file.path not in files and file.is_of_project(target.project.package_name)
        if is_covered(file)
    ]
    own = {it.path for it in found if it.path.name == file_name(target, it.tenant)}
    # The project's other deployments share the tenant's namespace.
    still_used = {it.tenant for it in found if not it.is_base and it.path not in own}
    return sorted(own | {it.path for it in found if it.is_base and it.tenant not in still_used})


def write(files: Mapping[Path, str], unwanted: Sequence[Path]) -> Iterator[str]:
    for path in filter(Path.is_file, files):
        if not is_generated(path):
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
    for path in unwanted:
        try:
            path.unlink()
        except OSError as error:
            raise DeployError(f"{path} cannot be removed: {error.strerror}.") from None
        with suppress(OSError):
            path.parent.rmdir()
        yield f"Removed {os.path.relpath(path)}"
    if any(path.suffix == ".yaml" for path in unwanted):
        yield "What the removed manifests made stays in the cluster until you delete it there."


def check(files: Mapping[Path, str], unwanted: Sequence[Path]) -> Iterator[str]:
    stale = [
        path
        for path, text in files.items()
        if not path.is_file() or path.read_bytes().splitlines() != text.encode().splitlines()
    ]
    faults = [
        f"{fault}: {listed(list(map(os.path.relpath, paths)))}. "
        for fault, paths in (("Out of date", stale), ("No longer wanted", unwanted))
        if paths
    ]
    if faults:
        raise DeployError(f"{''.join(faults)}Run this command without --check.")
    yield "The files are up to date."
