"""Carries a plan through a run: asks the planner as each item comes up, and has it recorded."""

import logging
import os
import time
from collections.abc import Iterator

from keelway.errors import KeelwayError
from keelway.history.database import shared_address
from keelway.history.recorder import Recorder
from keelway.pipeline import Node, Pipeline
from keelway.planning import fingerprints
from keelway.planning.confirming import Confirms
from keelway.planning.facts import Facts
from keelway.planning.named_files import fingerprint_if_named
from keelway.planning.overlaps import Overlaps
from keelway.planning.planner import Planner
from keelway.planning.recording import Recording, Started
from keelway.planning.tracking import (
    Brief,
    OverwrittenError,
    RunBrief,
    Tracking,
    other_data_than_before,
    repeated_append,
)
from keelway.runner.control import WorkItem
from keelway.runner.failures import Failure, note_failure
from keelway.runner.preflight import with_memory_producers

logger = logging.getLogger(__name__)
# A node that is quicker than this, and saves nothing, has had no time to write a file unobserved.
_TOO_QUICK_TO_WRITE = 0.001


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
        self._recording = Recording(self._judge, recorder, leader[1])
        self._started: dict[WorkItem, Started] = {}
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
            self._recording.add_step(
                item, "skipped", facts=facts.to_json() if facts.surroundings else None
            )
        return False

    def keys_ended(self, node: Node) -> None:
        parts = self._judge.parts
        if name := parts.overwritten_output(node):
            raise self._overlaps.explained(name)
        parts.gather(node)
        self._confirms.node_is_done(node)
        has_run = node in self._had_work or bool(parts.keys.to_drop(node))
        if skipped := sum(item.node is node for item in self._skipped):
            logger.info("%s is up to date for %d of its keys", node.name, skipped)
        if has_run:
            self._look_again()
        self._recording.keys_ended(node, has_run=has_run)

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
                {
                    it: self._recording.place(it, key) if it in node.output_names else ""
                    for it in stored
                },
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
        self._started[item] = Started(time.time(), brief, named, [])
        return Tracking(self._run, brief, confirms=node not in self._confirms.held_back)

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
        self._recording.begin_saves(item, self._started[item])

    def ended(self, item: WorkItem, tracker: Tracking | None, error: BaseException | None) -> None:
        started = self._started.pop(item)
        if tracker and tracker.loaded:
            self._surroundings.add(tracker.loaded)
        if tracker and tracker.usage:
            self._recorder.add_usage(*tracker.usage)
        self._surroundings.look_again()
        earlier = self.facts.get(item)
        facts = self._recording.facts_of(item, started, tracker, earlier)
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
        self._recording.end(item, started, tracker, facts, error)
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
                yield from (it for it in self.facts if it.node == node)
            else:
                yield WorkItem(node)
