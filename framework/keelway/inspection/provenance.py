"""Which run made a dataset or a file, and from what."""

import json
import os
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from keelway.errors import KeelwayError, did_you_mean
from keelway.history.figures import measures_in
from keelway.history.records import Attempt, Step
from keelway.history.store import Store
from keelway.io import DataCatalog, Location
from keelway.io.traits import Traits, is_stored
from keelway.masking import mask
from keelway.pipeline.names import without_format
from keelway.planning import fingerprints
from keelway.planning.facts import Facts
from keelway.planning.places import unversioned_location


class Provenance(NamedTuple):
    """The latest recorded save to a place."""

    dataset: str
    location: str
    step: Step
    attempt: Attempt
    parameters: dict[str, Any]
    # The stored datasets that it was made from, also by way of data in memory.
    inputs: dict[str, dict[str, Any]]
    # None where that cannot be told.
    has_changed: bool | None


def provenance(subject: str, catalog: DataCatalog, store: Store) -> Provenance:
    """`subject` is a dataset's name, a path or a URL."""
    name = _entry_meant(subject, catalog)
    locations = [_present_location(name, catalog)] if name else list(_around(subject))
    if name and Traits(catalog[name]).has_partitions:
        # A node with `each` saves it key by key, and the latest of those saves stands for it.
        whole = store.latest_step_saving(mask(locations[0]))
        part = store.latest_step_saving(mask(locations[0]), inside=True)
        if part and not (whole and whole.attempt > part.attempt):
            files = json.loads(part.outputs or "{}").values()
            name, locations = None, [it for it in files if it.startswith(f"{mask(locations[0])}/")]
    for location in locations:
        step = store.latest_step_saving(mask(location))
        if step and (attempt := store.attempt(step.attempt)):
            saved = json.loads(step.outputs or "{}")
            dataset = next(it for it in saved if saved[it] == mask(location))
            then = Facts.from_json(step.facts or "{}").outputs.get(dataset)
            now = None
            if name:
                now = fingerprints.of_dataset(Traits(catalog[name]), 0, then)
            elif "://" not in location:
                is_version = "version" in measures_in(step)["saved"].get(dataset, {})
                file = os.path.basename(os.path.dirname(location))
                now = fingerprints.of_path(
                    f"{location}/{file}" if is_version else location, 0, then
                )
            is_known = {then, now}.isdisjoint({None, fingerprints.UNKNOWN})
            has_changed = not fingerprints.are_same(then, now) if is_known else None
            made_from = store.parameters_of(attempt), _inputs(step, store.steps_behind(attempt))
            return Provenance(dataset, mask(location), step, attempt, *made_from, has_changed)
    if not (name or "://" in subject or os.path.exists(subject)):
        raise KeelwayError(
            f"'{subject}' is no dataset and no file.{did_you_mean(subject, catalog)}"
        )
    raise KeelwayError(
        f"No recorded run saved {locations[0]}. If a run in another environment or of a tenant "
        "did, give its --env or --tenant."
    )


def _entry_meant(subject: str, catalog: DataCatalog) -> str | None:
    if subject in catalog.keys():  # noqa: SIM118 - `in` would ask the factories too.
        return subject
    if "://" not in subject and not os.path.exists(subject):
        return subject if subject in catalog and "/" not in subject else None
    place = Location.parse(subject if "://" in subject else os.path.abspath(subject)).resolved()
    for name in catalog:
        entry = catalog.config_resolver.entry(name) or {}
        path = entry.get("filepath") or entry.get("path")
        if path and Location.parse(str(path)).resolved() == place:
            return name
    return None


def _present_location(name: str, catalog: DataCatalog) -> str:
    """What a load would read."""
    if not is_stored(catalog[name]):
        raise KeelwayError(f"'{name}' is kept in memory, so no run has left it behind.")
    catalog.check_locations(name, write=False)
    dataset = Traits(catalog[name]).versioned
    location = unversioned_location(catalog, name)
    return f"{location}/{dataset.resolve_load_version()}" if dataset else location


def _around(subject: str) -> Iterator[str]:
    """A file may be one version of a dataset, or one partition."""
    path = subject.rstrip("/") if "://" in subject else os.path.abspath(subject)
    while path.partition("://")[2 * ("://" in path)].strip("/"):
        yield path
        if not (path := posixpath.dirname(path)) or path.endswith(":"):
            return


def _inputs(step: Step, steps: list[Step]) -> dict[str, dict[str, Any]]:
    makers = {
        without_format(name): it
        for it in steps
        if it.status == "finished" and it.key in ("", step.key)
        for name in Facts.from_json(it.facts or "{}").outputs
    }
    found: dict[str, dict[str, Any]] = {}
    pending, seen = [step], set[str]()
    while pending:
        loaded = measures_in(current := pending.pop())["loaded"]
        found |= loaded
        for name in Facts.from_json(current.facts or "{}").inputs.keys() - loaded.keys() - seen:
            seen.add(name)
            pending += filter(None, [makers.get(without_format(name))])
    return dict(sorted(found.items()))
