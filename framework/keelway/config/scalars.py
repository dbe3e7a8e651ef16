"""What an unquoted word means: YAML 1.1, less the rules that change what somebody typed."""

import re
from typing import Any

from yaml import ScalarNode
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

TAG_PREFIX = "tag:yaml.org,2002:"
_TYPES = ("bool", "int", "float", "null", "timestamp")
_RULES = {
    first: [(tag, rule) for tag, rule in rules if tag.removeprefix(TAG_PREFIX) in _TYPES]
    for first, rules in Resolver.yaml_implicit_resolvers.items()
}
_exponent = re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9_]*)?[eE][-+]?[0-9]+").fullmatch
_constructor = SafeConstructor()


def plain_value(text: str, *, is_data: bool = False) -> Any:
    """Config follows OmegaConf: `1e-3` is a number and a date is text. Data has it the other way.

    A time such as `12:30` is text in both.
    """
    rules = _RULES.get(text[:1])
    if not rules:
        return text
    for tag, rule in rules:
        if rule.match(text):
            is_text = not is_data if tag.endswith("timestamp") else ":" in text
            return text if is_text else tagged_value(tag, text, is_data=is_data)
    return float(text.replace("_", "")) if not is_data and _exponent(text) else text


def tagged_value(tag: str, text: str, *, is_data: bool = False) -> Any:
    """Raises KeyError or ValueError where the tag is unknown or the text does not fit it."""
    name = tag.removeprefix(TAG_PREFIX)
    if name not in (*_TYPES, "str", "binary") or (name == "timestamp" and not is_data):
        raise KeyError(tag)
    return SafeConstructor.yaml_constructors[tag](_constructor, ScalarNode(tag, text))


def is_yes_or_no(text: str, value: Any) -> bool:
    """Whether a boolean was written as a word that is also plain text."""
    return type(value) is bool and text.lower() not in ("true", "false")


def doubt(text: str, value: Any, *, secret: bool = False) -> str | None:
    """What to ask its author, if an unquoted word has two likely meanings."""
    # `01` to `07` are the same number however they are read. `NO` is Norway, and `ON` Ontario.
    is_octal = type(value) is int and re.fullmatch(r"[-+]?0(?![0-7]$)[0-9_]+", text)
    if not (is_octal or (type(value) is bool and text in ("NO", "ON"))):
        return None
    if secret:
        return "This value would not be read as it is typed. Put it in quotes."
    if is_octal:
        return (
            f"{text} would be read as the octal number {value}. Write '{text}' if it is text, or "
            "else the number without a leading zero."
        )
    meaning = str(value).lower()
    return f"{text} would be read as {meaning}. Write '{text}' if it is text, or else {meaning}."
