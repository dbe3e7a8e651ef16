"""Carries a plan through a run: asks the planner as each item comes up, and records its facts."""

import json
import logging
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from keelway.errors import KeelwayError, RunError
from keelway.history.database import shared_address
from keelway.history.recorder import Recorder, error_text
from keelway.history.records import Step
from keelway.history.schema import place_key
from keelway.masking import mask
from keelway.pipeline import Node, Pipeline
from keelway.planning import fingerprints
from keelway.planning.confirming import Confirms
from keelway.planning.facts import Facts
from keelway.planning.named_files import fingerprint_if_named
from keelway.planning.overlaps import Overlaps
from keelway.planning.planner import Planner
from keelway.planning.reads import FILE
from keelway.planning.tracking import (
    Brief,
    OverwrittenError,
    RunBrief,
    Tracking,
    other_data_than_before,
    repeated_append,
)
from keelway.planning.views import reason_to_always_run
from keelway.runner.control import WorkItem
from keelway.runner.failures import Failure, note_failure
from keelway.runner.preflight import with_memory_producers

logger = logging.getLogger(__name__)
# A node that is quicker than this, and saves nothing, has had no time to write a file unobserved.
_TOO_QUICK_TO_WRITE = 0.001


class _Started(NamedTuple):
    at: float
    brief: Brief
    # The files that its parameters name, as they were then.
    named: dict[str, str]
    # The stored outputs whose saves history has been told of.
    announced: list[str]


