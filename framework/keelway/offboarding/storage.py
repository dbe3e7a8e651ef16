"""A tenant's data, less all that is not its own to lose."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import fsspec

from keelway.io import Location
from keelway.io.object_versions import ObjectVersion, delete_versions, object_versions, open_uploads
from keelway.offboarding.holdings import Holding, Left
from keelway.project import Project
from keelway.tenancy import Tenant
from keelway.tenancy.destinations import destination

_PROJECTS = "It is the project's code, config or state."
# By place, why it stays.
Protected = Mapping[Location, str]


class Storage:
    def __init__(
        self, tenant: Tenant, tenants: Collection[Tenant], project: Project, tenants_file: str
    ) -> None:
        self._tenant, self._project = tenant, project
        self._others_storage = {
            destination(prefix): other.name
            for other in tenants
            for prefix in (other.storage if other.name != tenant.name else ())
        }
        reasons = dict.fromkeys([*_project_paths(project), tenants_file], _PROJECTS)
        for each in tenants:
            reasons |= dict.fromkeys(
                each.storage if each.name != tenant.name else (), "It is another tenant's."
            )
            reasons |= dict.fromkeys(each.read_only, "It is read_only for a tenant.")
            reasons |= dict.fromkeys(each.own_config, "It is a tenant's config.")
        # As it is written too: the way to it may lead through a link that lies in the storage.
        self._protected = {
            place: why
            for text, why in reasons.items()
            for place in (destination(text), Location.parse(text))
        }

    def look(self) -> Iterator[Holding | Left]:
        prefixes = {destination(prefix): prefix for prefix in self._tenant.storage}
        for place, prefix in prefixes.items():
            if not prefixes.keys().isdisjoint(place.parents()) and not place.is_database:
                continue
            if why := self._why_untouched(place):
                yield Left(str(place), why)
                continue
            inside = {it: why for it, why in self._protected.items() if place.contains(it)}
            yield from (Left(str(it), why) for it, why in inside.items())
            try:
                if place.is_local:
                    yield from _in_folder(place, inside)
                elif place.protocol == "s3":
                    yield from _in_s3(place, inside, self._tenant.region)
                else:
                    yield from _in_other_store(place, prefix, inside)
            except Exception as error:  # Each storage library has exceptions of its own.
                yield Left(str(place), f"It cannot be listed: {error}", is_fault=True)

    def _why_untouched(self, place: Location) -> str | None:
        if place.is_database:
            return "It is a database. Drop the tenant's tables there yourself."
        if place.protocol in ("http", "https"):
            return "It is a web service. Remove the tenant's data there yourself."
        for other, name in self._others_storage.items():
            if place.contains(other) or other.contains(place):
                return f"It overlaps the storage of '{name}'."
        if place.contains(destination(str(self._project.path))):
            return "It holds the project."
        return next(filter(None, map(self._protected.get, [place, *place.parents()])), None)


def _project_paths(project: Project) -> Iterator[str]:
    source, conf = project.source_dir, os.fspath(project.settings.CONF_SOURCE)
    if source:
        yield str(
            source / project.package_name.partition(".")[0] if source == project.path else source
        )
    yield conf if "://" in conf else str(project.path / conf)
    yield from (str(project.path / name) for name in (project.state_dir, ".git", "pyproject.toml"))


def _is_own(root: Location, place: Location, protected: Protected) -> bool:
    return root.contains(place) and not any(it.contains(place) for it in protected)


def _in_folder(root: Location, protected: Protected) -> Iterator[Holding | Left]:
    """A link is removed, and never followed."""
    files, folders = [], []
    pending = [root] if os.path.lexists(str(root)) else []
    while pending:
        path = str(place := pending.pop())
        if place in protected:
            continue
        if os.path.islink(path):
            if any(place.contains(it) for it in protected):
                continue
            if not root.contains(target := place.resolved()):
                yield Left(str(target), "Only the link to it lies in the tenant's storage.")
            files.append(path)
        elif not os.path.isdir(path):
            files.append(path)
        elif "pyproject.toml" in (names := os.listdir(path)):
            yield Left(path, "It is a project.")
        else:
            folders.append(path)
            pending += map(place.child, names)
    if files or not all(map(os.listdir, folders)):
        yield Holding("files", str(root), len(files), partial(_erase_local, files, folders))


def _erase_local(files: list[str], folders: list[str]) -> None:
    refusals = []
    for path in files:
        try:
            os.unlink(path)
        except OSError as error:
            refusals.append(error)
    for folder in reversed(folders):
        with suppress(OSError):  # It holds what is to stay.
            os.rmdir(folder)
    if refusals:
        raise refusals[0]


def _in_s3(root: Location, protected: Protected, region: str | None) -> Iterator[Holding]:
    """With the machine's credentials: a tenant's role may not see or remove old versions."""
    options = {"client_kwargs": {"region_name": region}} if region else {}
    s3 = fsspec.filesystem("s3", skip_instance_cache=True, **options)
    bucket, prefix = root.parts[0], "/".join(root.parts[1:])

    def own(found: Iterator[ObjectVersion]) -> list[ObjectVersion]:
        # To S3 a key is plain text, in which `..` leads nowhere.
        places = ((it, (bucket, *filter(None, it.key.split("/")))) for it in found)
        return [it for it, parts in places if _is_own(root, Location("s3", parts), protected)]

    if versions := own(object_versions(s3, bucket, prefix)):
        remove = partial(delete_versions, s3, bucket, versions)
        yield Holding("objects and their versions", str(root), len(versions), remove)
    if uploads := own(open_uploads(s3, bucket, prefix)):
        yield Holding("open uploads", str(root), len(uploads), partial(_abort, s3, bucket, uploads))


def _abort(s3: Any, bucket: str, uploads: list[ObjectVersion]) -> None:
    for upload in uploads:
        with suppress(FileNotFoundError):
            s3.call_s3("abort_multipart_upload", Bucket=bucket, Key=upload.key, UploadId=upload.id)


def _in_other_store(root: Location, url: str, protected: Protected) -> Iterator[Holding | Left]:
    filesystem, path = fsspec.url_to_fs(url, skip_instance_cache=True)
    path = path.rstrip("/")
    files = []
    for file in filesystem.find(path):
        inner = filter(None, file.removeprefix(path).split("/"))
        is_inside = f"{file}/".startswith(f"{path}/")
        if is_inside and _is_own(root, Location(root.protocol, (*root.parts, *inner)), protected):
            files.append(file)
    if files:
        yield Holding("files", str(root), len(files), lambda: list(map(filesystem.rm_file, files)))
    yield Left(str(root), "If the store keeps old versions or deleted files, remove those there.")
