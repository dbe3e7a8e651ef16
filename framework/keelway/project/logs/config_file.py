"""Reads `logging.yml`. Python would call whatever it names, so each name is checked first."""

import logging
import sys
from collections.abc import Iterator
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Any

from keelway.config import ConfigError
from keelway.config.reader import read_yaml
from keelway.kedro_names import CONSOLE_HANDLER, PACKAGE, both_spellings, variable, variables

_OWN_MODULES = ("logging", "logging.handlers", *both_spellings("logging"))
_SECTIONS = {
    "handlers": logging.Handler,
    "formatters": logging.Formatter,
    "filters": logging.Filter,
}
_STREAMS = ("ext://sys.stdout", "ext://sys.stderr")


class LoggingError(ConfigError):
    def __init__(self, cause: str, *keys: Any) -> None:
        super().__init__(cause)
        self.keys = keys


def find_logging_file(project_path: Path) -> Path | None:
    if named := variable("LOGGING_CONFIG"):
        return Path(named)
    candidates = (project_path / "conf" / name for name in ("logging.yml", "logging.yaml"))
    return next((path for path in candidates if path.is_file()), None)


def apply_logging_file(path: Path) -> None:
    try:
        document = read_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        if document.data is not None:
            apply_logging_config(document.data)
    except LoggingError as error:
        raise ConfigError(str(error), document.locate(*error.keys)) from None


def apply_logging_config(config: Any) -> None:
    """`logging.config.dictConfig`, within the allowlist. The logger `kedro` also means ours."""
    from logging.config import dictConfig  # Only for a project that has a logging file.

    if not isinstance(config, dict):
        raise LoggingError("Logging config is a block of keys that starts with 'version: 1'.")
    config = {"disable_existing_loggers": False} | deepcopy(config)
    for keys, value in _leaves(config, ()):
        _check_value(keys, value)
    try:
        for section in _SECTIONS:
            for name, entry in (config.get(section) or {}).items():
                _resolve_class(entry, section, name)
        loggers = config.get("loggers") or {}
        handlers = config.get("handlers") or {}
        for entry in (config.get("root") or {}, *loggers.values(), *handlers.values()):
            if isinstance(entry.get("level"), str):
                entry["level"] = entry["level"].upper()
        for name in [name for name in loggers if name.partition(".")[0] == PACKAGE]:
            loggers.setdefault(name.replace(PACKAGE, "keelway", 1), loggers[name])
        dictConfig(config)
    except LoggingError:
        raise
    except (ValueError, TypeError, AttributeError) as error:
        cause = f"{error}: {error.__cause__}" if error.__cause__ else error
        raise LoggingError(f"Logging cannot be set up ({cause}).") from None


def _check_value(keys: tuple[Any, ...], value: Any) -> None:
    if "()" in keys:
        raise LoggingError("'()' could call any code, so it is refused. Use 'class'.", *keys)
    is_external = isinstance(value, str) and value.startswith("ext://") and value not in _STREAMS
    if is_external or (keys[0] == "handlers" and keys[2:3] in (("queue",), ("listener",))):
        name = str(value).removeprefix("ext://")
        if not name.startswith("socket.SOCK_"):
            _check_module(name.replace(".SysLogHandler.", "."), keys)


def _resolve_class(entry: dict[str, Any], section: str, name: str) -> None:
    if "class" not in entry:
        return
    path, keys = str(entry["class"]), (section, name, "class")
    if path == CONSOLE_HANDLER:
        path = entry["class"] = "keelway.logging.ConsoleHandler"
    _check_module(path, keys)
    module, _, attribute = path.rpartition(".")
    try:
        cls = getattr(sys.modules.get(module) or import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise LoggingError(f"'{path}' cannot be imported ({error}).", *keys) from None
    if not (isinstance(cls, type) and issubclass(cls, _SECTIONS[section])):
        raise LoggingError(f"'{path}' is not a logging.{_SECTIONS[section].__name__}.", *keys)
    if section == "filters":
        del entry["class"]
        entry["()"] = cls


def _check_module(path: str, keys: tuple[Any, ...]) -> None:
    module = path.rpartition(".")[0]
    listed = ",".join(variables("LOGGING_MODULE_ALLOWLIST"))
    prefixes = tuple(f"{prefix.strip()}." for prefix in listed.split(",") if prefix.strip())
    if module not in _OWN_MODULES and not f"{module}.".startswith(prefixes):
        raise LoggingError(
            f"'{path}' is outside the modules that logging config may use. If you trust it, add "
            f"{module or 'its module'} to KEELWAY_LOGGING_MODULE_ALLOWLIST.",
            *keys,
        )


def _leaves(value: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value
