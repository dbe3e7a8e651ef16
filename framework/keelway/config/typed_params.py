"""A command line has no types, so a value from it takes the type of the value that it replaces."""

import re
from collections.abc import Mapping
from typing import Any

from keelway.config import scalars
from keelway.config.errors import ConfigError
from keelway.config.slips import meant_by

# Libraries take one of these words or a number, as in `max_features: sqrt`.
_WORDS_FOR_NUMBERS = frozenset(
    {
        "adaptive", "all", "auto", "balanced", "best", "default", "full", "infer", "log2", "max",
        "mean", "median", "min", "mle", "none", "optimal", "scale", "sqrt", "unlimited",
    }
)  # fmt: skip


class TypedParams(dict[str, Any]):
    """Runtime parameters from a command line, which remember how they were typed.

    A project's own code is handed a plain dict, since OmegaConf and PyYAML refuse a subclass.
    """

    def __init__(self, *values: Any) -> None:
        super().__init__(*values)
        #: The text of each unquoted value, by its dotted name.
        self.typed: dict[str, str] = {}

    def needs_texts(self) -> bool:
        """Whether a plain dict would lose something that was typed, such as the 0 of `1.10`."""
        texts = (text for text in self.typed.values() if re.fullmatch(r"[-+]?[\d._]+", text))
        return any(str(scalars.plain_value(text)) != text for text in texts)


def typed_texts(params: Mapping[str, Any]) -> Mapping[str, str]:
    """Nothing for parameters that came from Python or JSON, whose types are their own."""
    return params.typed if isinstance(params, TypedParams) else {}


def with_texts(params: Mapping[str, Any], typed: Mapping[str, str]) -> TypedParams:
    """The parameters with those of the texts that still fit, as a hook may have changed some."""
    joined = TypedParams(params)
    pending: list[tuple[str, Any]] = [*params.items()] if typed else []
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{name}.{key}", item) for key, item in items]
        elif name in typed and (value == typed[name] or value == scalars.plain_value(typed[name])):
            joined.typed[name] = typed[name]
    return joined


def like(replaced: Any, value: Any, name: str, typed: Mapping[str, str]) -> Any:
    """The value of the runtime parameter `name`, in the type of what it replaces."""
    if isinstance(value, dict) and isinstance(replaced, dict):
        prefix = f"{name}." if name else ""
        return {k: like(replaced.get(k), it, f"{prefix}{k}", typed) for k, it in value.items()}
    if isinstance(value, list) and isinstance(replaced, list):
        first = replaced[0] if len(set(map(type, replaced))) == 1 else None
        return [like(first, item, f"{name}.{at}", typed) for at, item in enumerate(value)]
    is_block = isinstance(value, dict) and bool(value)
    if is_block and isinstance(replaced, list) and all(str(key).isdigit() for key in value):
        raise ConfigError(
            f"The parameter '{name}' is a list, and one item of it cannot be set. Give the whole "
            f"list, as in {name}=[a,b]."
        )
    if name not in typed or value is None or isinstance(value, dict | list):
        return value
    text = typed[name]
    if isinstance(replaced, str):
        return value if replaced.lower() in (*_WORDS_FOR_NUMBERS, "???") else text
    if isinstance(replaced, bool):
        return _as_boolean(value, name, text)
    if isinstance(replaced, int | float) and re.fullmatch(r"[-+]?0[0-9]+", text):
        if len(text.lstrip("+-0")) > 1 and not {"8", "9"} & set(text):
            raise ConfigError(
                f"--params: '{name}' is a number, and its leading zero could mean octal. Leave the "
                "zero out, or put the value in quotes if it is text."
            )
        return int(text)
    return value


def _as_boolean(value: Any, name: str, text: str) -> Any:
    """Python takes any text for true. Another word, such as `auto`, may still be meant."""
    if text in ("NO", "ON"):
        return scalars.plain_value(text)
    is_short = text.lower() in ("f", "n", "false", "no", "off")
    if isinstance(value, str) and (is_short or meant_by(text, ["false", "true"])):
        raise ConfigError(f"--params: '{name}' is true or false, and '{text}' is neither.")
    return value


def inside_text(value: Any, name: str, typed: Mapping[str, str]) -> Any:
    """The runtime parameter `name` as a part of a longer text, such as a path."""
    if value is None:
        raise ConfigError(
            f"The runtime parameter '{name}' has no value, and would put the word 'None' in a "
            f"path or a text. Give it one, or write {name}=\"''\" for an empty text."
        )
    text = typed.get(name)
    # `true` and `1e-3` lose nothing by being spelt in Python's way, and paths hold them so.
    is_respelt = text is None or re.fullmatch(r"(?i)true|false|[\d.]+e[-+]\d+", text)
    return value if is_respelt else text
