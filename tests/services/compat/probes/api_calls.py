"""One call for each line below: what it gives, what it raises and what it warns of."""

# The lines use these names.
# ruff: noqa: F401, F403
import pickle
import re
from functools import partial
from pathlib import Path, PurePosixPath

from kedro.config import *
from kedro.framework.cli import utils as cli
from kedro.framework.context import *
from kedro.io import *
from kedro.io import AbstractDataset, AbstractVersionedDataset, DataCatalog, MemoryDataset
from kedro.io.core import *
from kedro.pipeline import *
from kedro.pipeline import Node, Pipeline
from kedro.pipeline.preview_contract import *
from kedro.runner import *
from kedro.runner import AbstractRunner, Task
from kedro.utils import *
from observing import observe, report


def same(x):
    return x


def pair(x, y=2):
    return x, y


def chunks(x):
    yield from x


def make_tool(size):
    return len


class Note(AbstractVersionedDataset):
    def __init__(self, filepath, version=None, credentials=None):
        super().__init__(PurePosixPath(filepath), version)
        self.credentials = credentials

    def load(self):
        return Path(self._get_load_path()).read_text()

    def save(self, data):
        path = Path(self._get_save_path())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(data)

    def _exists(self):
        return Path(self._get_load_path()).exists()

    def _describe(self):
        return {"filepath": self._filepath, "empty": None}


class OldStyle(AbstractDataset):
    def __init__(self):
        self.saved = []

    def _load(self):
        return self.saved

    def _save(self, data):
        self.saved.append(data)

    def _describe(self):
        return {}


class TaskRunner(AbstractRunner):
    def _get_executor(self, max_workers):
        return None

    def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
        for node in pipeline.nodes:
            Task(node, catalog, self._is_async, hook_manager, run_id).execute()


class PoolRunner(AbstractRunner):
    def _get_executor(self, max_workers):
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(max_workers)

    def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
        super()._run(pipeline, catalog, hook_manager, run_id)


class Option:
    name = "params"


def note(name, **entry):
    entries = {"a": {"type": "__main__.Note", "filepath": name, **entry}}
    return DataCatalog.from_config(entries)


def memory(**data):
    return DataCatalog({name: MemoryDataset(value) for name, value in data.items()})


def loaded(outputs):
    return {name: dataset.load() for name, dataset in outputs.items()}


CHAIN = Pipeline([Node(same, "a", "b", name="first"), Node(same, "b", "c", name="second")])

for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
    if line and not line.startswith("#"):
        observe(line, partial(eval, line, globals()))
report()
