"""Keeps runs that go on at the same time from mixing their data."""

import logging
import time

from keelway.errors import RunError
from keelway.history.recorder import Recorder
from keelway.history.records import Attempt
from keelway.pipeline import Node
from keelway.pipeline.names import without_format
from keelway.planning import fingerprints
from keelway.planning.facts import Facts
from keelway.planning.planner import Planner
from keelway.runner.control import WorkItem

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 0.05


class Overlaps:
    """Runs do not wait for each other unless asked. A reader checks that the data is its run's."""

    def __init__(self, planner: Planner, recorder: Recorder) -> None:
        self._judge, self._places, self._recorder = planner.judge, planner.judge.places, recorder
        self._store = recorder.store
        self._read = planner.pipeline.wiring.read
        self._own = {attempt.id for attempt in self._store.attempts_of(recorder.run_id)}
        # What the earlier tasks of an orchestrated run have made.
        self._made_before: dict[str, str] = {}
        for step in self._store.steps_of(recorder.run_id) if len(self._own) > 1 else ():
            is_whole = step.status == "finished" and not step.key
            if is_whole and step.facts and not planner.question.resumed:
                facts = Facts.from_json(step.facts)
                self._made_before |= {
                    n: it for n, it in facts.outputs.items() if n not in facts.appended
                }

    def _is_replaced(self, name: str) -> bool:
        return name not in self._places.appends and not self._places.traits[name].versioned

    def claim(self, *, wait: bool) -> None:
        """Say what this run writes. With `wait`, let earlier runs end that it would disturb."""
        names = list(filter(self._is_replaced, self._places.outputs))
        writes = {self._places.key(name) for name in names}
        reads_back = {self._places.key(it) for it in names if without_format(it) in self._read}
        announced = None
        while True:
            with self._store.transaction():
                other = self._in_the_way(writes, reads_back) if wait else None
                if other is None:
                    self._recorder.describe(writes=sorted(writes), reads_back=sorted(reads_back))
                    return
            if other.run_id != announced:
                announced = other.run_id
                logger.info("Waiting for run %s, which saves to the same place", announced)
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _in_the_way(self, writes: set[str], reads_back: set[str]) -> Attempt | None:
        for other in self._store.live_attempts():
            theirs = other.details
            if not (writes.isdisjoint(theirs.reads_back) and reads_back.isdisjoint(theirs.writes)):
                return other
        return None

    def expected_inputs(self, item: WorkItem) -> dict[str, str]:
        """The fingerprint that each stored input must have. Raises if it is too late for one."""
        node, key = item
        if error := self.overwritten_input(node):
            raise error
        expected = {}
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            made = self._judge.made.get(dataset)
            if key is not None and name in node.each:
                expected[name] = self._judge.parts.as_made(name, key)
            elif made and self._has_fingerprint(name, made[0]):
                expected[name] = made[1]
            # A person may mend a file between two tasks. Only another run's save is refused.
            elif (
                name in self._made_before
                and self._has_fingerprint(name, name)
                and self._places.other_writer(name, self._own)
            ):
                expected[name] = self._made_before[name]
        unknown = (fingerprints.UNKNOWN, fingerprints.MISSING)
        return {name: it for name, it in expected.items() if it not in unknown}

    def _has_fingerprint(self, name: str, saved_as: str) -> bool:
        traits = self._places.traits.get(name)
        if traits is None or saved_as in self._places.appends or traits.is_incremental:
            return False
        if saved_as in self._places.shared_outputs:
            return False
        if name == saved_as:
            return bool(traits.own_fingerprint or traits.local_path())
        saved = self._places.traits.get(saved_as)
        return bool(saved and traits.local_path() and traits.local_path() == saved.local_path())

    def overwritten_input(self, node: Node) -> RunError | None:
        """For data without a fingerprint, such as a table, history tells who saved it last."""
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            saved_as, made = self._judge.made.get(dataset, ("", ""))
            if (
                saved_as in self._places.outputs
                and made != fingerprints.UNKNOWN
                and self._is_replaced(saved_as)
                and not self._has_fingerprint(name, saved_as)
                and self._places.other_writer(saved_as, self._own)
            ):
                return self.explained(saved_as)
        return None

    def explained(self, name: str) -> RunError:
        others = [it.attempt for it in self._places.saves(name) if it.attempt not in self._own]
        other = self._store.attempt(others[-1]) if others else None
        writer = f"Run {other.run_id}" if other else "Something outside this run"
        return RunError(
            f"{writer} saved over '{name}' after this run had made it, so this run's result would "
            "be mixed with that. Run them one after the other, or put what differs between them "
            "in the entry's path."
        )
