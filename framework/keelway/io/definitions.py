"""Turns a catalog entry into a dataset."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from typing import Any

from keelway.errors import DatasetError, MissingExtraError, Position, did_you_mean
from keelway.io.dataset_types import dataset_class
from keelway.io.versions import Version, generate_timestamp
from keelway.masking import remember_secrets_in

# Given an entry's name and keys inside it, where the user wrote them.
Locate = Callable[..., Position | None]
# Options that libraries take as true or false without looking at their type.
_SWITCHES = (
    "index", "keep_default_na", "na_filter", "dayfirst", "skip_blank_lines", "skipinitialspace",
    "lines", "sort_keys", "ensure_ascii", "allow_unicode", "default_flow_style", "convert_dates",
)  # fmt: skip


def parse_dataset_definition(
    config: dict[str, Any], load_version: str | None = None, save_version: str | None = None
) -> tuple[Any, dict[str, Any]]:
    """The class that an entry names, and the arguments to call it with."""
    arguments: dict[str, Any] = copy_entry(config)
    if "type" not in arguments:
        raise DatasetError(lacks_type(arguments))
    named = arguments.pop("type")
    cls = dataset_class(named) if isinstance(named, str) else named
    if not (isinstance(cls, type) and issubclass(cls, import_module("keelway.io").AbstractDataset)):
        raise DatasetError(f"Its type, {named!r}, is not a subclass of AbstractDataset.")
    arguments.pop("validator", None)
    # The catalog decides versions, so that one run saves all its datasets under one.
    arguments.pop("version", None)
    refuse_misread_arguments(arguments, partial(_switches_of, cls), "spark" in cls.__module__)
    if arguments.pop("versioned", False) or getattr(cls, "versioned", False):
        arguments["version"] = Version(load_version, save_version or generate_timestamp())
    return cls, arguments


def lacks_type(entry: dict[str, Any]) -> str:
    """What to say of an entry without a `type`."""
    if typo := next((key for key in entry if did_you_mean(str(key), ["type"])), None):
        return f"It has no 'type'. Is '{typo}' a misspelling of it?"
    return "It has no 'type'. Add one or, if it is only a template, start its name with '_'."


def refuse_misread_arguments(
    arguments: dict[str, Any], switches: Callable[[], Collection[str]], is_spark: bool
) -> None:
    """Raise `DatasetError` for an argument that would be accepted, and not do what it says.

    `switches` gives the names of the dataset's arguments that are true or false.
    """
    if isinstance(inner := arguments.get("dataset"), dict) and inner.get("validator"):
        raise DatasetError(
            "A 'validator' under 'dataset' would not run. Move it up, beside 'type'."
        )
    # To Python any text is true, so `overwrite: "false"` would overwrite.
    texts = (key for key, value in arguments.items() if _spells_false(value))
    found = [key for key in texts if key in ("versioned", *switches())]
    # Spark takes its options as text.
    for block in () if is_spark else ("load_args", "save_args"):
        if isinstance(options := arguments.get(block), dict):
            found += [key for key in _SWITCHES if _spells_false(options.get(key))]
    if found:
        raise DatasetError(
            f"Its '{found[0]}' is a text, which would count as true. Write false, without quotes."
        )


def _switches_of(cls: type) -> list[str]:
    parameters = inspect.signature(cls).parameters
    return [name for name, it in parameters.items() if isinstance(it.default, bool)]


def _spells_false(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("false", "no", "off", "0", "none")


def build_dataset(
    name: str,
    config: dict[str, Any],
    load_version: str | None = None,
    save_version: str | None = None,
    locate: Locate | None = None,
) -> Any:
    remember_secrets_in(config)
    key = "versioned" if _spells_false(config.get("versioned")) else "type"
    misfit = None
    try:
        cls, arguments = parse_dataset_definition(config, load_version, save_version)
        try:
            return cls(**arguments)
        except TypeError:
            misfit = _misfit(cls, arguments)
            raise
    except Exception as error:  # A dataset's constructor may raise anything.
        expected = isinstance(error, DatasetError | MissingExtraError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        key, cause = misfit or (key, cause)
        placed = in_own_file(cause, key, locate) if locate else (cause, None)
        raise entry_error(name, *placed) from error


def in_own_file(cause: str, key: str, locate: Locate) -> tuple[str, Position | None]:
    """The cause and its place. Only an entry that this one replaces may have the key at fault."""
    entry, setting = locate(), locate(key)
    if entry and setting and entry.path != setting.path:
        whole = f"An entry is replaced whole, so nothing of the one in {setting.path} is kept."
        return f"{cause} {whole}", entry
    return cause, setting or entry


def entry_error(name: str, cause: str, position: Position | None) -> DatasetError:
    return DatasetError(f"{f'{position}: ' if position else ''}Catalog entry '{name}': {cause}")


def copy_entry(entry: Any) -> Any:
    """Copies the containers of an entry, and shares the objects in them, such as clients."""
    if type(entry) is dict:
        return {key: copy_entry(item) for key, item in entry.items()}
    return [copy_entry(item) for item in entry] if type(entry) is list else entry


def _misfit(cls: type, arguments: dict[str, Any]) -> tuple[str, str] | None:
    """The key that the class does not take or cannot do without, and a sentence about it."""
    parameters = inspect.signature(cls).parameters
    named = {n: p for n, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for key in arguments:
        if key == "version" and key not in named and not takes_any:
            return "versioned", f"{cls.__name__} cannot be versioned. Remove 'versioned'."
        hint = did_you_mean(str(key), [*named, "versioned", "validator"])
        if key not in named and (hint or not takes_any):
            takes = f" It takes {', '.join(name for name in named if name != 'version')}."
            return key, f"{cls.__name__} has no setting '{key}'.{hint or takes}"
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            return name, f"{cls.__name__} needs '{name}'. Add it."
    return None
