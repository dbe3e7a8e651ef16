"""What a node costs under DaskRunner, beside a plain future on the same two workers."""

import logging
import operator
import time
from functools import partial

from keelway import DataCatalog, Node, Pipeline
from keelway.runner import DaskRunner
from tests.benchmarks.harness import Row


def measure(bench):
    from distributed import Client, LocalCluster

    size = 20 if bench.quick else 500
    step = partial(operator.add, 1)
    # For each node, the number of the one whose output it reads.
    shapes = {"in a chain": list(range(size)), "side by side": [0] * size}

    def with_keelway(sources):
        nodes = [Node(step, f"d{a}", f"d{n}", name=f"n{n}") for n, a in enumerate(sources, 1)]
        outputs = DaskRunner(cluster.scheduler_address).run(Pipeline(nodes), DataCatalog({"d0": 0}))
        return outputs[f"d{size}"].load()

    def with_futures(sources):
        futures = [0]
        for source in sources:
            futures.append(client.submit(step, futures[source], pure=False))
        return client.gather(futures)[-1]

    def milliseconds_each(run, sources):
        started = time.perf_counter()
        assert run(sources) == sources[-1] + 1
        return (time.perf_counter() - started) * 1000 / size

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        for shape, sources in shapes.items():
            contenders = (
                partial(milliseconds_each, run, sources) for run in (with_keelway, with_futures)
            )
            ours, theirs = bench.in_turns(*contenders, rounds=3)
            yield Row(f"Dask: each of {size} nodes {shape}", ours, "plain futures", theirs, "ms")
