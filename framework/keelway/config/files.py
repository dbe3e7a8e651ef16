"""Finds and reads the files of one kind in one environment."""

import os
import posixpath
import re
import warnings
from collections.abc import Iterable
from functools import cache, cached_property
from hashlib import sha256

from keelway.config.errors import ConfigError
from keelway.config.reader import Document, read_yaml
from keelway.config.sources import SUFFIXES, Source, open_source
from keelway.errors import KeelwayWarning, Position

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class ConfigFiles:
    def __init__(self, location: str, base_env: str, *, ignore_hidden: bool) -> None:
        self.location = location
        # Messages name local files relative to this folder.
        self.relative_to: str | os.PathLike[str] = "."
        self._base_env = base_env
        self._ignore_hidden = ignore_hidden
        self._parsed: dict[str, tuple[bytes, Document]] = {}

    @cached_property
    def source(self) -> Source:
        return open_source(self.location, self._base_env)

    def documents(self, env: str, patterns: Iterable[str]) -> list[Document]:
        documents = []
        for path in self._matching(env, patterns):
            if path.lower().endswith(SUFFIXES):
                documents.append(self._document(path))
            elif path.lower().removesuffix(".txt").endswith(SUFFIXES):
                message = f"{self.shown(path)} is not read. Take '.txt' off its name."
                warnings.warn(message, KeelwayWarning, stacklevel=1)
        return documents

    def digest(self, envs: Iterable[str], without: Iterable[str]) -> str:
        """Of every config file in these environments, but for those that match `without`."""
        digest = sha256()
        for env in envs:
            for path in sorted({*self._matching(env, ["**"])} - {*self._matching(env, without)}):
                if path.lower().endswith(SUFFIXES):
                    digest.update(os.fsencode(path) + sha256(self.source.read(path)).digest())
        return digest.hexdigest()

    def shown(self, path: str) -> str:
        full = posixpath.join(self.location, path).rstrip("/")
        if "://" in full:
            return full
        inside = os.path.join(os.path.abspath(self.relative_to), "")
        return os.path.abspath(full).removeprefix(inside).replace(os.sep, "/")

    def _matching(self, env: str, patterns: Iterable[str]) -> list[str]:
        found: set[str] = set()
        files_under = cache(self.source.files_under)
        for pattern in patterns:
            # A pattern may start with `../`, which makes another folder the one to search.
            inner = re.sub(r"^(\.\.?/)+", "", pattern)
            folder = posixpath.normpath(posixpath.join(env, pattern.removesuffix(inner)))
            prefix = "" if folder == "." else f"{folder}/"
            for path in files_under(prefix[:-1]):
                name = path.removeprefix(prefix)
                is_hidden = self._ignore_hidden and "/." in f"/{name}"
                if not is_hidden and _regex(inner).fullmatch(name):
                    found.add(path)
        return sorted(found)

    def _document(self, path: str) -> Document:
        content = self.source.read(path)
        if path not in self._parsed or self._parsed[path][0] != content:
            document = read_yaml(content, self.shown(path))
            if not isinstance(document.data, dict | None):
                found = "a list" if isinstance(document.data, list) else "one plain value"
                raise ConfigError(
                    f"This file holds {found} at its top level. Put each value under a key, "
                    "as in 'name: value'.",
                    document.locate(0) or Position(document.path, 1),
                )
            for warning in document.warnings:
                warnings.warn(warning, KeelwayWarning, stacklevel=1)
            self._parsed[path] = content, document
        return self._parsed[path][1]


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    parts = re.findall(r"\*\*/|\*\*|\[!?\w[\w-]*\]|.", pattern + "**" * pattern.endswith("/"))
    translated = (
        _WILDCARDS.get(part) or (part.replace("!", "^") if len(part) > 1 else re.escape(part))
        for part in parts
    )
    return re.compile("".join(translated), re.IGNORECASE)
