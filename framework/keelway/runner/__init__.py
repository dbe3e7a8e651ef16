"""Runners carry out a pipeline: in order, in threads, in processes, or on a cluster."""

from keelway.runner.dask.runner import DaskRunner
from keelway.runner.processes.runner import ParallelRunner
from keelway.runner.runner import AbstractRunner, SequentialRunner, ThreadRunner
from keelway.runner.task import Task

__all__ = [
    "AbstractRunner",
    "DaskRunner",
    "ParallelRunner",
    "SequentialRunner",
    "Task",
    "ThreadRunner",
]
