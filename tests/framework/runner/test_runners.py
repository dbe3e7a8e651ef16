import io
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

from keelway import (
    DataCatalog,
    KeelwayError,
    ParallelRunner,
    Pipeline,
    SequentialRunner,
    ThreadRunner,
    node,
)
from keelway.io import AbstractDataset
from keelway.runner import AbstractRunner, Task


class Appending(AbstractDataset):
    def __init__(self):
        self.saved, self.confirmed = [], 0

    def load(self):
        return self.saved

    def save(self, data):
        self.saved.append(data)

    def confirm(self):
        self.confirmed += 1

    def _describe(self):
        return {}


def test_a_generator_node_is_saved_chunk_by_chunk_and_an_iterator_whole():
    def chunks():
        yield 1, "a"
        yield 2, "b"

    stream = io.StringIO("x\ny\n")
    catalog = DataCatalog({name: Appending() for name in ("numbers", "letters", "file")})
    nodes = [node(chunks, None, ["numbers", "letters"]), node(lambda: stream, None, "file")]
    SequentialRunner().run(Pipeline(nodes), catalog)
    assert [catalog.load(name) for name in catalog] == [[1, 2], ["a", "b"], [stream]]


def test_a_dataset_is_confirmed_only_when_its_node_succeeds():
    catalog = DataCatalog({"feed": Appending()})
    with pytest.raises(IndexError):
        SequentialRunner().run(
            Pipeline([node(lambda x: x[0], "feed", "a", confirms="feed")]), catalog
        )
    SequentialRunner().run(Pipeline([node(len, "feed", "a", confirms="feed")]), catalog)
    assert catalog["feed"].confirmed == 1


def spoil(data):
    if isinstance(data, pd.DataFrame):
        data.iloc[0, 0] = 9
    elif isinstance(data, pl.DataFrame):
        data[0, 0] = 9
    else:
        data[0][0] = 9
    return 0


@pytest.mark.parametrize(
    "runner", [SequentialRunner(), ThreadRunner(2), SequentialRunner(is_async=True)]
)
@pytest.mark.parametrize("make", [list, np.array, pd.DataFrame, pl.DataFrame])
def test_a_node_that_changes_its_input_changes_nothing_for_others(runner, make):
    pipeline = Pipeline(
        [
            node(lambda: make([[1]]), None, "made"),
            node(spoil, "made", "a"),
            node(spoil, "given", "b"),
            node(
                lambda x, y, *_: [np.asarray(x)[0, 0], np.asarray(y)[0, 0]],
                ["made", "given", "a", "b"],
                "seen",
            ),
        ]
    )
    assert runner.run(pipeline, DataCatalog({"given": make([[1]])}))["seen"].load() == [1, 1]


def test_an_array_that_a_node_keeps_is_not_handed_over():
    kept = np.zeros((1, 1))
    SequentialRunner().run(
        Pipeline([node(lambda: kept, None, "a"), node(spoil, "a", "b")]), DataCatalog()
    )
    assert kept[0, 0] == 0


def test_memory_is_let_go_after_its_last_reader():
    catalog = DataCatalog({"a": 1})
    SequentialRunner().run(Pipeline([node(str, "a", "b"), node(len, "b", "c")]), catalog)
    assert [catalog.exists(name) for name in "abc"] == [True, False, True]


def test_threads_run_side_by_side():
    both = threading.Barrier(2, timeout=60)
    pipeline = Pipeline([node(both.wait, None, name) for name in "ab"])
    assert {data.load() for data in ThreadRunner(2).run(pipeline, DataCatalog()).values()} == {0, 1}


def test_workers_need_not_pickle_a_dataset_that_the_run_does_not_use(monkeypatch):
    monkeypatch.setenv("KEELWAY_MP_CONTEXT", "spawn")
    catalog = DataCatalog({"a": [1, 2], "unused": Appending()})
    catalog.save("unused", threading.Lock())
    assert ParallelRunner().run(Pipeline([node(sum, "a", "b")]), catalog)["b"].load() == 3
    with pytest.raises(KeelwayError, match="'unused' cannot be pickled"):
        ParallelRunner().run(Pipeline([node(len, "unused", "c")]), catalog)


def test_a_missing_input_stops_the_run_before_any_node():
    ran = []
    pipeline = Pipeline(
        [node(lambda: ran.append(1) or 1, None, "a"), node(max, ["a", "flihgts"], "b")]
    )
    with pytest.raises(ValueError, match=r"Nothing provides 'flihgts'.*Did you mean 'flights'"):
        SequentialRunner().run(pipeline, DataCatalog({"flights": 1}))
    assert not ran


def test_a_custom_runner_executes_tasks():
    class Plain(AbstractRunner):
        def _get_executor(self, max_workers): ...

        def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
            for each in pipeline.nodes:
                Task(each, catalog, False, hook_manager, run_id).execute()

    assert Plain().run(Pipeline([node(abs, "a", "b")]), DataCatalog({"a": -1}))["b"].load() == 1
