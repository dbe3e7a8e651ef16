"""Carries out one node: loads its inputs, calls it, saves its outputs, with hooks around each."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from keelway.errors import InvalidTypeError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import PARTITION_KEY
from keelway.runner import arrays
from keelway.runner.chunks import chunks_of
from keelway.runner.control import Data, Datasets, RunControl, WorkItem
from keelway.runner.failures import Failure, note_failure
from keelway.runner.retries import Retry
from keelway.runner.schedule import Job, Schedule
from keelway.validation.parameters import with_own_models

if TYPE_CHECKING:
    from pluggy import PluginManager

_HOOKS = (
    "before_node_run", "after_node_run", "on_node_error",
    "before_dataset_loaded", "after_dataset_loaded", "before_dataset_saved", "after_dataset_saved",
)  # fmt: skip


class NodeRunner:
    """What all the nodes of a run share. It may be used from several threads."""

    def __init__(
        self,
        catalog: DataCatalog,
        is_async: bool = False,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        retries: Mapping[str, Retry] | None = None,
        read: Collection[str] = (),
    ) -> None:
        """`read` has the datasets that the run's nodes read."""
        self.read = read
        self.catalog = catalog
        self.is_async = is_async
        self.hook_manager = hook_manager
        self.run_id = run_id
        self.retries = dict(retries or {})
        # A call through pluggy costs more than a small node does, so silent hooks are left out.
        callers = (
            {name: getattr(hook_manager.hook, name) for name in _HOOKS} if hook_manager else {}
        )
        self._hooks = {name: call for name, call in callers.items() if _is_heard(call)}

    def run_all(self, schedule: Schedule) -> None:
        """One job after another, in this thread."""
        while job := schedule.take():
            try:
                self.run(job, schedule.saving)
            except BaseException as error:  # The schedule raises it again, once it is recorded.
                schedule.end(job, error)
            else:
                schedule.end(job)

    def run(self, job: Job, before_saving: Callable[[Job], None] | None = None) -> None:
        try:
            if job.tracker is None:
                self._run(job, None)
            else:
                with job.tracker:
                    self._run(job, before_saving)
        except BaseException as error:  # An interrupt names its node too.
            note_failure(error, Failure(job.item.name))
            if not isinstance(error, Exception):
                self.report_error(job.item, error)
            raise

    def _run(self, job: Job, before_saving: Callable[[Job], None] | None) -> None:
        (node, key), tracker = job.item, job.tracker
        datasets: Datasets = self.catalog
        if key is not None:
            from keelway.runner.partitions.key_catalog import KeyCatalog  # Most runs have no keys.

            datasets = KeyCatalog(self.catalog, node, key, job.parts)
        retry = self.retries.get(node.name) if self.retries else None
        specs = self.catalog.validation.specs
        if specs and not specs.keys().isdisjoint(node.input_names + node.output_names):
            self._run_validated(job, datasets, retry, before_saving)
        else:
            self._make(job, datasets, retry, before_saving)
        for name in node.confirms if tracker is None or tracker.confirms else ():
            self.catalog.confirm(name)

    def _run_validated(
        self,
        job: Job,
        datasets: Datasets,
        retry: Retry | None,
        before_saving: Callable[[Job], None] | None,
    ) -> None:
        """Also saves the bad rows, and has the validators' counts recorded."""
        # A catalog without validators needs neither.
        from keelway.io.validators.findings import Findings
        from keelway.runner import quarantine

        job.findings = findings = Findings()

        @cache
        def announce() -> None:
            if before_saving:
                before_saving(job)

        def save(name: str, bad_rows: Any) -> None:
            announce()
            self._save(job, datasets, name, bad_rows, retry)

        try:
            self._make(job, datasets, retry, lambda _: announce())
            by_quarantine = quarantine.bad_rows_of(job.item, findings, self.catalog)
        except Exception:  # Whatever failed, an earlier run's bad rows must not pass for these.
            quarantine.keep_after_failure(job.item, findings, self.catalog, save)
            raise
        finally:
            job.findings = None
            if job.tracker and (counts := quarantine.counts_of(job.item, findings)):
                job.tracker.checked(counts)
        for name, bad_rows in by_quarantine.items():
            save(name, bad_rows)

    def _make(
        self,
        job: Job,
        datasets: Datasets,
        retry: Retry | None,
        before_saving: Callable[[Job], None] | None,
    ) -> None:
        tracker = job.tracker
        if retry:
            compute = partial(self._compute, job, datasets, ())
            failed = tracker.retried if tracker else None
            outputs = retry.call(f"Node {job.item.name}", compute, failed)
        else:
            outputs = self._compute(job, datasets, () if self._hooks else job.last_reader_of)
        if before_saving:
            before_saving(job)
        self._store(job, datasets, outputs, retry)

    def report_error(
        self, item: WorkItem, error: BaseException, inputs: Data | None = None
    ) -> None:
        known = {} if item.key is None else {PARTITION_KEY: item.key}
        self._call_node_hook("on_node_error", item.node, inputs or known, error=error)

    def _compute(self, job: Job, datasets: Datasets, last_reader_of: Sequence[str]) -> Data:
        (node, key), tracker = job.item, job.tracker
        inputs = arrays.take(self.catalog, last_reader_of)
        names = [name for name in node.input_names if name not in inputs]
        if self.is_async:
            loaded = _in_threads(partial(self._load, job, datasets), names)
            inputs.update(zip(names, loaded, strict=True))
        else:
            for name in names:
                inputs[name] = self._load(job, datasets, name)
        if key is not None:
            inputs[PARTITION_KEY] = key
        inputs = with_own_models(node, inputs)
        if self._hooks:
            inputs.update(self._replacements(node, inputs))
        try:
            outputs = tracker.call(node, inputs) if tracker else node.run(inputs)
        except Exception as error:  # The user's code may raise anything, and hooks must hear of it.
            self.report_error(job.item, error, inputs)
            raise
        if self._hooks:
            self._call_node_hook("after_node_run", node, inputs, outputs=outputs)
        return outputs

    def _replacements(self, node: Node, inputs: Data) -> Data:
        replaced: Data = {}
        for answer in self._call_node_hook("before_node_run", node, dict(inputs)) or ():
            if not isinstance(answer, dict):
                raise InvalidTypeError(
                    f"A before_node_run hook returned a {type(answer).__name__}. "
                    "Return None, or a dict of inputs to replace."
                )
            replaced.update(answer)
        return replaced

    def _store(self, job: Job, datasets: Datasets, outputs: Data, retry: Retry | None) -> None:
        if not self._hooks and job.item.key is None:
            arrays.hand_over(self.catalog, outputs)
        if GeneratorType in map(type, outputs.values()):
            numbers: Counter[str] = Counter()
            for name, chunk in self._chunks(job.item, datasets, outputs):
                numbers[name] += type(outputs[name]) is GeneratorType
                self._save(job, datasets, name, chunk, retry, numbers[name])
        elif self.is_async:
            _in_threads(lambda it: self._save(job, datasets, it, outputs[it], retry), list(outputs))
        else:
            for name, data in outputs.items():
                self._save(job, datasets, name, data, retry)

    def _chunks(
        self, item: WorkItem, datasets: Datasets, outputs: Data
    ) -> Iterator[tuple[str, Any]]:
        try:
            yield from chunks_of(item.node, outputs, datasets, self.read)
        except Exception as error:  # The user's code may raise anything, and hooks must hear of it.
            self.report_error(item, error)
            raise

    def _load(self, job: Job, datasets: Datasets, name: str) -> Any:
        node, tracker = job.item.node, job.tracker
        if self._hooks:
            self._call_hook("before_dataset_loaded", dataset_name=name, node=node)
        if job.findings is None:
            data = tracker.load(datasets, name) if tracker else datasets.load(name)
        else:
            with job.findings.collecting(name):
                data = tracker.load(datasets, name) if tracker else datasets.load(name)
        if self._hooks:
            self._call_hook("after_dataset_loaded", dataset_name=name, data=data, node=node)
        return data

    def _save(
        self,
        job: Job,
        datasets: Datasets,
        name: str,
        data: Any,
        retry: Retry | None,
        chunk: int | None = None,
    ) -> None:
        node, tracker = job.item.node, job.tracker
        if tracker and not tracker.wants_saved(name, data):
            return
        if self._hooks:
            self._call_hook("before_dataset_saved", dataset_name=name, data=data, node=node)
        save = partial(tracker.save, datasets) if tracker else datasets.save
        if job.findings:
            save = job.findings.collecting(name, chunk)(save)
        # A failed save that was not atomic may have left half its rows; again would double them.
        if retry and Traits(datasets[name]).is_atomic:
            retry.call(f"Saving {name}", partial(save, name, data), None)
        else:
            save(name, data)
        if self._hooks:
            self._call_hook("after_dataset_saved", dataset_name=name, data=data, node=node)

    def _call_node_hook(self, hook: str, node: Node, inputs: Data, **more: Any) -> Any:
        run = {"catalog": self.catalog, "is_async": self.is_async, "run_id": self.run_id}
        return self._call_hook(hook, node=node, inputs=inputs, **run, **more)

    def _call_hook(self, hook: str, **arguments: Any) -> Any:
        return self._hooks[hook](**arguments) if hook in self._hooks else None


