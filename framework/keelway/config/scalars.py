"""What an unquoted word means: YAML 1.1, with OmegaConf's rules for floats and dates."""

import re
from typing import Any

from yaml import ScalarNode
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

TAG_PREFIX = "tag:yaml.org,2002:"
_TYPES = ("bool", "int", "float", "null")
_RULES = {
    first: [(tag, rule) for tag, rule in rules if tag.removeprefix(TAG_PREFIX) in _TYPES]
    for first, rules in Resolver.yaml_implicit_resolvers.items()
}
_exponent = re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9_]*)?[eE][-+]?[0-9]+").fullmatch
_octal_or_base_60 = re.compile(r"[-+]?0[0-9_]+|.*:.*").fullmatch
_constructor = SafeConstructor()


def plain_value(text: str) -> Any:
    rules = _RULES.get(text[:1])
    if not rules:
        return text
    for tag, rule in rules:
        if rule.match(text):
            return tagged_value(tag, text)
    return float(text.replace("_", "")) if _exponent(text) else text


def tagged_value(tag: str, text: str) -> Any:
    """Raises KeyError or ValueError where the tag is unknown or the text does not fit it."""
    if tag.removeprefix(TAG_PREFIX) not in (*_TYPES, "str", "binary"):
        raise KeyError(tag)
    return SafeConstructor.yaml_constructors[tag](_constructor, ScalarNode(tag, text))


def surprise(text: str, value: Any, *, secret: bool = False) -> str | None:
    """A warning if an unquoted word means something that its author may not expect."""
    typed = "This value" if secret else text
    if isinstance(value, bool) and text.lower() not in ("true", "false"):
        meaning = str(value).lower()
        return f"{typed} is read as {meaning}. Quote it if it is text, or else write {meaning}."
    if type(value) in (int, float) and _octal_or_base_60(text):
        number = "a different number" if secret else f"the number {value}"
        return f"{typed} is read as {number}. Quote it to keep it as you typed it."
    if text.startswith(("\u201c", "\u2018")) and text.endswith(("\u201d", "\u2019")):
        return f"{typed} has curly quotes, which become part of the text. Use straight ones."
    return None
