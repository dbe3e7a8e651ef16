"""The one place where an exception becomes a message and an exit status."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

from keelway.errors import KeelwayDeprecationWarning, KeelwayError, KeelwayWarning
from keelway.masking import mask

_ADVICE = "_keelway_advice"
_STOPPED = {"KeyboardInterrupt": 130, "Terminated": 143}


def advise(error: BaseException, line: str) -> None:
    """Have a line printed below the error."""
    vars(error)[_ADVICE] = line


@contextmanager
def error_boundary() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.filterwarnings("default", category=KeelwayDeprecationWarning)
            warnings.showwarning = partial(_show_warning, set())
            yield
    except (click.ClickException, click.Abort, click.exceptions.Exit, SystemExit, BrokenPipeError):
        raise
    except BaseException as error:  # The program's boundary: every failure becomes a message.
        _say("error", "\n".join(filter(None, [_explain(error), vars(error).get(_ADVICE)])))
        status = _STOPPED.get(type(error).__name__)
        # Python would wait at exit for a node that is stuck in a thread.
        if status and any(not thread.daemon for thread in threading.enumerate()[1:]):
            sys.stdout.flush()
            os._exit(status)
        sys.exit(status or (error.exit_code if isinstance(error, KeelwayError) else 1))


def _explain(error: BaseException) -> str:
    from keelway.runner.failures import failure_of, user_traceback

    failure = failure_of(error)
    if type(error).__name__ in _STOPPED:
        return f"Stopped in node {failure.node}." if failure else "Stopped."
    if isinstance(error, UnicodeEncodeError) and sys.getfilesystemencoding() == "ascii":
        return mask(f"Error: {error.object!a} needs a UTF-8 locale. Set LC_ALL=C.UTF-8.")
    if not isinstance(error, KeelwayError):
        return user_traceback(error) + (f"\nError: Node {failure.node} failed." if failure else "")
    cause = error.__cause__ if error.shows_cause else None
    frames = f"{user_traceback(cause)}\n" if cause else ""
    is_unnamed = failure and failure.node not in str(error)
    return f"{frames}Error: {error}" + (
        f"\nThis was in node {failure.node}." if failure and is_unnamed else ""
    )


def _show_warning(
    shown: set[str], message: Warning, category: type[Warning], *place: Any, **_: Any
) -> None:
    is_ours = issubclass(category, KeelwayWarning | KeelwayDeprecationWarning)
    text = (
        f"Warning: {message}" if is_ours else warnings.formatwarning(message, category, *place[:2])
    )
    # Python's own memory of what it has shown is wiped whenever a library changes the filters.
    if text not in shown:
        shown.add(text)
        _say("warning", text.rstrip())


def _say(level: str, text: str) -> None:
    logs = sys.modules.get("keelway.project.logs")
    if logs and logs.is_configured() and logs.logs_as_json():
        import logging

        getattr(logging.getLogger(__name__), level)("%s", text)
    else:
        click.echo(mask(text), err=True)
