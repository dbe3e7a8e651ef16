"""Prints the milliseconds that a node and a plain future each cost, on the same two workers.

Run as `python dask_work.py SHAPE SIZE`, in an environment that has Keelway and Dask.
"""

import logging
import operator
import sys
import time
from functools import partial

from distributed import Client, LocalCluster

from keelway import DataCatalog, Node, Pipeline
from keelway.runner import DaskRunner

step = partial(operator.add, 1)


def with_keelway(client, sources):
    nodes = [Node(step, f"d{a}", f"d{n}", name=f"n{n}") for n, a in enumerate(sources, 1)]
    outputs = DaskRunner(client.scheduler.address).run(Pipeline(nodes), DataCatalog({"d0": 0}))
    return outputs[f"d{len(sources)}"].load()


def with_futures(client, sources):
    futures = [0]
    for source in sources:
        futures.append(client.submit(step, futures[source], pure=False))
    return client.gather(futures)[-1]


def milliseconds_each(run, client, sources):
    started = time.perf_counter()
    assert run(client, sources) == sources[-1] + 1
    return (time.perf_counter() - started) * 1000 / len(sources)


if __name__ == "__main__":
    size = int(sys.argv[2])
    # For each node, the number of the one whose output it reads.
    sources = list(range(size)) if sys.argv[1] == "chain" else [0] * size
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        runs = with_keelway, with_futures
        turns = [[milliseconds_each(run, client, sources) for run in runs] for _ in range(3)]
    print("least:", *map(min, zip(*turns, strict=True)))
