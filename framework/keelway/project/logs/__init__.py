"""Sets up logging for a process that Keelway starts. As a library, Keelway leaves logging alone."""

# JSON lines and the logging file are imported late, for the runs that use them.
import logging
import os
from typing import Any

from keelway.logging import ConsoleHandler
from keelway.masking import mask
from keelway.masking.streams import mask_standard_streams
from keelway.project.logs.config_file import apply_logging_file, find_logging_file
from keelway.project.project import Project


def configure_logging(project: Project) -> None:
    """From the project's `logging.yml` if it has one, or else to the console.

    From then on secrets are masked in every record, and in all that the process prints.
    """
    mask_standard_streams()
    logging.setLogRecordFactory(_MaskedRecord)
    root = logging.getLogger()
    for name in ("keelway", "keelway_plugins", project.package_name):
        logging.getLogger(name).setLevel(logging.INFO)
    if path := find_logging_file(project.path):
        apply_logging_file(path)
    if not root.handlers and not logging.getLogger("keelway").handlers:
        root.addHandler(ConsoleHandler())
    if logs_as_json():
        from keelway.project.logs.json_lines import JsonFormatter

        for handler in root.handlers:
            handler.setFormatter(JsonFormatter())


def is_configured() -> bool:
    return logging.getLogRecordFactory() is _MaskedRecord


def logs_as_json() -> bool:
    return os.environ.get("KEELWAY_LOG_FORMAT", "").lower() == "json"


def label_logs(run_id: str, tenant: str | None) -> None:
    if logs_as_json():
        from keelway.project.logs import json_lines

        json_lines.label_logs(run_id=run_id, tenant=tenant)


class _MaskedRecord(logging.LogRecord):
    """Masking the record covers every handler, also those that a project's code adds later."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.exc_info:
            self.exc_text = mask(logging.Formatter().formatException(self.exc_info))

    def getMessage(self) -> str:
        return mask(super().getMessage())
