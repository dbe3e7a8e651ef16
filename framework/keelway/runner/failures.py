"""Notes on an exception that say where in a run it arose. The exception keeps its own type."""

import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from keelway.errors import RunError
from keelway.masking import mask

# A signal that comes just before a wait begins, or to another thread, does not end that wait.
SECONDS_TO_NOTICE_A_SIGNAL = 0.5
_NOTE = "_keelway_failure"


class Terminated(BaseException):
    """The process got SIGTERM. Like KeyboardInterrupt, it passes `except Exception`."""


class Failure(NamedTuple):
    node: str
    # Set where the frames were in another process.
    traceback: str | None = None


def raise_terminated(signal_number: int, frame: object) -> None:
    raise Terminated("SIGTERM")


def note_failure(error: BaseException, failure: Failure) -> BaseException:
    vars(error)[_NOTE] = failure
    return error


def failure_of(error: BaseException) -> Failure | None:
    failure: Failure | None = vars(error).get(_NOTE)
    return failure


def log_failure(error: BaseException) -> None:
    """For a caller in Python, where no command line names the node."""
    if failure := failure_of(error):
        logging.getLogger(__name__).error("Node %s failed.", failure.node)


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not Keelway's, with secrets masked."""
    if (failure := failure_of(error)) and failure.traceback:
        return failure.traceback
    ours = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ")
    machinery = tuple(os.sep + name + os.sep for name in ("click", "pluggy"))
    standard_library = os.path.dirname(os.__file__)
    frames = error.__traceback__
    while frames is not None:
        path = frames.tb_frame.f_code.co_filename
        is_standard = path.startswith(standard_library) and "site-packages" not in path
        if not (path.startswith(ours) or is_standard or any(part in path for part in machinery)):
            break
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return mask("".join(lines).rstrip())


@contextmanager
def no_early_success() -> Iterator[None]:
    """A node's `sys.exit(0)` would end the program as if the whole run had succeeded."""
    try:
        yield
    except SystemExit as stop:
        if stop.code or not (failure := failure_of(stop)):
            raise
        raise RunError(
            f"Node {failure.node} exited with status 0, so the run is unfinished. "
            "Return from it, or raise an error."
        ) from None
