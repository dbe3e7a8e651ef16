"""How the surroundings differ from an earlier snapshot, and whether that reaches a given node."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from keelway.planning import fingerprints
from keelway.planning.libraries import distributions_behind, distributions_of
from keelway.planning.named_files import fingerprint_if_named, is_among, pieces_of
from keelway.planning.sources import DOCSTRINGS, HANDED_ON, WHOLE, Source, Summary
from keelway.planning.surroundings import Snapshot, Surroundings
from keelway.planning.values import Root

if TYPE_CHECKING:
    from keelway.planning.reach import Reach

# A node calls the methods of these libraries' objects without naming the library.
_PASSED_AS_DATA = {"numpy", "pandas", "polars", "pyarrow", "pyspark", "keelway"}
_READ_NATIVELY = (".arrow", ".duckdb", ".feather", ".h5", ".nc", ".onnx", ".parquet")
NOTHING = Summary({}, "", [], [], computes=False, may_vary=False)


class CodeChanges:
    """Each change is held as the sentence that gives it as a reason."""

    def __init__(self, sources: Mapping[str, Source], hooks: Collection[Root]) -> None:
        self.sources, self._hooks = dict(sources), hooks
        self._for_all: list[str] = []
        self._by_name: dict[tuple[str, str], str] = {}
        self._reached: dict[frozenset[Root], Reach] = {}

    def compare(self, module: str, path: str, old: Summary | None, new: Summary) -> None:
        if old is None or old.effects != new.effects:
            self._for_all.append(f"what {path} does when it is imported changed")
            return
        for name in old.names.keys() | new.names.keys():
            was, now = old.names.get(name, ""), new.names.get(name, "")
            if was.startswith(HANDED_ON) and not now.startswith(HANDED_ON):
                self._for_all.append(f"{name} in {path} changed")
            elif was != now:
                self._add(module, name, f"{name} in {path} changed")

    def _add(self, module: str, name: str, reason: str) -> None:
        self._by_name.setdefault((module, name), reason)
        if name != DOCSTRINGS:
            self._by_name.setdefault((module, WHOLE), reason)

    def _reach(self, roots: frozenset[Root]) -> "Reach":
        from keelway.planning.reach import Reach  # Needed only when something has changed.

        if roots not in self._reached:
            self._reached[roots] = Reach(self.sources, roots)
        return self._reached[roots]

    @cached_property
    def _common(self) -> "Reach":
        return self._reach(frozenset({*self._hooks, ("", "")})).add_effects()

    @staticmethod
    def _reached_change(reach: "Reach", by_name: Mapping[tuple[str, str], str]) -> str | None:
        names = by_name.keys() & reach.names
        if reach.is_everything:
            names |= {name for name in by_name if name[1] != DOCSTRINGS}
        return by_name[min(names)] if names else None


class Changes(CodeChanges):
    """Since a snapshot that history has kept."""

    def __init__(self, then: Snapshot, surroundings: Surroundings, hooks: Collection[Root]) -> None:
        super().__init__(surroundings.sources, hooks)
        self._then, self._surroundings = then, surroundings
        self._now = now = surroundings.snapshot()
        self._for_all = [
            f"{name} changed"
            for name in sorted({*then.settings, *now.settings})
            if then.settings.get(name) != now.settings.get(name)
        ]
        for module in sorted({*then.modules, *now.at_start}):
            self._compare(module)
        for place in then.values.keys() & now.values.keys():
            if then.values[place] != now.values[place]:
                module, _, name = place.partition(":")
                self._add(module, name, f"the value of {name} in {now.modules[module][0]} changed")
        versions = surroundings.store.note(then.versions) or {}
        self._versions = {n for n, it in versions.items() if surroundings.versions.get(n) != it}
        self.look_at_files()

    def _compare(self, module: str) -> None:
        path, digest = self._then.modules.get(module) or (self._now.modules[module][0], None)
        source: Source | None = self._surroundings.source_now(module, path)
        if module in self._then.at_start and module not in self._surroundings.sources:
            source = None
        if source:
            self.sources[module] = source
        if source and source.digest == digest:
            return
        old = self._surroundings.kept_summary(digest) if digest else NOTHING
        new = self._surroundings.summary(source) if source else NOTHING
        self.compare(module, path, old, new)

    def look_at_files(self) -> None:
        """Again after a node has run, since it may have written one."""
        outside = self._surroundings.outside
        self._reads = {
            (module, name): reason
            for module, name, key, kept in self._then.reads
            if (reason := outside.first_change({key: kept}))
        }
        self._named: dict[str, list[str]] = {}
        named = self._surroundings.snapshot().named | self._then.named
        for path, (pieces, _) in named.items():
            kept = self._then.named.get(path, [None, None])[1]
            now = fingerprint_if_named(outside.absolute(path), self._surroundings.outputs, kept)
            if not fingerprints.are_same(kept, now) and (kept or now):
                self._named[path] = pieces

    def reason(
        self, roots: Callable[[], frozenset[Root]], written: Collection[str], *, by_date: bool
    ) -> str | None:
        """`written` has the files that the node opened itself, and so needs no guess about."""
        at_import = [reason for (_, name), reason in self._reads.items() if not name]
        for reason in self._for_all + at_import:
            return reason
        named = {path: it for path, it in self._named.items() if not is_among(path, written)}
        is_another_day = by_date and self._then.date != self._now.date
        if not (self._by_name or self._reads or self._versions or named or is_another_day):
            return None
        own = self._reach(roots())
        by_name = self._by_name | self._reads
        for reach in (own, self._common):
            if found := self._reached_change(reach, by_name):
                return found
            texts = {fingerprints.digest_of(it) for text in reach.texts for it in pieces_of(text)}
            for path, pieces in named.items():
                # Any other file that a hook names is more likely its log than its input.
                if not texts.isdisjoint(pieces) and (reach is own or path.endswith(_READ_NATIVELY)):
                    return f"the file {path} changed"
        if is_another_day and own.reads_the_clock:
            return "it reads the clock, and the date changed"
        if is_another_day and self._reach(frozenset(self._hooks)).reads_the_clock:
            return "a hook reads the clock, and the date changed"
        for name in sorted(self._versions and self._versions & self._libraries_that_count(own)):
            return f"the version of {name} changed"
        return None

    def _libraries_that_count(self, own: "Reach") -> set[str]:
        """All that were loaded, less those that only own code beyond the node's reach imports."""
        if own.is_everything or self._common.is_everything:
            return self._loaded
        reached = own.libraries | self._common.libraries | _PASSED_AS_DATA
        return self._loaded - (self._imported_by_own_code - distributions_behind(reached))

    @cached_property
    def _loaded(self) -> set[str]:
        gone = self._versions - self._surroundings.versions.keys()
        by_name = {re.sub(r"[-_.]+", "-", name).lower() for name in self._then.libraries}
        return distributions_of(self._then.libraries) | (gone & by_name)

    @cached_property
    def _imported_by_own_code(self) -> set[str]:
        summaries = map(self._surroundings.summary, self.sources.values())
        imported = {name for it in summaries for name in it.imports}
        return distributions_behind(imported.intersection(self._then.libraries))
