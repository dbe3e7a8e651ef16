"""Reads `--params a.b=1,c=[1,2]` and the other comma-separated flags."""

import warnings
from typing import Any

from keelway.config.errors import YamlError
from keelway.config.reader import read_yaml
from keelway.config.syntax import DEEPEST_NESTING
from keelway.errors import InvalidValueError, KeelwayWarning
from keelway.masking import is_secret_key

_OPENING, _CLOSING = "([{", ")]}"


def split_outside_brackets(text: str) -> list[str]:
    """Split at the commas that are in no brackets and in no quoted value."""
    items, start, depth, quote, previous = [], 0, 0, "", ""
    for index, char in enumerate(text):
        if quote:
            quote = "" if char == quote else quote
        elif char in "'\"" and previous in tuple("=,:[{") and text.find(char, index + 1) > 0:
            quote = char
        elif char in _OPENING:
            depth += 1
        elif char in _CLOSING:
            depth = max(depth - 1, 0)
        elif char == "," and not depth:
            items.append(text[start:index])
            start = index + 1
        previous = previous if char == " " else char
    return [item for item in map(str.strip, [*items, text[start:]]) if item]


def parse_params(*texts: str) -> dict[str, Any]:
    """Dots in a key nest it, and each value is read as it would be in a YAML file."""
    params: dict[str, Any] = {}
    items = (item for text in texts for item in split_outside_brackets(text))
    for place, item in enumerate(items, 1):
        key, equals, value = item.partition("=")
        *parents, last = path = key.strip().split(".")
        if not equals or not all(path) or len(path) > DEEPEST_NESTING:
            raise InvalidValueError(
                f"--params takes key=value pairs with commas between them, and item {place} is "
                "not one. Put a value that has a comma in quotes or brackets."
            )
        block = params
        for parent in parents:
            if not isinstance(block.get(parent), dict):
                block[parent] = {}
            block = block[parent]
        block[last] = _value(key.strip(), value.strip())
    return params


def _value(key: str, text: str) -> Any:
    # On a command line these are plain text, though in a file they would start a comment.
    if text[:1] not in "[{'\"" and (
        text[0] in "#&*!|>%@`" or " #" in text or text.startswith("---")
    ):
        return text
    try:
        document = read_yaml(text.encode(errors="replace"), "credentials" * is_secret_key(key))
    except YamlError:
        raise InvalidValueError(
            f"--params: the value of '{key}' cannot be read. Close its brackets and quotes, or "
            "put it in single quotes if it is text."
        ) from None
    for warning in document.warnings:
        message = f"--params {key}: {warning.partition(': ')[2]}"
        warnings.warn(message, KeelwayWarning, stacklevel=1)
    is_block = isinstance(document.data, dict | list) and text[0] not in "[{"
    return text if is_block else document.data
