"""Follows one work item where it runs: what it loads, reads and saves."""

import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from types import GeneratorType
from typing import Any, NamedTuple

from keelway.errors import RunError
from keelway.history.measures import measure
from keelway.history.process import peak_bytes
from keelway.history.recorder import error_text
from keelway.io.traits import Traits
from keelway.pipeline import Node
from keelway.planning import fingerprints, observation, own_code
from keelway.planning.facts import Appended
from keelway.planning.reads import FILE, FOLDER, VARIABLE, Reads
from keelway.planning.values import Description, data_digest, is_read_later
from keelway.runner.control import Data, Datasets, WorkItem

# A plain dict, since a brief is pickled.
_NOTHING: Mapping[str, Any] = {}
# In a worker: what it had loaded when it last told the leading process.
_reported: dict[tuple[int, str], object] = {}


class OverwrittenError(RunError):
    """An input is no longer what this run made. The arguments are a message and its name."""

    def __str__(self) -> str:
        return str(self.args[0])


class RunBrief(NamedTuple):
    """What is the same for every work item of a run."""

    package: str
    # Tells the leading process and this attempt from any other.
    leader: tuple[int, str]
    lock_folder: str
    # Whether to digest all data, so that an equal result can stop a change from spreading.
    is_thorough: bool
    # Whether another host may judge these files, where their times and inodes differ.
    is_shared: bool = False


class Brief(NamedTuple):
    """What the tracker of one work item needs to know."""

    # By stored dataset, the key of its place.
    stored: Mapping[str, str] = _NOTHING
    appends: Collection[str] = ()
    # The fingerprints that inputs had when this run made them.
    expected: Mapping[str, str] = _NOTHING
    takes_samples: bool = False
    # Where the node runs only for its memory outputs: samples of those from when it last ran.
    earlier_samples: Mapping[str, str] | None = None
    # What earlier attempts of this run appended, and whether the node might now give other data.
    appended: Mapping[str, Appended] = _NOTHING
    may_differ: bool = False


