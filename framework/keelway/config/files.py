"""Finds and reads the files of one kind in one environment."""

import os
import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from hashlib import sha256

from keelway.config.errors import ConfigError
from keelway.config.reader import Document, read_yaml
from keelway.config.slips import meant_by
from keelway.config.sources import SUFFIXES, Source, open_source
from keelway.errors import KeelwayWarning, Position

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

# What people call a kind of file, where no slip of the keys explains it.
_OTHER_NAMES = {"parameters": "params?", "credentials": "creds?", "catalog": "data[_-]?catalog"}

# Git ignores this environment, so a fresh clone does not have it.
OPTIONAL_ENV = "local"


class ConfigFiles:
    def __init__(self, location: str, base_env: str, *, ignore_hidden: bool) -> None:
        self.location = location
        # Messages name local files relative to this folder.
        self.relative_to: str | os.PathLike[str] = "."
        self._base_env = base_env
        self._ignore_hidden = ignore_hidden
        self._parsed: dict[str, tuple[bytes, Document]] = {}
        self._listing: Callable[[str], list[str]] | None = None

    @cached_property
    def source(self) -> Source:
        return open_source(self.location, self._base_env)

    @contextmanager
    def listing_once(self) -> Iterator[None]:
        """Inside the block, each folder is listed only once."""
        self._listing = cache(self.source.files_under)
        try:
            yield
        finally:
            self._listing = None

    def documents(self, env: str, patterns: Iterable[str]) -> list[Document]:
        return self.read(self.matching(env, patterns))

    def read(self, paths: Iterable[str]) -> list[Document]:
        documents = []
        for path in paths:
            if path.lower().endswith(SUFFIXES):
                documents.append(self._document(path))
            elif path.lower().removesuffix(".txt").endswith(SUFFIXES):
                raise ConfigError(
                    "This file is not read. Take '.txt' off its name.", self._at(path)
                )
        return documents

    def refuse_misnamed(self, env: str, kind: str, patterns: Iterable[str]) -> None:
        """Stop at a file that no pattern takes, and whose name is a slip from the kind's."""
        suspects = []
        for path in self.matching(env, ["*"]):
            stem, suffix = posixpath.splitext(posixpath.basename(path).lower())
            is_config = suffix in (".yml", ".yaml")
            # An editor keeps the earlier text as `catalog.yml~`.
            is_slip = not suffix.endswith("~") and meant_by(suffix, [".yml", ".yaml"])
            if meant_by(stem, [kind]) if is_config else stem == kind and (is_slip or not suffix):
                suspects.append(path)
        taken = self.matching(env, patterns) if suspects else []
        for path in suspects:
            if path not in taken or not path.lower().endswith(SUFFIXES):
                cause = f"This file is not read. Did you mean {kind}.yml?"
                raise ConfigError(cause, self._at(path))

    def warn_of_other_names(
        self, env: str, kind: str, patterns: Iterable[str], every_pattern: Iterable[str]
    ) -> None:
        """It only warns, since the project's own code may read a file such as `params.yml`."""
        if kind not in _OTHER_NAMES:
            return
        name = rf"(?i)(^|/){_OTHER_NAMES[kind]}([_.-][^/]*)?\.ya?ml$"
        suspects = {path for path in self.matching(env, ["**"]) if re.search(name, path)}
        for path in sorted(suspects and suspects - {*self.matching(env, every_pattern)}):
            warnings.warn(
                f"{self.shown(path)} is not read, since its name fits none of the patterns for "
                f"{kind}: {', '.join(patterns)}. Rename it to {kind}.yml.",
                KeelwayWarning,
                stacklevel=1,
            )

    def digest(self, envs: Iterable[str], without: Iterable[str]) -> str:
        """Of every config file in these environments, but for those that match `without`."""
        digest = sha256()
        for env in envs:
            for path in sorted({*self.matching(env, ["**"])} - {*self.matching(env, without)}):
                if path.lower().endswith(SUFFIXES):
                    digest.update(os.fsencode(path) + sha256(self.source.read(path)).digest())
        return digest.hexdigest()

    def shown(self, path: str) -> str:
        full = posixpath.join(self.location, path).rstrip("/")
        if "://" in full:
            return full
        inside = os.path.join(os.path.abspath(self.relative_to), "")
        return os.path.abspath(full).removeprefix(inside).replace(os.sep, "/")

    def _at(self, path: str) -> Position:
        return Position(self.shown(path), 1)

    def matching(self, env: str, patterns: Iterable[str]) -> list[str]:
        """The paths of the files in an environment that any of the patterns takes."""
        found: set[str] = set()
        files_under = self._listing or cache(self.source.files_under)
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
            document = read_yaml(content, self.shown(path)).without_doubts()
            if not isinstance(document.data, dict | None):
                found = "a list" if isinstance(document.data, list) else "one plain value"
                raise ConfigError(
                    f"This file holds {found} at its top level. Put each value under a key, "
                    "as in 'name: value'.",
                    document.locate(0) or Position(document.path, 1),
                )
            self._parsed[path] = content, document
        return self._parsed[path][1]


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    # A plain name, such as `globals.yml`, also takes the names that an editor gives that file.
    if re.fullmatch(r"\w+\.ya?ml", pattern):
        return re.compile(rf"{pattern.partition('.')[0]}(\.ya?ml)+(\.txt)?", re.IGNORECASE)
    parts = re.findall(r"\*\*/|\*\*|\[!?\w[\w-]*\]|.", pattern + "**" * pattern.endswith("/"))
    translated = (
        _WILDCARDS.get(part) or (part.replace("!", "^") if len(part) > 1 else re.escape(part))
        for part in parts
    )
    return re.compile("".join(translated), re.IGNORECASE)