class Task:
    """One node with all that it needs, for a custom runner to execute."""

    def __init__(
        self,
        node: Node,
        catalog: DataCatalog,
        is_async: bool,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        parallel: bool = False,
    ) -> None:
        self.node = node
        self.catalog = catalog
        self.is_async = is_async
        self.hook_manager = hook_manager
        self.run_id = run_id
        self.parallel = parallel

    def execute(self) -> Node:
        """Load the node's inputs, call it and save its outputs, with hooks. Returns the node."""
        nodes = NodeRunner(self.catalog, self.is_async, self.hook_manager, self.run_id)
        if not self.node.each:
            nodes.run(Job(WorkItem(self.node)))
            return self.node
        from keelway.runner.partitions.schedule import KeySchedule  # Most runs have no keys.

        schedule = KeySchedule(Pipeline([self.node]), self.catalog, RunControl())
        nodes.run_all(schedule)
        schedule.close()
        return self.node

    __call__ = execute


def _in_threads(action: Callable[[str], Any], names: list[str]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor  # Only a run with `is_async` needs it.

    with ThreadPoolExecutor() as pool:
        return list(pool.map(action, names))


def _is_heard(call: Any) -> bool:
    """A test's mock in place of pluggy's caller is asked nothing, and gets every call."""
    return bool(call.get_hookimpls() if hasattr(type(call), "get_hookimpls") else call)
