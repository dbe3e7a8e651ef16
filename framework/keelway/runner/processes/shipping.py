"""Gets a run's catalog and hooks into another process, and a node's memory data there and back."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from keelway.errors import RunError, listed
from keelway.hooks import create_hook_manager
from keelway.io import MemoryDataset
from keelway.masking import known_secrets, remember_secret
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import Retry, WorkerInitializer
from keelway.runner.task import Data, NodeRunner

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
            catalog._datasets = {name: pickle.loads(data) for name, data in self.datasets.items()}
            yield NodeRunner(catalog, self.is_async, manager, self.run_id, self.retries)


def pack(pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None) -> Shipment:
    catalog, used = nodes.catalog, pipeline.datasets()
    datasets = {name: _pickled(dataset) for name, dataset in catalog._datasets.items()}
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
            name: None if name.startswith(ALWAYS_REBUILT) else _pickled(hook)
            for name, hook in plugins
            if hook is not None
        },
        nodes.is_async,
        nodes.run_id,
        nodes.retries,
        known_secrets(),
    )


# Hooks registered under this prefix hold connections, and are written to start afresh in a worker.
ALWAYS_REBUILT = "approved:"


def refuse_single_process_datasets(pipeline: Pipeline, nodes: NodeRunner) -> None:
    if stuck := [name for name in pipeline.datasets() if nodes.catalog[name]._SINGLE_PROCESS]:
        raise NotShippableError(f"{listed(stuck)} works in one process only. {_ADVICE}")


def run_in_worker(nodes: NodeRunner, node: Node, memory_inputs: Data) -> Data:
    """Run a node on the memory data that earlier nodes made, and give back what it made."""
    catalog = nodes.catalog
    stored = [name for name in node.inputs + node.outputs if not catalog[name]._EPHEMERAL]
    # Listings and versions that this process has cached predate what other workers saved.
    for name in stored:
        catalog.release(name)
    put_in_memory(nodes, memory_inputs)
    nodes.run(node, list(memory_inputs))
    made = from_memory(nodes, [name for name in node.outputs if name not in stored])
    for name in [*memory_inputs, *made]:
        catalog.release(name)
    return made


def from_memory(nodes: NodeRunner, names: list[str]) -> Data:
    """Pickling copies the data anyway, and its validator has seen it or will."""
    datasets = {name: nodes.catalog[name] for name in names}
    return {
        name: dataset._data if type(dataset) is MemoryDataset else dataset.load()
        for name, dataset in datasets.items()
    }


def put_in_memory(nodes: NodeRunner, data: Data) -> None:
    for name, value in data.items():
        dataset = nodes.catalog[name]
        if type(dataset) is MemoryDataset:
            dataset._data = value
        else:
            dataset.save(value)


def _pickled(value: Any) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:
        return None
