"""Gets a run's catalog and hooks into another process, and a node's memory data there and back."""

import pickle
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from keelway.errors import RunError, listed
from keelway.hooks import create_hook_manager
from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import Traits, held_by, hold, is_stored
from keelway.masking import known_secrets, remember_secret
from keelway.pipeline import Pipeline
from keelway.runner.control import ALWAYS_REBUILT, Data, WorkerInitializer, WorkItem
from keelway.runner.retries import Retry
from keelway.runner.schedule import Job
from keelway.runner.task import NodeRunner

_ADVICE = "Use ThreadRunner or SequentialRunner instead."


class NotShippableError(RunError, AttributeError):
    """Something that the run needs cannot be sent to another process."""


class Shipment(NamedTuple):
    """Parts stay pickled inside, since their classes can be imported only once `open` has begun."""

    initializer: WorkerInitializer | None
    catalog: bytes
    datasets: dict[str, bytes]
    # In the order of registration. None stands for a hook that the initializer builds anew.
    hooks: dict[str, bytes | None]
    is_async: bool
    run_id: str | None
    retries: Mapping[str, Retry]
    read: Collection[str]
    secrets: frozenset[str]

    @contextmanager
    def open(self) -> Iterator[NodeRunner]:
        for secret in self.secrets:
            remember_secret(secret)
        unsent = [name for name, hook in self.hooks.items() if hook is None]
        with self.initializer(unsent) if self.initializer else nullcontext({}) as rebuilt:
            manager = create_hook_manager()
            for name, hook in self.hooks.items():
                if hook is None and name not in rebuilt:
                    raise NotShippableError(f"The hook {name} cannot be pickled. {_ADVICE}")
                manager.register(rebuilt[name] if hook is None else pickle.loads(hook), name)
            catalog = pickle.loads(self.catalog)
            catalog.built.update({name: pickle.loads(it) for name, it in self.datasets.items()})
            yield NodeRunner(catalog, self.is_async, manager, self.run_id, self.retries, self.read)


def pack(pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None) -> Shipment:
    catalog, used = nodes.catalog, pipeline.datasets()
    datasets = {name: pickled_or_none(dataset) for name, dataset in catalog.built.items()}
    if stuck := [name for name in used if datasets[name] is None]:
        raise NotShippableError(f"{listed(stuck)} cannot be pickled for a worker. {_ADVICE}")
    shell = object.__new__(type(catalog))
    vars(shell).update(vars(catalog), _datasets={})
    plugins = nodes.hook_manager.list_name_plugin() if nodes.hook_manager else []
    return Shipment(
        initializer,
        pickle.dumps(shell),
        {name: data for name, data in datasets.items() if data is not None},
        {
            name: None if name.startswith(ALWAYS_REBUILT) else pickled_or_none(hook)
            for name, hook in plugins
            if hook is not None
        },
        nodes.is_async,
        nodes.run_id,
        nodes.retries,
        nodes.read,
        known_secrets(),
    )


def refuse_single_process_datasets(pipeline: Pipeline, nodes: NodeRunner) -> None:
    catalog = nodes.catalog
    if stuck := [name for name in pipeline.datasets() if Traits(catalog[name]).needs_one_process]:
        raise NotShippableError(f"{listed(stuck)} works in one process only. {_ADVICE}")


class Reports:
    """What goes to a worker with a job and comes back: its tracker, and the partitions that each
    incremental dataset has given, which another worker may be the one to confirm."""

    def __init__(self, catalog: DataCatalog) -> None:
        self._catalog = catalog
        self._keys: dict[str, list[str]] = {}

    def sent(self, job: Job) -> bytes:
        names = [*job.item.node.input_names, *job.item.node.confirms]
        known = {name: self._keys[name] for name in names if name in self._keys}
        return pickle.dumps((job.tracker, _loaded_keys(self._catalog, names) | known))

    def received(self, job: Job, report: bytes | None) -> None:
        job.tracker, keys = pickle.loads(report) if report else (None, {})
        self._keys |= keys


def _loaded_keys(catalog: DataCatalog, names: list[str]) -> dict[str, list[str]]:
    found = {name: Traits(catalog[name]).loaded_keys() for name in names if name in catalog}
    return {name: keys for name, keys in found.items() if keys is not None}


class RemoteJob:
    """A job in the worker that it was sent to."""

    def __init__(self, nodes: NodeRunner, item: WorkItem, sent: bytes) -> None:
        self._nodes, self._item = nodes, item
        self._tracker, self._keys = pickle.loads(sent)

    def run(self, memory_inputs: Data) -> Data:
        """Run on the memory data that earlier nodes made, and give back what this one made."""
        catalog, node = self._nodes.catalog, self._item.node
        stored = [name for name in node.inputs + node.outputs if is_stored(catalog[name])]
        job = Job(self._item, tracker=self._tracker)
        if node.each:
            own = memory_inputs.keys() & {*node.each, *node.outputs}
            job.parts = {name: memory_inputs.pop(name) for name in own}
        # Listings and versions that this process has cached predate what other workers saved.
        for name in stored:
            catalog.release(name)
        for name, keys in self._keys.items():
            Traits(catalog[name]).fix_keys(keys)
        put_in_memory(self._nodes, memory_inputs)
        job.last_reader_of = list(memory_inputs)
        self._nodes.run(job)
        names = [name for name in node.outputs if name not in stored]
        made = {it: job.parts[it] for it in names} if node.each else from_memory(self._nodes, names)
        for name in [*memory_inputs, *names]:
            catalog.release(name)
        return made

    def report(self) -> bytes:
        return pickle.dumps(
            (self._tracker, _loaded_keys(self._nodes.catalog, self._item.node.inputs))
        )


def memory_for(nodes: NodeRunner, job: Job, names: Iterable[str]) -> Data:
    """What a worker needs of this process for a job: these memory inputs, and its key's parts."""
    return from_memory(nodes, [it for it in names if it not in job.item.node.each]) | job.parts


def take_back(nodes: NodeRunner, job: Job, made: Data) -> None:
    """Keep in this process what a job has made in a worker's memory."""
    if job.item.key is not None:
        job.parts = made
        return
    for name in job.item.node.outputs:
        nodes.catalog.release(name)
    put_in_memory(nodes, made)


def from_memory(nodes: NodeRunner, names: list[str]) -> Data:
    """Pickling copies the data anyway, and its validator has seen it or will."""
    datasets = {name: nodes.catalog[name] for name in names}
    return {
        name: held_by(dataset) if type(dataset) is MemoryDataset else dataset.load()
        for name, dataset in datasets.items()
    }


def put_in_memory(nodes: NodeRunner, data: Data) -> None:
    for name, value in data.items():
        dataset = nodes.catalog[name]
        if type(dataset) is MemoryDataset:
            hold(dataset, value)
        else:
            dataset.save(value)


def pickled_or_none(value: Any) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:  # Pickling runs the user's code, which may raise anything.
        return None
