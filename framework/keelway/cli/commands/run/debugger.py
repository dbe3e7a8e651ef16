"""`keelway run --pdb`"""

import inspect
import pdb
import sys
import traceback
from typing import Any

import click

from keelway.masking import mask
from keelway.runner import AbstractRunner, SequentialRunner, ThreadRunner
from keelway.runner.control import Observer, WorkItem
from keelway.runner.failures import failure_of, user_traceback

_ADVICE = "--pdb needs the nodes in this process. Use the default runner, or ThreadRunner."


def require_one_process(runner: AbstractRunner) -> None:
    if runner.has_own_loop or not isinstance(runner, SequentialRunner | ThreadRunner):
        raise click.UsageError(_ADVICE)


class Debugger(Observer):
    """Opens while the run is still under way, so that its connections and credentials work."""

    def node_failed(self, item: WorkItem, error: BaseException) -> None:
        if not isinstance(error, Exception) or type(error).__name__ == "BdbQuit":
            return
        # A resumed run takes its runner from its record.
        if (failure := failure_of(error)) and failure.traceback:
            click.echo(_ADVICE, err=True)
            return
        if error.__traceback__ is None:
            return
        click.echo(f"{user_traceback(error)}\n{mask(item.name)} failed. Type q to leave.", err=True)
        function = item.node.func
        while hasattr(function, "func"):
            function = function.func
        debugger = _InFrame(getattr(inspect.unwrap(function), "__code__", None))
        debugger.reset()
        debugger.interaction(None, _with_code(error, debugger.code).__traceback__)
        sys.stdout.flush()


def _with_code(error: BaseException, code: object) -> BaseException:
    """The error, or the one among its causes, whose frames include the node's."""
    cause: BaseException | None = error
    while cause:
        if any(frame.f_code is code for frame, _ in traceback.walk_tb(cause.__traceback__)):
            return cause
        cause = cause.__cause__
    return error


class _InFrame(pdb.Pdb):
    """Starts in the node's function, and not in the depths of a library that it called."""

    def __init__(self, code: object) -> None:
        super().__init__(nosigint=True)
        self.code = code

    def get_stack(self, f: Any, t: Any) -> tuple[list[Any], int]:
        stack, innermost = super().get_stack(f, t)
        places = [at for at, (frame, _) in enumerate(stack) if frame.f_code is self.code]
        return stack, places[-1] if places else innermost
