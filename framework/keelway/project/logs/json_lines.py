"""Log records as one JSON object a line, for production."""

import json
import logging
from datetime import datetime, timezone

from keelway.masking import mask, mask_values

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "markup", "rich_format"}


class JsonFormatter(logging.Formatter):
    """What a caller passes as `extra` becomes keys of the object."""

    labels: tuple[tuple[str, str], ...] = ()

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, timezone.utc)
        line = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": mask(record.getMessage()),
            **dict(self.labels),
        }
        if record.exc_info:
            line["traceback"] = mask(self.formatException(record.exc_info))
        extra = {
            key: vars(record)[key] for key in sorted(vars(record).keys() - _STANDARD - {*line})
        }
        # Masked before encoding, since escapes would hide a secret from the search for it.
        plain = json.loads(json.dumps(extra, default=str, skipkeys=True), parse_constant=str)
        return json.dumps(line | mask_values(plain))


def label_logs(**labels: str | None) -> None:
    """Put these keys, such as the run id, on every JSON line from now on."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler.formatter, JsonFormatter):
            handler.formatter.labels = tuple((key, text) for key, text in labels.items() if text)
