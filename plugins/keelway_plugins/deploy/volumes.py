"""Where a pod finds local data, and the refusal of what it would save on its own disk."""

import posixpath
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from keelway.errors import listed
from keelway.io.location import Location, protocol_and_rest
from keelway.io.paths import get_protocol_and_path
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.target import Target

# The base image's working folder.
_PROJECT_DIR = PurePosixPath("/app")


def in_pod(target: Target, location: str) -> str:
    """What lies in the project's folder here lies in the image's working folder there."""
    protocol, path = get_protocol_and_path(location)
    if protocol != "file":
        return location
    local, root = Path(path), target.project.path
    inside = local.relative_to(root) if local.is_relative_to(root) else local
    return posixpath.normpath(_PROJECT_DIR / inside)


def claims(target: Target) -> dict[str, str]:
    """By the folder in the pod. A volume in another tenant's storage is left to that tenant."""
    tenant, root = target.tenant, str(target.project.path)

    def is_anothers(folder: str) -> bool:
        place = Location.parse(folder, root).resolved()
        if not tenant or tenant.guard().may_read(place):
            return False
        return not tenant.others.isdisjoint([place, *place.parents()])

    return {
        in_pod(target, folder): claim
        for folder, claim in target.settings.volumes.items()
        if not is_anothers(folder)
    }


def refuse_saves_without_a_volume(target: Target) -> None:
    volumes, homeless = claims(target), {}
    for name, location in _saves(target):
        path = PurePosixPath(in_pod(target, location))
        if path.is_absolute() and not any(map(path.is_relative_to, volumes)):
            homeless[name] = path.parent
    if homeless:
        folder = posixpath.commonpath(list(homeless.values())).removeprefix(f"{_PROJECT_DIR}/")
        raise DeployError(
            f"{listed(homeless)} would be saved on the pod's own disk, which goes when it ends. "
            f"Use object storage, or mount a claim with --volume {folder}=CLAIM."
        )


def _saves(target: Target) -> Iterator[tuple[str, str]]:
    for name in sorted(target.pipeline.all_outputs()):
        entry = target.entry(name)
        if location := _path_in(entry) or _database_file(target, entry):
            yield name, location
    for name in sorted({name for node in target.pipeline.nodes for name in node.confirms}):
        entry = target.entry(name)
        if str(entry.get("type")).endswith("IncrementalDataset"):
            default = f"{entry.get('path')}/CHECKPOINT"
            yield f"the checkpoint of {name}", _path_in(entry.get("checkpoint")) or default


def _path_in(entry: Any) -> str | None:
    paths = map(entry.get, ("filepath", "path", "filename")) if isinstance(entry, dict) else ()
    return next((str(path) for path in paths if path), None)


def _database_file(target: Target, entry: dict[str, Any]) -> str | None:
    if "://" not in (url := str(target.credentials(entry).get("con"))):
        return None
    protocol, path = protocol_and_rest(url)
    return (path or ":memory:") if protocol == "file" else None
