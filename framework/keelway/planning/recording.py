"""Turns what a work item did into facts, and writes them and its saves into the history."""

import json
import time
from typing import NamedTuple

from keelway.errors import RunError
from keelway.history.liveness import BEAT_SECONDS
from keelway.history.recorder import Recorder, error_text
from keelway.history.records import Step
from keelway.history.schema import place_key
from keelway.masking import mask
from keelway.pipeline import Node
from keelway.planning import fingerprints
from keelway.planning.facts import Facts
from keelway.planning.judge import Judge
from keelway.planning.reads import FILE
from keelway.planning.tracking import (
    Brief,
    Tracking,
)
from keelway.planning.views import reason_to_always_run
from keelway.runner.control import WorkItem


class Started(NamedTuple):
    at: float
    brief: Brief
    # The files that its parameters name, as they were then.
    named: dict[str, str]
    # The stored outputs whose saves history has been told of.
    announced: list[str]


class Recording:
    def __init__(self, judge: Judge, recorder: Recorder, attempt: str) -> None:
        """`attempt` tells this attempt from any other, of any run."""
        self._judge, self._places, self._surroundings = judge, judge.places, judge.surroundings
        self._recorder, self._attempt = recorder, attempt
        # An attempt is taken for dead only after many beats, so not every key has to ask.
        self._alive_until = 0.0

    def _location(self, name: str, key: str | None) -> str:
        if key is None:
            return self._places.location(name, saving=True)
        return self._judge.parts.location(name, key)

    def place(self, name: str, key: str | None) -> str:
        return place_key(self._location(name, key))

    def begin_saves(self, item: WorkItem, started: Started) -> None:
        places = self._places
        done = {name for name, it in started.brief.appended.items() if it.is_whole}
        names = [it for it in item.node.output_names if it in places.outputs and it not in done]
        if not names:
            return
        found: dict[str, str | None]
        if item.key is not None:
            # A key's own fingerprint says whose it is, so only a save that can tear is recorded.
            parts = self._judge.parts
            found = {it: None for it in names if not parts.traits(it, item.key).is_atomic}
        else:
            risky = [it for it in names if it in places.appends or not places.traits[it].is_atomic]
            found = {name: places.fingerprint(name) if name in risky else None for name in names}
        if not found and time.monotonic() < self._alive_until:
            return
        self._alive_until = time.monotonic() + BEAT_SECONDS
        with self._recorder.writing() as store:
            if store.was_given_up(self._recorder.attempt):
                raise RunError(
                    f"Run {self._recorder.run_id} was taken for dead and has been resumed "
                    "elsewhere, so this process saves nothing more."
                )
            for name, fingerprint in found.items():
                store.begin_save(*self._save(item, name), fingerprint)
        started.announced.extend(found)

    def _save(self, item: WorkItem, name: str) -> tuple[str, int, str]:
        """How history knows a save."""
        label = name if item.key is None else f"{name}[{item.key}]"
        return self._places.key(name), self._recorder.attempt, label

    def facts_of(
        self, item: WorkItem, started: Started, tracker: Tracking | None, earlier: Facts | None
    ) -> Facts:
        """Where the tracker was lost with its process, only what earlier attempts appended."""
        if tracker is None:
            return Facts(appended=started.brief.appended)
        node, judge, outside = item.node, self._judge, self._surroundings.outside
        inputs = {
            name: tracker.inputs.get(name) or judge.without_fingerprint(dataset)
            for name, dataset in judge.data_inputs(node)
        }
        for name in node.each if item.key is not None else ():
            inputs[name] = tracker.inputs.get(name) or judge.parts.fingerprint(name, item.key or "")
        seen, reads, written = tracker.reads, {}, []
        if seen.found or started.named or seen.written:
            named = {
                f"{FILE}:{path}": it for path, it in started.named.items() if not seen.wrote(path)
            }
            reads = dict(outside.to_keep(*read) for read in (named | seen.found).items())
            written = [
                it for it in self._surroundings.named_paths() if seen.wrote(outside.absolute(it))
            ]
        recipe = judge.recipes.of(node)
        key, essence = self._surroundings.keys()
        if earlier and tracker.is_repeat:
            outputs = earlier.outputs
        else:
            is_new = seen.doubt or earlier or reason_to_always_run(node, judge)
            data = map(fingerprints.essence_of, (*inputs.values(), *reads.values()))
            made_from = recipe.digest, essence, item.key, *data, is_new and self._attempt
            lineage = fingerprints.digest_of((made_from, tracker.samples))
            outputs = {
                name: tracker.saved.get(name) or f"{lineage}/{tracker.digests.get(name, '')}"
                for name in node.output_names
            }
            for name in started.brief.appended.keys() - tracker.saved.keys():
                outputs[name] = self._places.fingerprint(name) or outputs[name]
        unpickled = sorted(it for it in seen.unpickled if it[0] in self._surroundings.sources)
        appended = {**earlier.appended, **tracker.appended} if earlier else tracker.appended
        return Facts(
            *(recipe.parts, key, inputs, outputs, reads, written, unpickled, seen.doubt),
            *(tracker.samples, appended),
        )

    def end(
        self,
        item: WorkItem,
        started: Started,
        tracker: Tracking | None,
        facts: Facts,
        error: BaseException | None,
    ) -> None:
        since, places = started.at, self._places
        for until, cause in tracker.failed_tries if tracker else ():
            self.add_step(item, "retried", since, until - since, error=cause)
            since = until
        stored = [] if error else [it for it in item.node.output_names if it in places.outputs]
        shown = {name: mask(self._location(name, item.key)) for name in stored}
        self.add_step(
            *(item, "failed" if error else "finished", since, time.time() - since),
            outputs=json.dumps(shown) if shown else None,
            error=error_text(error),
            recipe=self._judge.recipes.of(item.node).digest,
            facts=facts.to_json(),
            datasets=json.dumps(tracker.measures) if tracker and tracker.measures else None,
        )
        if not (error or stored or item.node.confirms or not item.node.output_names):
            return
        # A save that history knows to have begun is safely done again, if its end is lost.
        waits = bool(error or item.node.confirms or facts.appended or not started.announced)
        with self._recorder.writing(waits=waits) as store:
            for name in started.announced if tracker else ():
                assert tracker is not None
                save = self._save(item, name)
                if item.key is not None:
                    if name not in tracker.broken:
                        store.drop_save(*save)
                elif name in tracker.broken:
                    store.break_save(*save, tracker.broken[name] or fingerprints.UNKNOWN)
                elif name in tracker.saved:
                    store.end_save(*save, tracker.saved[name], appends=name in places.appends)
                else:
                    store.drop_save(*save)

    def add_step(self, item: WorkItem, status: str, *times: float, **more: str | None) -> None:
        if self._surroundings.notes:
            self._recorder.notes |= self._surroundings.notes
            self._surroundings.notes.clear()
        step = Step(self._recorder.attempt, item.node.name, item.key or "", status, *times, **more)  # type: ignore[arg-type]
        self._recorder.steps.append(step)

    def keys_ended(self, node: Node, *, has_run: bool) -> None:
        parts, places = self._judge.parts, self._places
        recipe = Facts(self._judge.recipes.of(node).parts).to_json()
        self.add_step(WorkItem(node), "finished" if has_run else "skipped", facts=recipe)
        for name in places.outputs.intersection(node.output_names):
            # Only a run that has judged every key knows that no earlier one is left torn.
            is_torn = any(not save.ended for save in places.saves(name))
            if not parts.keys.is_limited if is_torn else has_run:
                with self._recorder.writing() as store:
                    place, attempt = places.key(name), self._recorder.attempt
                    store.end_save(place, attempt, name, None, appends=False)
