"""Datasets beside the plain calls that would do their work."""

import os
import shutil
import time

import numpy as np
import pandas as pd

from keelway.io import AbstractDataset
from tests.benchmarks.harness import Row


def seconds(work, before=None):
    def timed():
        if before:
            before()
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return timed


def measure(bench):
    yield from partitions(bench, 200 if bench.quick else 20_000)
    yield clean_csv(bench, 10_000 if bench.quick else 1_000_000)


def partitions(bench, count):
    folder = f"{bench.folder}/parts"
    texts = {f"{number:05}": f"row {number}\n" for number in range(count)}
    entry = {"type": "partitions.PartitionedDataset", "path": folder, "filename_suffix": ".txt"}
    dataset = AbstractDataset.from_config("parts", entry | {"dataset": "text.TextDataset"})

    def empty():
        shutil.rmtree(folder, ignore_errors=True)
        os.mkdir(folder)

    def save_plainly():
        for name, text in texts.items():
            with open(f"{folder}/.draft", "w") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            os.replace(f"{folder}/.draft", f"{folder}/{name}.txt")

    def load_plainly():
        loaded = {}
        for name in sorted(os.listdir(folder)):
            with open(f"{folder}/{name}") as file:
                loaded[name.removesuffix(".txt")] = file.read()
        assert loaded == texts

    def load():
        assert {name: part() for name, part in dataset.load().items()} == texts

    saves = seconds(lambda: dataset.save(texts), empty), seconds(save_plainly, empty)
    ours, theirs = bench.in_turns(*saves, rounds=3)
    yield Row("Saving 20,000 partitions", ours, "sync and rename", theirs, at_most=1.3)
    ours, theirs = bench.in_turns(seconds(load), seconds(load_plainly))
    yield Row("Loading 20,000 partitions", ours, "a plain loop", theirs, at_most=1.5)


def clean_csv(bench, count):
    path, numbers = bench.folder / "clean.csv", np.arange(count)
    pd.DataFrame({"city": "Oslo", "id": numbers, "delay": numbers / 8}).to_csv(path, index=False)
    dataset = AbstractDataset.from_config("csv", {"type": "pandas.CSVDataset", "filepath": path})
    ours, theirs = bench.in_turns(seconds(dataset.load), seconds(lambda: pd.read_csv(path)))
    return Row("Loading a clean CSV file, 1,000,000 rows", ours, "pandas", theirs, at_most=1.05)
