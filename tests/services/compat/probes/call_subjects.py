"""The names that the calls of `random_calls.py` use: Kedro's, and a team's own code."""

# ruff: noqa: F401, F403
import copy
import dataclasses
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from unittest.mock import MagicMock, Mock

import pydantic
from kedro.config import *
from kedro.framework.hooks import _create_hook_manager, hook_impl
from kedro.io import *
from kedro.io import AbstractDataset, AbstractVersionedDataset
from kedro.pipeline import *
from kedro.runner import *
from kedro.runner import AbstractRunner, Task
from kedro.validation import *
from omegaconf import OmegaConf

EARLY, LATE = "2020-01-01T00.00.00.000Z", "2021-01-01T00.00.00.000Z"


def same(x):
    return x


def pair(x, y=2):
    return x, y


def named(x):
    return {"k": x}


def constant():
    return 7


def anything(*args, **kwargs):
    return len(args) + len(kwargs)


def fails(x):
    raise KeyError(x)


def positive(data):
    if data <= 0:
        raise ValueError("not positive")
    return data


class AtMost:
    def __init__(self, most=10):
        self.most = most

    def validate(self, data):
        if data > self.most:
            raise ValueError("too large")
        return data


class Model(pydantic.BaseModel):
    depth: int


@dataclasses.dataclass
class Plain:
    depth: int


def takes_model(x: Model):
    return x.depth


class Note(AbstractVersionedDataset):
    def __init__(self, filepath, version=None, credentials=None):
        super().__init__(PurePosixPath(filepath), version)
        self.credentials = credentials

    def load(self):
        return Path(self._get_load_path()).read_text()

    def save(self, data):
        path = Path(self._get_save_path())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(data))

    def _exists(self):
        return self._version is None and Path(self._filepath).exists()

    def _describe(self):
        return {"filepath": self._filepath}


class Box(AbstractDataset):
    def __init__(self, content=5, metadata=None):
        self.content = content

    def load(self):
        return self.content

    def save(self, data):
        self.content = data

    def _exists(self):
        return True

    def _describe(self):
        return {"content": self.content}


class Duck:
    """Only looks like a dataset."""

    content = 3

    def load(self):
        return self.content

    def save(self, data):
        self.content = data

    def exists(self):
        return True

    def release(self):
        pass


def mock(kind=Mock, **arguments):
    made = kind(**arguments)
    made.load.return_value = 4
    made.exists.return_value = True
    return made


class Listener:
    def __init__(self):
        self.heard = []

    @hook_impl
    def before_node_run(self, node, inputs, is_async, run_id):
        self.heard.append(f"before {node.name} {inputs} {is_async} {run_id}")

    @hook_impl
    def after_dataset_saved(self, dataset_name, data):
        self.heard.append(f"saved {dataset_name} {data}")

    @hook_impl
    def on_node_error(self, error, node):
        self.heard.append(f"error {node.name} {error!r}")


def listening(listener):
    manager = _create_hook_manager()
    manager.register(listener)
    return manager


class LoopRunner(AbstractRunner):
    """A team's runner, which leans on the helpers of its base class."""

    def _get_executor(self, max_workers):
        return None

    def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
        self._logger.info("Running %d nodes", len(pipeline.nodes))
        for node in pipeline.nodes:
            Task(node, catalog, self._is_async, hook_manager, run_id).execute()


class PoolRunner(AbstractRunner):
    def _get_executor(self, max_workers):
        return ThreadPoolExecutor(max_workers)

    def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
        super()._run(pipeline, catalog, hook_manager, run_id)


def names(pipeline):
    return sorted(node.name for node in pipeline.nodes)


def kind(thing):
    return type(thing).__name__


def loaded(outputs):
    return {name: dataset.load() for name, dataset in outputs.items()}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def verdict(result):
    return result.dataset_name, result.status, bool(result), result.enabled, len(result.failures)
