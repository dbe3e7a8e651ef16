import os

import pytest

from tests.framework.running.key_model import KeyModel
from tests.framework.running.model import Model

RUNNERS = [("--runner", name) for name in ("SequentialRunner", "ThreadRunner", "ParallelRunner")]


@pytest.mark.parametrize("seed", range(int(os.environ.get("KEELWAY_TEST_SEEDS", "12"))))
def test_whatever_happens_the_outputs_are_a_clean_runs_or_it_says_why(
    seed, tmp_path, forking, record_property
):
    counts = Model(seed, tmp_path, forking, RUNNERS).live(events=6)
    record_property("counts", dict(counts))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KEELWAY_TEST_SEEDS", "8"))))
def test_whatever_happens_to_keys_the_outputs_are_a_clean_runs(
    seed, tmp_path, forking, record_property
):
    counts = KeyModel(seed, tmp_path, forking, RUNNERS).live(events=5)
    record_property("counts", dict(counts))
