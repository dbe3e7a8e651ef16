"""All that a run's nodes have in common: own code, what it read at import, libraries and hooks."""

import json
import os
import sys
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from keelway.history.store import Store
from keelway.planning import own_code
from keelway.planning.fingerprints import digest_of, essence_of
from keelway.planning.libraries import all_versions
from keelway.planning.named_files import fingerprint_if_named, paths_named
from keelway.planning.reads import Outside
from keelway.planning.sources import Source, Summary
from keelway.planning.values import Description

_PLAIN_LIBRARIES = frozenset(
    {"builtins", "datetime", "decimal", "pathlib", "numpy", "pandas", "uuid"}
)


class Snapshot(NamedTuple):
    """The surroundings at one moment, as history keeps them."""

    # By module: its file, and the digest of its text.
    modules: dict[str, list[str]]
    # Those that were imported before the first node.
    at_start: list[str]
    # By `module:name`.
    values: dict[str, str]
    # Each is the module and the name that keeps it ("" for the module), a key and a fingerprint.
    reads: list[list[str]]
    # By file: the pieces of text that name it, and its fingerprint.
    named: dict[str, list[Any]]
    libraries: list[str]
    # The key of the note with every installed version.
    versions: str
    # By what a reason calls them, such as "the hook X".
    settings: dict[str, str]
    date: str


class Surroundings:
    """Grows as the run's processes import more. Its `notes` are for the history to keep."""

    def __init__(
        self,
        package: str,
        outside: Outside,
        store: Store,
        settings: Mapping[str, str],
        outputs: Collection[str],
    ) -> None:
        """`outputs` has the local paths that the run saves to."""
        self.outside, self.store, self.outputs = outside, store, [*outputs, str(store.folder)]
        self.notes: dict[str, str] = {}
        self.sources: dict[str, Source] = {}
        self.has_unseen_input = False
        self._package = package
        self._summaries: dict[str, Summary | None] = {}
        self._reads: dict[tuple[str, str, str], str] = {}
        self._libraries: set[str] = set()
        self._candidates: dict[str, set[str]] = {}
        self._named: dict[str, str] = {}
        self._seen_version: object = None
        self._keys: tuple[str, str] | None = None
        self.versions = all_versions()
        self.look_again()
        self._fixed = {
            "at_start": sorted(self.sources),
            "values": self._values(),
            "versions": self._note("versions", self.versions),
            "settings": {**settings, "the version of Python": str(sys.version_info[:2])},
            "date": time.strftime("%F"),
        }

    def look_again(self) -> None:
        """Take in what this process has imported since."""
        # Asked first, since a node in another thread may import more while this looks.
        if (version := own_code.version()) != self._seen_version:
            self.add(own_code.loaded(self._package))
            self._seen_version = version

    def add(self, loaded: own_code.Loaded) -> None:
        before = len(self.sources), len(self._libraries), dict(self._reads)
        pending = list(loaded.modules.items())
        while pending:
            module, (file, text) = pending.pop()
            if module not in self.sources:
                self.sources[module] = source = Source(module, file, text)
                self._find_named_files(source)
                earlier = loaded.earlier.keys() & self.summary(source).imports
                pending += [(n, (f := loaded.earlier[n], own_code.text_of(f))) for n in earlier]
        modules = {source.path: name for name, source in self.sources.items()}
        for (file, name, key), value in loaded.kept_reads.items():
            if file in modules:
                kept_key, kept = self.outside.to_keep(key, value)
                self._reads.setdefault((modules[file], name, kept_key), kept)
        self._libraries |= loaded.libraries
        self.has_unseen_input |= loaded.has_unseen_input
        if before != (len(self.sources), len(self._libraries), self._reads):
            self._keys = None

    def _find_named_files(self, source: Source) -> None:
        folders = os.getcwd(), self.outside.root, os.path.dirname(source.path)
        found = list(paths_named(source.text.decode(errors="replace"), folders))
        for piece, path in found:
            self._candidates.setdefault(path, set()).add(digest_of(piece))
        self.look_at_named_files({path for _, path in found})

    def named_paths(self) -> list[str]:
        """Every path that the code may name, whether or not anything is there."""
        return list(map(self.outside.relative, self._candidates))

    def look_at_named_files(self, paths: Iterable[str] | None = None) -> None:
        """A node may have written one that the next will read."""
        for path in self._candidates if paths is None else paths:
            earlier = self._named.get(path)
            if (now := fingerprint_if_named(path, self.outputs, earlier)) != earlier:
                self._named.pop(path, None)
                self._named |= {path: now} if now else {}
                self._keys = None

    def _values(self) -> dict[str, str]:
        values = {}
        for module, source in self.sources.items():
            namespace = getattr(sys.modules.get(module), "__dict__", {})
            for name in namespace.keys() & self.summary(source).constants:
                value = namespace[name]
                if type(value).__module__.partition(".")[0] in _PLAIN_LIBRARIES:
                    found = Description(value, is_thorough=False, without=self.outside.root)
                    values[f"{module}:{name}"] = self.outside.keyed(found.digest)
        return dict(sorted(values.items()))

    def summary(self, source: Source) -> Summary:
        summary = self.kept_summary(source.digest)
        if summary is None:
            summary = self._summaries[source.digest] = source.summary(self.outside.keyed)
            self.notes[f"source {self.outside.keyed(source.digest)}"] = json.dumps(summary)
        return summary

    def kept_summary(self, digest: str) -> Summary | None:
        if digest not in self._summaries:
            kept = self.store.note(f"source {self.outside.keyed(digest)}")
            self._summaries[digest] = Summary(*kept) if kept else None
        return self._summaries[digest]

    def source_now(self, module: str, path: str) -> Source | None:
        """Also of a module that a node imports only as it runs."""
        if module in self.sources:
            return self.sources[module]
        with suppress(OSError), open(self.outside.absolute(path), "rb") as file:
            return Source(module, path, file.read())
        return None

    def snapshot(self) -> Snapshot:
        relative = self.outside.relative
        return Snapshot(
            modules={m: [relative(it.path), it.digest] for m, it in sorted(self.sources.items())},
            reads=[[*key, value] for key, value in sorted(self._reads.items())],
            named={
                relative(path): [sorted(self._candidates[path]), self._named[path]]
                for path in sorted(self._named)
            },
            libraries=sorted(self._libraries),
            **self._fixed,  # type: ignore[arg-type]
        )

    def keys(self) -> tuple[str, str]:
        """The key of the present snapshot's note, and a digest that file times do not change."""
        if self._keys is None:
            now = self.snapshot()
            files = [it[-1] for it in (*now.reads, *now.named.values())]
            essence = now.modules, now.values, now.versions, now.settings, [*map(essence_of, files)]
            self._keys = self._note("surroundings", now), digest_of(essence)
        return self._keys

    def _note(self, kind: str, value: object) -> str:
        body = json.dumps(value)
        self.notes[key := f"{kind} {digest_of(body)}"] = body
        return key
