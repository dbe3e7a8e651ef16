"""Notes on an exception that say where in a run it arose. The exception keeps its own type."""

import os
import pickle
import sysconfig
import traceback
from contextlib import suppress
from typing import NamedTuple

from keelway.errors import KeelwayError, RunError
from keelway.masking import mask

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


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not Keelway's, with secrets masked."""
    if (failure := failure_of(error)) and failure.traceback:
        return failure.traceback
    ours = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ")
    machinery = tuple(os.sep + name + os.sep for name in ("click", "pluggy"))
    standard_library = sysconfig.get_path("stdlib")
    frames = error.__traceback__
    while frames is not None:
        path = frames.tb_frame.f_code.co_filename
        is_standard = path.startswith(standard_library) and "site-packages" not in path
        if not (path.startswith(ours) or is_standard or any(part in path for part in machinery)):
            break
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return mask("".join(lines).rstrip())


def pickled_error(error: BaseException, node: str) -> bytes:
    """For the way to another process, with its traceback as text."""
    failure = failure_of(error) or Failure(node)
    failure = failure._replace(traceback=user_traceback(error))
    sendable: BaseException = RunError(
        str(error) if isinstance(error, KeelwayError) else failure.traceback
    )
    # Exceptions with their own constructor often pickle, and then fail to unpickle.
    with suppress(Exception):
        sendable = pickle.loads(pickle.dumps(error))
    return pickle.dumps(_Noted(sendable, failure))


class _Noted:
    """Unpickles as the error with its note, which an error's own `__reduce__` might drop."""

    def __init__(self, error: BaseException, failure: Failure) -> None:
        self._arguments = error, failure

    def __reduce__(self) -> tuple[object, ...]:
        return note_failure, self._arguments
