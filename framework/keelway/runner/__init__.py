"""Runners carry out a pipeline: in order, in threads, or in processes."""

from keelway.runner.parallel_runner import ParallelRunner
from keelway.runner.runner import AbstractRunner, SequentialRunner, ThreadRunner
from keelway.runner.task import Task

__all__ = ["AbstractRunner", "ParallelRunner", "SequentialRunner", "Task", "ThreadRunner"]