class Tracking:
    """The runner's `Tracker`."""

    def __init__(self, run: RunBrief, brief: Brief, *, confirms: bool) -> None:
        self._run, self._brief, self.confirms = run, brief, confirms
        reads_all = run.is_thorough or run.is_shared
        self._most_bytes = fingerprints.ALL_BYTES if reads_all else fingerprints.PLAIN_BYTES
        self.reads = Reads(self._most_bytes)
        self.inputs: dict[str, str | None] = {}
        # Of stored outputs whose save ended, and of those whose save may have done harm.
        self.saved: dict[str, str | None] = {}
        self.broken: dict[str, str | None] = {}
        self.digests: dict[str, str] = {}
        self.samples: dict[str, str] = {}
        self.appended = dict(brief.appended)
        # Whether it gave what it gave before, so that nothing needed saving.
        self.is_repeat = False
        self.failed_tries: list[tuple[float, str | None]] = []
        self.loaded: own_code.Loaded | None = None
        # For the run's record: `Step.datasets`, and in a worker its CPU time and peak memory.
        self.measures: dict[str, dict[str, dict[str, Any]]] = {}
        self.usage: tuple[float, int | None] | None = None
        self._cpu_before = 0.0
        self._chunks: dict[str, Appended] = {}
        self._streams: Collection[str] = ()
        self._datasets: dict[str, Traits] = {}
        self._read_later: list[str] = []

    def __enter__(self) -> None:
        if self._run.leader[0] != os.getpid():
            self._cpu_before = time.process_time()
        observation.collect_in(self.reads)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        observation.collect_in(None)
        try:
            if self._datasets or self._brief.appended:
                self._finish(error is None)
        finally:
            self._datasets = {}
            leader = self._run.leader
            if leader[0] != os.getpid():
                self.usage = time.process_time() - self._cpu_before, peak_bytes()
            if leader[0] != os.getpid() and _reported.get(leader) != own_code.version():
                self.loaded = own_code.loaded(self._run.package)
                _reported[leader] = own_code.version()

    def _finish(self, succeeded: bool) -> None:
        for name in self.saved.keys() & self._streams:
            self.saved[name] = self._fingerprint(name)
            if not succeeded and name not in self.appended:
                self.broken[name] = self.saved.pop(name)
        if succeeded:
            for name, earlier in self._brief.appended.items():
                made = self._chunks.get(name, Appended(0, None, False)).saves
                if made < earlier.saves and self._must_compare(earlier):
                    raise repeated_append(name, "the node now gives less data")
            self.appended = {n: it._replace(is_whole=True) for n, it in self.appended.items()}
            self._check_lazy_inputs()

    def retried(self, error: Exception) -> None:
        self.failed_tries.append((time.time(), error_text(error)))

    def checked(self, counts: dict[str, dict[str, Any]]) -> None:
        self.measures["checked"] = counts

    def _fingerprint(self, name: str, like: str | None = None, most: int | None = None) -> Any:
        with observation.paused():
            most = self._most_bytes if most is None else most
            return fingerprints.of_dataset(self._datasets[name], most, like)

    def _use(self, catalog: Datasets, name: str) -> Traits:
        if name not in self._datasets:
            self._datasets[name] = traits = Traits(catalog[name])
            if traits.is_files and not traits.is_incremental:
                local = (it for it in traits.locations() or () if "://" not in it)
                self.reads.ignored += map(os.path.abspath, local)
        return self._datasets[name]

    def load(self, catalog: Datasets, name: str) -> Any:
        if name not in self._brief.stored:
            return catalog.load(name)
        traits = self._use(catalog, name)
        most = fingerprints.ALL_BYTES if self._brief.appends else None
        self.inputs[name] = self._fingerprint(name, self._brief.expected.get(name), most)
        self._check_expected(name, self.inputs[name])
        # Of a dataset that has no fingerprint, the files that it opens are the next best thing.
        self.reads.watched = () if self.inputs[name] else (FILE,)
        try:
            data = catalog.load(name)
        finally:
            self.reads.watched = ()
            self._check_input(name)
        self._measure("loaded", name, data)
        if is_read_later(data) or traits.has_partitions or isinstance(data, Iterator):
            self._read_later.append(name)
        return data

    def _measure(self, use: str, name: str, data: Any) -> None:
        with observation.paused():
            found = measure(self._datasets[name], data, saved=use == "saved")
        measured = self.measures.setdefault(use, {})
        if use == "saved" and name in self._streams and "rows" in found:
            found["rows"] += measured.get(name, {}).get("rows", 0)
        measured[name] = found

    def _check_input(self, name: str) -> None:
        """The fingerprint must be of what was read, though the data was edited and put back."""
        if before := self.inputs[name]:
            after = self._fingerprint(name, most=0) or fingerprints.UNKNOWN
            if fingerprints.stamp_of(after) != fingerprints.stamp_of(before):
                self._check_expected(name, self._fingerprint(name, before))
                if name not in self._brief.expected:
                    self.inputs[name] = fingerprints.UNKNOWN

    def _check_lazy_inputs(self) -> None:
        while self._read_later:
            self._check_input(self._read_later.pop())

    def _check_expected(self, name: str, found: str | None) -> None:
        expected = self._brief.expected.get(name)
        if (
            expected
            and found != fingerprints.UNKNOWN
            and not fingerprints.are_same(expected, found)
        ):
            path = self._datasets[name].local_path()
            if not (path and any(f"{it}/".startswith(f"{path}/") for it in own_code.written)):
                raise OverwrittenError(f"'{name}' was written over after this run made it.", name)

    def call(self, node: Node, inputs: Data) -> Data:
        self.reads.watched = (FILE, FOLDER, VARIABLE)
        written_before = tuple(self.reads.written)
        try:
            outputs = node.run(inputs)
        finally:
            self.reads.watched = ()
        if self.reads.written:
            with observation.paused():
                self.reads.note_results(written_before)
        for name in list(self._read_later):
            self._check_input(name)
        brief = self._brief
        self._streams = [name for name, data in outputs.items() if type(data) is GeneratorType]
        if self._run.is_thorough or brief.takes_samples:
            self._digest({name: it for name, it in outputs.items() if name not in brief.stored})
        if brief.earlier_samples is not None and not brief.may_differ:
            earlier = brief.earlier_samples
            self.is_repeat = all(self.samples.get(name) == it for name, it in earlier.items())
        return outputs

    def _digest(self, in_memory: Data) -> None:
        with observation.paused():
            for name, data in in_memory.items():
                if self._brief.takes_samples:
                    self.samples[name] = Description(data, is_thorough=False).digest
                if self._run.is_thorough and (digest := data_digest(data)):
                    self.digests[name] = digest

    def wants_saved(self, name: str, data: Any) -> bool:
        if name not in self._brief.stored:
            return True
        if self.is_repeat:
            return False
        if (earlier := self._brief.appended.get(name)) is None:
            return True
        done = self._chunks.get(name, Appended(0, "", False)).saves
        if done >= earlier.saves and not earlier.is_whole:
            return True
        now = self._count_chunk(name, data)
        is_other = now.saves > earlier.saves or (
            now.saves == earlier.saves and (now.digest is None or now.digest != earlier.digest)
        )
        if is_other and self._must_compare(earlier):
            raise repeated_append(name, "the node might now give other data")
        return False

    def _must_compare(self, earlier: Appended) -> bool:
        is_doubted = self._brief.may_differ or self._brief.earlier_samples is not None
        return not self.is_repeat and (is_doubted or not earlier.is_whole)

    def _count_chunk(self, name: str, data: Any) -> Appended:
        saves, digest, _ = self._chunks.get(name, Appended(0, "", False))
        with observation.paused():
            added = data_digest(data) if digest is not None else None
        digest = added and fingerprints.digest_of((digest, added))
        self._chunks[name] = Appended(saves + 1, digest, name not in self._streams)
        return self._chunks[name]

    def save(self, catalog: Datasets, name: str, data: Any) -> None:
        if name not in self._brief.stored:
            catalog.save(name, data)
            return
        traits, appends = self._use(catalog, name), name in self._brief.appends
        is_first, opened = name not in self.saved, set(self.reads.written)
        is_single = not (appends or traits.versioned or name in self._streams)
        with _lock(self._run.lock_folder, self._brief.stored[name]) if is_single else nullcontext():
            try:
                catalog.save(name, data)
            except BaseException as error:  # An interrupt can leave half a save too.
                is_refused = type(error).__name__ == "DataValidationError"
                is_whole = traits.is_approved and isinstance(error, Exception)
                if not (is_refused or (is_whole if appends else traits.is_atomic)):
                    self.broken[name] = self._fingerprint(name)
                raise
            self.saved[name] = None if name in self._streams else self._fingerprint(name)
        self._measure("saved", name, data)
        # A project's own dataset does not say that it appends, but it is seen to.
        is_seen_to = is_first and not traits.is_approved and self._has_appended(traits, opened)
        if appends or is_seen_to or name in self.appended:
            self.appended[name] = self._count_chunk(name, data)

    def _has_appended(self, traits: Traits, opened_before: set[str]) -> bool:
        files = [it for it, appends in self.reads.written.items() if appends]
        own = [os.path.abspath(it) for it in traits.locations() or ()]
        return any(it not in opened_before and (it in own or not own) for it in files)


def other_data_than_before(item: WorkItem) -> RunError:
    return RunError(
        f"Node {item.name} gave other data than before from the same inputs, so results that "
        "this run has kept do not agree with it. Run again. To prevent this, seed its random "
        "numbers, or give its outputs catalog entries."
    )


def repeated_append(name: str, cause: str) -> RunError:
    return RunError(
        f"This run has appended to '{name}' already, but {cause}. Resuming would mix the old rows "
        "with the new or double them. Take the run's rows out of it, and run without --resume."
    )


@contextmanager
def _lock(folder: str, place: str) -> Iterator[None]:
    """Keeps other runs from saving to a place between this run's save and its fingerprint."""
    path, number = os.path.join(folder, f"{place}.lock"), None
    with suppress(OSError), observation.paused():  # The history's folder may be read-only.
        while number is None and sys.platform != "win32":
            import fcntl  # Windows has none.

            number = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
            fcntl.flock(number, fcntl.LOCK_EX)
            if not os.fstat(number).st_nlink:  # Whoever held it has removed it.
                os.close(number)
                number = None
    try:
        yield
    finally:
        if number is not None:
            with suppress(OSError):
                os.unlink(path)
            os.close(number)
