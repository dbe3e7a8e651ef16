"""Finds the secrets that stand in config as themselves, where a reference should stand."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from keelway.config.errors import ConfigError
from keelway.config.files import ConfigFiles
from keelway.config.reader import Document, read_yaml
from keelway.config.resolvers import Keys
from keelway.config.sources import SUFFIXES
from keelway.errors import Position
from keelway.masking import credential_values, is_secret_key
from keelway.masking.known import NOT_SECRET
from keelway.masking.positions import secret_positions

# Outside credentials, `token` or `secret` may well name a word, or an object in a cluster.
_SURELY_SECRET = r"(?i)pass(word|wd|phrase)|key|client_?secret|(access|auth|api)_?token"
_DEFAULT = r"""\$\{[\w.]+: *[\w.]+ *, *['"]?(?!null\b)([^${}'"]+)['"]?\}"""


def literal_secrets_under(
    files: ConfigFiles, env: str, patterns: Iterable[str]
) -> Iterator[tuple[Position, str]]:
    """Each place and key in one folder of config. `patterns` name the credentials files."""
    credentials = set(files.matching(env, patterns))
    for path in files.matching(env, ["**"]):
        # A copy such as `credentials.yml.bak` is not read by a run, but holds the same.
        is_copy = re.search(r"(?i)\.(ya?ml|json)[.~]", posixpath.basename(path))
        is_sample = path.endswith((".example", ".sample", ".template"))
        if path.lower().endswith(SUFFIXES) or (path in credentials and is_copy and not is_sample):
            try:
                document = read_yaml(files.source.read(path), files.shown(path))
            except ConfigError:
                if path in credentials:
                    raise
                continue
            yield from literal_secrets(document, is_credentials=path in credentials)


def literal_secrets(document: Document, *, is_credentials: bool) -> Iterator[tuple[Position, str]]:
    """Each place and key in one file."""
    whole = {keys for keys, _ in credential_values(document.data)}
    for keys, text in _texts(document.data, ()):
        is_named = is_secret_key(keys[-1]) and re.search(_SURELY_SECRET, str(keys[-1]))
        if keys in whole and (is_credentials or is_named or "credentials" in keys[:-1]):
            literal = re.sub(_DEFAULT, r"\1", text)
            if literal and "${" not in literal and literal.lower() not in (*NOT_SECRET, "???"):
                yield document.locate(*keys) or Position(document.path, 1), _name(keys)
                continue
        plain = re.sub(r"\$\{[^{}]*\}", "\ue000", re.sub(_DEFAULT, r"\1", text))
        pieces = (plain[start:end] for start, end in secret_positions(plain))
        is_code = keys[-1] in ("sql", "query")
        if not is_code and any("\ue000" not in piece for piece in pieces):
            yield document.locate(*keys) or Position(document.path, 1), _name(keys)


def _texts(value: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*keys, key))
    elif keys:
        yield keys, str(value)


def _name(keys: Keys) -> str:
    return ".".join(map(str, keys))
