"""Reads `--params a.b=1,c=[1,2]` and the other comma-separated flags."""

import re
from typing import Any

import yaml

from keelway.config import scalars
from keelway.config.errors import YamlError
from keelway.config.reader import read_yaml
from keelway.config.syntax import DEEPEST_NESTING
from keelway.config.typed_params import TypedParams
from keelway.errors import InvalidValueError

_OPENING, _CLOSING = "([{", ")]}"


def split_outside_brackets(text: str) -> list[str]:
    """Split at the commas that are in no brackets and in no quotes.

    An item that is in quotes as a whole loses them, so that a name can hold a comma.
    """
    items, start, depth, quote, previous = [], 0, 0, "", ""
    for index, char in enumerate(text):
        if quote:
            quote = "" if char == quote else quote
        elif char in "'\"" and previous in ("", char, *"=,:[{") and text.find(char, index + 1) > 0:
            quote = char
        elif char in _OPENING:
            depth += 1
        elif char in _CLOSING:
            depth = max(depth - 1, 0)
        elif char == "," and not depth:
            items.append(text[start:index])
            start = index + 1
        previous = previous if char == " " else char
    return [_unquoted(item) for item in map(str.strip, [*items, text[start:]]) if item]


def as_list_item(name: str) -> str:
    """The name, quoted if `split_outside_brackets` would not give it back as it is."""
    return (
        name
        if re.fullmatch(r"[\w.@/-]+( [\w.@/-]+)*", name)
        else "'{}'".format(name.replace("'", "''"))
    )


def _unquoted(item: str) -> str:
    quoted = re.fullmatch(r"""(?s)(['"])((?:(?!\1).|\1\1)+)\1""", item)
    return quoted[2].replace(quoted[1] * 2, quoted[1]) if quoted else item


def parse_params(*texts: str) -> TypedParams:
    """Dots in a key nest it. A value is read as in a file, but is text where that is in doubt."""
    params = TypedParams()
    items = (item for text in texts for item in split_outside_brackets(text))
    for place, item in enumerate(items, 1):
        key, equals, value = item.partition("=")
        *parents, last = path = key.strip().split(".")
        if not equals or not all(path) or len(path) > DEEPEST_NESTING:
            raise InvalidValueError(
                f"--params takes key=value pairs with commas between them, and item {place} is "
                "not one. Put a value that has a comma in quotes or brackets."
            )
        block: dict[str, Any] = params
        for parent in parents:
            if not isinstance(block.get(parent), dict):
                block[parent] = {}
            block = block[parent]
        block[last] = _value(key.strip(), value.strip(), params.typed)
    return params


def _value(name: str, text: str, typed: dict[str, str]) -> Any:
    typed.pop(name, None)
    if not text.startswith(("[", "{", "'", '"')):
        typed[name] = text
        try:
            value = text if "\n" in text else scalars.plain_value(text)
        except ValueError:  # Such as `0x_`.
            return text
        return text if scalars.doubt(text, value) else value
    # YAML would fold a line break inside quotes into a space.
    if text[0] == "'" == text[-1] and "\n" in text:
        return text[1:-1].replace("''", "'")
    content = (text.replace("\n", "\\n") if text[0] == '"' else text).encode(errors="replace")
    try:
        value = read_yaml(content, name).data
    except YamlError:
        raise InvalidValueError(
            f"--params: the value of '{name}' cannot be read. Close its brackets and quotes, or "
            "put it in single quotes if it is text."
        ) from None
    if text[0] not in "[{":
        return value if isinstance(value, str) else text
    return _with_texts(name, value, yaml.load(content, yaml.CBaseLoader), typed)


def _with_texts(name: str, value: Any, texts: Any, typed: dict[str, str]) -> Any:
    """`texts` is the same list or block, with every value as it was typed."""
    if isinstance(value, list) and isinstance(texts, list):
        items = enumerate(zip(value, texts, strict=False))
        return [_with_texts(f"{name}.{at}", item, text, typed) for at, (item, text) in items]
    if isinstance(value, dict) and isinstance(texts, dict):
        return {
            key: _with_texts(f"{name}.{key}", item, texts.get(str(key)), typed)
            for key, item in value.items()
        }
    if isinstance(value, str) or not isinstance(texts, str):
        return value
    typed[name] = texts
    return texts if scalars.doubt(texts, value) else value