class Supervision:
    """The runner's `Supervisor`."""

    def __init__(self, planner: Planner, recorder: Recorder, *, wait: bool) -> None:
        """With `wait`, it first lets runs end that share intermediate data with this one."""
        self.planner, self._recorder = planner, recorder
        self._view, self._judge, self._places = planner.view, planner.judge, planner.judge.places
        self._surroundings = planner.judge.surroundings
        self._wiring = planner.pipeline.wiring
        self._confirms = Confirms(planner)
        self._overlaps = Overlaps(planner, recorder)
        question = planner.question
        is_thorough = question.stale_only or question.resumed is not None
        leader = os.getpid(), f"{recorder.run_id} {recorder.attempt}"
        folder, is_shared = str(recorder.store.folder), bool(shared_address())
        self._run = RunBrief(question.package, leader, folder, is_thorough, is_shared)
        self._started: dict[WorkItem, _Started] = {}
        #: The facts that hold for each item that has finished or was skipped.
        self.facts: dict[WorkItem, Facts] = {}
        self._skipped: set[WorkItem] = set()
        self._run_first: set[WorkItem] = set()
        # The nodes with `each` of which a key has run.
        self._had_work: set[Node] = set()
        self._overlaps.claim(wait=wait)
        # The node that confirms them may be the only one left to run.
        for name in planner.partitions.keys() & self._places.traits.keys():
            self._places.traits[name].fix_keys(planner.partitions[name])
        planner.require_whole_inputs()
        if not planner.leaves_nothing_out:
            _, sure = planner.look_ahead()
            needed = planner.with_memory_producers(sure) - sure
            # If such a node draws random numbers, all that was made from it must follow.
            self._run_first = {item for item in needed if self._feeds_several(item.node)}
            self._run_first.update(*map(planner.items_of, planner.for_state))

    def _feeds_several(self, node: Node) -> bool:
        """Whether its memory outputs must agree with something that lasts, beyond one reader's."""
        stored = self._places.outputs
        pairs = zip(node.output_names, node.writes, strict=True)
        in_memory = [dataset for name, dataset in pairs if name not in stored]
        if not in_memory or len(in_memory) < len(node.writes):
            return bool(in_memory)
        readers = [it for dataset in in_memory for it in self._wiring.readers.get(dataset, ())]
        if not node.each and any(reader.each for reader in readers):
            return True
        return len(readers) > 1 and len(set(readers)) > 1

    def narrowed(self, *, is_unrecorded: bool) -> Pipeline:
        """Only the nodes that may run, for a runner that may not ask before each."""
        planner = self.planner
        if is_unrecorded:
            self._recorder.describe(started_nodes=True, is_unrecorded=True)
        if planner.leaves_nothing_out:
            return planner.pipeline
        reasons, _ = planner.look_ahead()
        # A node with `each` may also have keys to drop, or to refuse.
        nodes = {item.node for item in reasons}
        nodes.update(it for it in planner.key_items if self._judge.parts.keys.gone(it))
        needed = with_memory_producers(planner.pipeline, planner.catalog, nodes)
        for node in planner.pipeline.nodes:
            for item in planner.items_of(node):
                if node not in needed:
                    self.must_run(item)
                elif is_unrecorded and (appended := self._view.before_start(item)):
                    raise repeated_append(min(appended), "this runner cannot leave a save out")
            if node.each and node not in needed:
                self.keys_ended(node)
        return Pipeline([node for node in planner.pipeline.nodes if node in needed])

    def must_run(self, item: WorkItem) -> bool:
        if self.planner.leaves_nothing_out:
            return True
        ahead = self.planner.ahead
        reason, facts, is_recorded = ahead.pop(item) if item in ahead else self._view.verdict(item)
        if reason:
            logger.info("%s must run: %s", item.name, reason)
            return True
        self.facts[item] = facts
        self._judge.accept(item, facts)
        if item in self._run_first:
            return True
        self._skipped.add(item)
        # Most keys are skipped in most runs, so they get no line in the log or the history.
        if item.key is not None:
            return False
        logger.info("%s is up to date", item.name)
        self._confirms.node_is_done(item.node)
        if not is_recorded:
            self._add_step(item, "skipped", facts=facts.to_json() if facts.surroundings else None)
        return False

    def keys_ended(self, node: Node) -> None:
        parts, places = self._judge.parts, self._places
        if name := parts.overwritten_output(node):
            raise self._overlaps.explained(name)
        parts.gather(node)
        self._confirms.node_is_done(node)
        has_run = node in self._had_work or bool(parts.keys.to_drop(node))
        if skipped := sum(item.node is node for item in self._skipped):
            logger.info("%s is up to date for %d of its keys", node.name, skipped)
        if has_run:
            self._look_again()
        else:
            self._add_step(WorkItem(node), "skipped")
        for name in places.outputs.intersection(node.output_names):
            # Only a run that has judged every key knows that no earlier one is left torn.
            is_torn = any(not save.ended for save in places.saves(name))
            if not parts.keys.is_limited if is_torn else has_run:
                with self._recorder.writing() as store:
                    place, attempt = places.key(name), self._recorder.attempt
                    store.end_save(place, attempt, name, None, appends=False)

    def _look_again(self, *, at_files: bool = True) -> None:
        self.planner.ahead.clear()
        self._judge.look_again()
        if at_files:
            self._surroundings.look_at_named_files()
            self._judge.node_has_run()

    def starting(self, item: WorkItem) -> Tracking:
        (node, key), places = item, self._places
        if self._recorder.details.is_unrecorded or not self._recorder.details.started_nodes:
            self._recorder.describe(started_nodes=True, is_unrecorded=False)
        appended = self._view.before_start(item)
        earlier = self.facts.get(item)
        stored = [name for name in node.input_names + node.output_names if name in places.traits]
        if key is not None:
            self._had_work.add(node)
            is_split = self._judge.parts.keys.is_mapping
            stored = [name for name in stored if not (name in node.each and is_split(name))]
        brief = Brief(takes_samples=self._feeds_several(node))
        if stored or earlier:
            self._choose_partitions(node)
            is_unjudged = bool(appended and self._judge.unjudged_input(node))
            brief = Brief(
                {it: self._place(it, key) if it in node.output_names else "" for it in stored},
                places.appends.intersection(node.output_names),
                self._overlaps.expected_inputs(item),
                brief.takes_samples,
                dict(earlier.samples) if earlier else None,
                appended,
                may_differ=earlier is None or is_unjudged,
            )
        named = {}
        for path in self._judge.recipes.of(node).paths:
            found = fingerprint_if_named(path, self._surroundings.outputs, None)
            if found or os.path.splitext(path)[1]:
                named[path] = found or fingerprints.MISSING
        self._started[item] = _Started(time.time(), brief, named, [])
        return Tracking(self._run, brief, confirms=node not in self._confirms.held_back)

    def _location(self, name: str, key: str | None) -> str:
        if key is None:
            return self._places.location(name, saving=True)
        return self._judge.parts.location(name, key)

    def _place(self, name: str, key: str | None) -> str:
        return place_key(self._location(name, key))

    def _choose_partitions(self, node: Node) -> None:
        """An incremental dataset gives the same files to every node, in every attempt of a run."""
        chosen = self.planner.partitions
        for name in node.input_names:
            traits = self._places.traits.get(name)
            if traits and traits.can_fix_keys:
                if name not in chosen:
                    chosen[name] = traits.unread_keys()
                traits.fix_keys(chosen[name])
                self._recorder.describe(partitions=dict(chosen))

    def saving(self, item: WorkItem) -> None:
        started, places = self._started[item], self._places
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

    def ended(self, item: WorkItem, tracker: Tracking | None, error: BaseException | None) -> None:
        started = self._started.pop(item)
        if tracker and tracker.loaded:
            self._surroundings.add(tracker.loaded)
        if tracker and tracker.usage:
            self._recorder.add_usage(*tracker.usage)
        self._surroundings.look_again()
        facts, earlier = self._facts(item, started, tracker), self.facts.get(item)
        refusal = self._refusal(item, tracker, error) if tracker else None
        if self.planner.keys and not (refusal or error):
            try:
                facts = self._judge.parts.completed(item, facts, earlier)
            except KeelwayError as fault:
                refusal = fault
        error = refusal or error
        if error is None:
            self.facts[item] = facts
            self._judge.accept(item, facts)
        self._record(item, started, tracker, facts, error)
        if item.key is None or earlier:
            is_slow = time.time() - started.at > _TOO_QUICK_TO_WRITE
            self._look_again(at_files=item.key is None and bool(started.announced or is_slow))
        if refusal:
            raise note_failure(refusal, Failure(item.name))
        if error is None and item.key is None:
            self._confirms.node_is_done(item.node)

    def _refusal(
        self, item: WorkItem, tracker: Tracking, error: BaseException | None
    ) -> KeelwayError | None:
        if isinstance(error, OverwrittenError):
            return self._overlaps.explained(error.args[1])
        if error is None and item in self._skipped:
            self._skipped.remove(item)
            if not tracker.is_repeat and any(map(self.facts.__contains__, self._readers(item))):
                return other_data_than_before(item)
        return self._overlaps.overwritten_input(item.node) if error is None else None

    def _readers(self, item: WorkItem) -> Iterator[WorkItem]:
        for node in self._wiring.children(item.node):
            if item.key is not None and set(item.node.writes) & set(node.reads) <= set(node.each):
                yield WorkItem(node, item.key)
            elif node.each:
                yield from (it for it in self.facts if it.node is node)
            else:
                yield WorkItem(node)

    def _facts(self, item: WorkItem, started: _Started, tracker: Tracking | None) -> Facts:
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
        earlier = self.facts.get(item)
        if earlier and tracker.is_repeat:
            outputs = earlier.outputs
        else:
            is_new = seen.doubt or earlier or reason_to_always_run(node, judge)
            data = map(fingerprints.essence_of, (*inputs.values(), *reads.values()))
            made_from = recipe.digest, essence, item.key, *data, is_new and self._run.leader[1]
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

    def _record(
        self,
        item: WorkItem,
        started: _Started,
        tracker: Tracking | None,
        facts: Facts,
        error: BaseException | None,
    ) -> None:
        since, places = started.at, self._places
        for until, cause in tracker.failed_tries if tracker else ():
            self._add_step(item, "retried", since, until - since, error=cause)
            since = until
        stored = [] if error else [it for it in item.node.output_names if it in places.outputs]
        shown = {name: mask(self._location(name, item.key)) for name in stored}
        self._add_step(
            *(item, "failed" if error else "finished", since, time.time() - since),
            outputs=json.dumps(shown) if shown else None,
            error=error_text(error),
            recipe=self._judge.recipes.of(item.node).digest,
            facts=facts.to_json(),
            datasets=json.dumps(tracker.measures) if tracker and tracker.measures else None,
        )
        if not (error or stored or item.node.confirms or not item.node.output_names):
            return
        with self._recorder.writing() as store:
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

    def _add_step(self, item: WorkItem, status: str, *times: float, **more: str | None) -> None:
        if self._surroundings.notes:
            self._recorder.notes |= self._surroundings.notes
            self._surroundings.notes.clear()
        step = Step(self._recorder.attempt, item.node.name, item.key or "", status, *times, **more)  # type: ignore[arg-type]
        self._recorder.steps.append(step)
