"""Takes a run back, by making the version before each of its outputs the newest again."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from typing import NamedTuple

from keelway.errors import DatasetError, SessionError
from keelway.history.recorder import Recorder
from keelway.history.records import RunRecord, Step
from keelway.history.store import Store
from keelway.inspection.pruning import Versioned, is_local, saved_versions
from keelway.io import DataCatalog
from keelway.io.traits import Traits, is_stored
from keelway.io.versions import generate_timestamp, is_timestamp
from keelway.masking import mask
from keelway.planning.places import unversioned_location


class Outcome(NamedTuple):
    """For one output: the version that readers get again, or why there is none."""

    dataset: str
    earlier: str | None = None
    obstacle: str | None = None
    is_done: bool = False


def plan_rollback(run: RunRecord, catalog: DataCatalog, store: Store) -> list[Outcome]:
    if run.status == "running":
        raise SessionError(f"Run {run.run_id} is still going. Wait for it, or stop it.")
    outputs: dict[str, set[str]] = {}
    for step in store.steps_of(run.run_id):
        for name, location in json.loads(step.outputs or "{}").items():
            outputs.setdefault(name, set()).add(location)
    # A node that failed or was killed may have saved some of its outputs.
    for name in store.datasets_saved_by(run):
        outputs.setdefault(name, set())
    later = store.recent_runs(since=run.started)
    return [_outcome(name, outputs[name], run, later, catalog) for name in sorted(outputs)]


def _outcome(
    name: str, locations: set[str], run: RunRecord, later: list[RunRecord], catalog: DataCatalog
) -> Outcome:
    if name not in catalog or not is_stored(catalog[name]):
        return Outcome(name, obstacle="the catalog no longer has it")
    if (dataset := Traits(catalog[name]).versioned) is None:
        return Outcome(name, obstacle="its entry has no 'versioned: true'")
    catalog.check_locations(name, write=True)
    folder = mask(unversioned_location(catalog, name))
    if any(it.rpartition("/")[0] != folder for it in locations):
        return Outcome(name, obstacle=f"the run saved it elsewhere, at {min(locations)}")
    own = {it.rpartition("/")[2] for it in locations} or {it.save_version for it in run.attempts}
    versions = saved_versions(dataset)
    places = [at for at, version in enumerate(versions) if version in own]
    if not places:
        return Outcome(name, obstacle="the run's version of it is not there")
    if places[-1] + 1 == len(versions):
        return Outcome(name, obstacle="it has no earlier version")
    earlier = versions[places[-1] + 1]
    makers = {attempt.save_version: it for it in later for attempt in it.attempts}
    if versions[0] in makers and makers[versions[0]].rollback_of == run.run_id:
        return Outcome(name, earlier, is_done=True)
    newer = [it for it in versions[: places[-1]] if it not in own]
    undone = {makers[it].rollback_of for it in newer if it in makers}
    for version in newer:
        if (maker := makers.get(version)) is None:
            return Outcome(name, obstacle=f"that would hide the newer version {version}")
        if not maker.rollback_of and maker.run_id not in undone:
            cause = f"run {maker.run_id} has saved a newer version. Roll that run back first"
            return Outcome(name, obstacle=cause)
    if is_timestamp(versions[0]) and versions[0] > generate_timestamp():
        return Outcome(name, obstacle=f"its version {versions[0]} lies in the future")
    return Outcome(name, earlier)


def roll_back(
    run: RunRecord, outcomes: list[Outcome], catalog: DataCatalog, store: Store, env: str
) -> Iterator[tuple[Outcome, str]]:
    """Yields each output once it is copied, with its new version. History gets a run for this."""
    arguments = {**run.deciding.arguments, "rollback_of": run.run_id}
    recorder = Recorder(
        store, arguments, "", None, None, generate_timestamp(), None, env=env, commit=None
    )
    version = recorder.save_version
    try:
        for outcome in outcomes:
            name, started = outcome.dataset, time.time()
            dataset = Traits(catalog[name]).versioned
            assert dataset
            assert outcome.earlier
            _copy(name, dataset, outcome.earlier, version)
            location = mask(f"{unversioned_location(catalog, name)}/{version}")
            used = {
                "loaded": {name: {"version": outcome.earlier}},
                "saved": {name: {"version": version}},
            }
            step = Step(
                recorder.attempt,
                f"roll back {name}",
                "",
                "finished",
                started,
                time.time() - started,
            )
            store.add_steps(
                [step._replace(outputs=json.dumps({name: location}), datasets=json.dumps(used))]
            )
            yield outcome, version
    except BaseException as error:
        recorder.end(error)
        raise
    recorder.end(None)


def _copy(name: str, dataset: Versioned, earlier: str, version: str) -> None:
    traits = Traits(dataset)
    source, target = traits.version_path(earlier), traits.version_path(version)
    try:
        if is_local(dataset):
            # No reader takes a hidden folder for a version, so the copy appears whole.
            draft = target.parent.with_name(f".{version}")
            os.mkdir(draft)
            try:
                (shutil.copytree if os.path.isdir(source) else shutil.copy)(
                    source, draft / target.name
                )
                os.rename(draft, target.parent)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        elif (filesystem := traits.filesystem) is None:
            raise DatasetError(f"'{name}' has no file system through which to copy {source}.")
        else:
            # One by one, since `copy` would read brackets and stars in a name as a pattern.
            for file in filesystem.find(str(source)):
                rest = file.lstrip("/").removeprefix(str(source).lstrip("/"))
                filesystem.makedirs(f"{target}{rest}".rpartition("/")[0], exist_ok=True)
                filesystem.cp_file(file, f"{target}{rest}")
    except OSError as error:
        raise DatasetError(f"Version {earlier} of '{name}' cannot be copied: {error}.") from None
