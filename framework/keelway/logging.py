"""The log handler that a project's `logging.yml` names for the console."""

import logging
import sys
from typing import Any

__all__ = ["ConsoleHandler"]


class ConsoleHandler(logging.Handler):
    """One plain line for each record. Warnings and errors go to stderr, the rest to stdout."""

    # While a progress bar tells what Keelway is doing, its own lines would only repeat that.
    is_under_progress_bar = False

    def __init__(self, level: int | str = logging.NOTSET, **rich_options: Any) -> None:
        super().__init__(level)
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        """Write the record as one line."""
        is_routine = record.levelno < logging.WARNING
        if is_routine and self.is_under_progress_bar and record.name.startswith("keelway."):
            return
        # Looked up each time, since a progress bar or a notebook replaces these streams.
        stream = sys.stdout if is_routine else sys.stderr
        # A record is masked when it is made.
        stream = getattr(stream, "unmasked", stream)
        try:
            stream.write(f"{self.format(record)}\n")
            stream.flush()
        except BrokenPipeError:  # As after `keelway run | head`. The run goes on.
            return
        except Exception:  # As in every handler: logging never fails its caller.
            self.handleError(record)
