"""Lists and removes the saved versions of datasets."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from keelway.config.ages import seconds_of_age
from keelway.errors import DatasetError
from keelway.inspection.descriptions import data_names
from keelway.io import AbstractVersionedDataset, DataCatalog, Location
from keelway.io.object_versions import delete_for_good
from keelway.io.traits import Traits
from keelway.io.versions import is_timestamp, timestamp_at
from keelway.pipeline import Pipeline

Versioned = AbstractVersionedDataset[Any, Any]
_KEPT_BY_S3 = (
    "The bucket has versioning, and keeps the data of what is hidden behind delete markers. To "
    "remove it, allow s3:ListBucketVersions and s3:DeleteObjectVersion, or add a lifecycle rule."
)
_MAY_BE_KEPT = "If the store has versioning or soft delete, it keeps the data of what is hidden."


def version_of_age(age: str) -> str:
    return timestamp_at(max(int(time.time()) - seconds_of_age(age), 0) * 1000)


def versioned_datasets(
    catalog: DataCatalog, pipelines: Mapping[str, Pipeline], names: Sequence[str]
) -> dict[str, Versioned]:
    """Those named, or else all that the catalog lists or a pipeline uses."""
    used = {name for pipeline in pipelines.values() for name in data_names(pipeline)}
    entry = catalog.config_resolver.entry
    every = [name for name in sorted({*catalog, *used}) if (entry(name) or {}).get("versioned")]
    found = {}
    for name in names or every:
        catalog.check_locations(name, write=False)
        if (dataset := Traits(catalog[name]).versioned) is None:
            raise DatasetError(f"'{name}' has no versions, as its entry has no 'versioned: true'.")
        found[name] = dataset
    return found


def saved_versions(dataset: Versioned) -> list[str]:
    """All that a load could take, starting with the one that it would."""
    return dataset.list_versions(full_path=False)


def prune(
    catalog: DataCatalog,
    pipelines: Mapping[str, Pipeline],
    names: Sequence[str],
    keep: int,
    before: str | None,
    *,
    dry_run: bool,
) -> Iterator[tuple[str, str, str | None]]:
    """Remove what is both beyond the `keep` newest and older than `before`, oldest first.

    With each dataset and version comes a sentence on what its store keeps of it, if anything.
    """
    datasets = versioned_datasets(catalog, pipelines, names)
    # A versioned input that no pipeline here writes belongs to someone else, unless it is named.
    written = {name for pipeline in pipelines.values() for name in pipeline.all_outputs()}
    datasets = {name: item for name, item in datasets.items() if names or name in written}
    for name in datasets:
        catalog.check_locations(name, write=True)
    named_places = _places_of_entries(catalog) if datasets else set()
    for name, dataset in datasets.items():
        # A version whose name is not a timestamp was named by a person, who wants it kept.
        stamped = list(filter(is_timestamp, saved_versions(dataset)))
        in_use = _linked_versions(dataset)
        folder = Location.parse(
            (Traits(dataset).locations() or [Traits(dataset).filepath])[0]
        ).resolved()
        for version in reversed(stamped[max(keep, 1) :]):
            is_kept = version in in_use or folder.child(version) in named_places
            if not is_kept and (before is None or version < before):
                yield name, version, None if dry_run else _remove(name, dataset, version)


def _places_of_entries(catalog: DataCatalog) -> set[Location]:
    """Each entry's path and the folders around it. An entry may name one version's file."""
    entries = (catalog.config_resolver.entry(name) or {} for name in catalog)
    paths = {str(it[key]) for it in entries for key in ("filepath", "path") if it.get(key)}
    places = [Location.parse(path).resolved() for path in paths]
    return {around for place in places for around in (place, *place.parents())}


def _linked_versions(dataset: Versioned) -> set[str]:
    """The versions that a link such as `golden` leads to, and those whose folder is a link."""
    linked = set()
    for version in saved_versions(dataset) if is_local(dataset) else ():
        path = Traits(dataset).version_path(version)
        if os.path.islink(path.parent):
            linked.add(version)
        if os.path.islink(path.parent) or os.path.islink(path):
            linked.add(os.path.basename(os.path.dirname(os.path.realpath(path))))
    return linked


def is_local(dataset: Versioned) -> bool:
    return Traits(dataset).locations() == [Traits(dataset).filepath]


def _remove(name: str, dataset: Versioned, version: str) -> str | None:
    """Only the dataset's own file goes. Its folder follows if nothing else is in it."""
    path = Traits(dataset).version_path(version)
    try:
        if not is_local(dataset):
            filesystem = Traits(dataset).filesystem
            if filesystem is None:
                raise DatasetError(f"'{name}' has no file system through which to remove {path}.")
            return _remove_remote(filesystem, str(path))
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    except OSError as error:
        raise DatasetError(f"Version {version} of '{name}' cannot be removed: {error}.") from None
    with suppress(OSError):
        os.rmdir(path.parent)
    return None


def _remove_remote(filesystem: Any, path: str) -> str | None:
    # One by one, since `rm` would read brackets and stars in a name as a pattern.
    files = filesystem.find(path)
    if hasattr(filesystem, "call_s3"):
        kept = [file for file in files if not delete_for_good(filesystem, file)]
        return _KEPT_BY_S3 if kept else None
    for file in files:
        filesystem.rm_file(file)
    return _MAY_BE_KEPT if {"gs", "abfs"} & {*filesystem.protocol} else None
