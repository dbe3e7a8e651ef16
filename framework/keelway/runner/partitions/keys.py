"""Which keys each node with `each` has in a run, and where their data is."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from keelway.errors import DatasetError, RunError
from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import Traits, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import without_format
from keelway.runner.partitions.choice import Choice

logger = logging.getLogger(__name__)
MOST_KEYS = 1_000_000
_KEYS_NAMED = 5


class Keys:
    """Looks when it is first asked, so ask for a node only once its inputs' producers have run.

    A producer that has `each` itself need not have: its output has its keys.
    """

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, limit: Sequence[str] = ()) -> None:
        """`limit` has the terms of `--partitions`."""
        self._wiring, self._catalog = pipeline.wiring, catalog
        self._choice = Choice(limit) if limit else None
        #: For each mapping that a node makes in memory, a digest by key, or "" for a part that
        #: has none. History has them too, so the keys are known though that node was skipped.
        self.digests: dict[str, Mapping[str, str]] = {}
        self._of: dict[Node, list[str]] = {}
        self._gone: dict[Node, dict[str, list[str]]] = {}
        self._paths: dict[str, dict[str, str]] = {}
        self._mappings: dict[str, dict[str, Any]] = {}
        self._begun: set[Node] = set()
        names = {it for node in self._wiring.keyed for it in (*node.each, *node.output_names)}
        #: The datasets among those that are taken or saved by key that have a file for each.
        self.in_files = {name for name in names if Traits(catalog[name]).has_single_partitions}
        for node in self._wiring.keyed:
            self._check_datasets(node)

    @property
    def is_limited(self) -> bool:
        return self._choice is not None

    def _check_datasets(self, node: Node) -> None:
        for name in node.each:
            if Traits(self._catalog[name]).is_incremental:
                raise DatasetError(
                    f"Node {node.name} has each='{name}', which is incremental. Make it a "
                    "partitions.PartitionedDataset, and let --stale-only find the new keys."
                )
            maker = self.maker(name)
            if maker and name not in self.in_files and name not in maker.output_names:
                raise DatasetError(
                    f"Node {node.name} has each='{name}', which cannot be read one key at a time. "
                    "Make it a partitions.PartitionedDataset."
                )
        for name in node.output_names:
            if name in self.in_files:
                Traits(self._catalog[name]).partition("key", None)  # It may refuse every key.
            elif is_stored(dataset := self._catalog[name]):
                raise DatasetError(
                    f"Node {node.name} makes '{name}' for each key, but a "
                    f"{type(dataset).__name__} cannot save one key apart from the others. Make it "
                    "a partitions.PartitionedDataset, or let a later node without each= save it."
                )
            elif self._choice and (readers := self.whole_readers(name)):
                raise RunError(
                    f"'{name}' is kept only in memory, so with --partitions node "
                    f"{readers[0].name} would take some of its keys for all of them. Store it "
                    "as a partitions.PartitionedDataset, or leave that node out."
                )

    def whole_readers(self, name: str) -> list[Node]:
        dataset = without_format(name)
        readers = self._wiring.readers.get(dataset, ())
        return [it for it in readers if dataset not in map(without_format, it.each)]

    def maker(self, name: str) -> Node | None:
        """The node of this run that makes the dataset key by key, if one does."""
        producer = self._wiring.producers.get(without_format(name))
        return producer if producer and producer.each else None

    def is_mapping(self, name: str) -> bool:
        """Whether an `each` input comes whole, to be split here."""
        return name not in self.in_files and self.maker(name) is None

    def begin(self, node: Node) -> list[str]:
        """Its keys, which from now on stay as they are."""
        self.refuse_gone_keys(node)
        self._begun.add(node)
        return self.of(node)

    def has_begun_on(self, name: str) -> bool:
        return any(name in node.each for node in self._begun)

    def look_again(self) -> None:
        """After a node without `each`, which may have put new files anywhere."""
        fixed = {name for node in self._begun for name in (*node.each, *node.output_names)}
        self._of = {node: it for node, it in self._of.items() if node in self._begun}
        self._gone = {node: it for node, it in self._gone.items() if node in self._begun}
        self._paths = {name: it for name, it in self._paths.items() if name in fixed}
        self._mappings = {name: it for name, it in self._mappings.items() if name in fixed}

    def release(self, name: str) -> None:
        self._mappings.pop(name, None)

    def of(self, node: Node) -> list[str]:
        """In order."""
        if node not in self._of:
            found = {name: self._keys_in(name) for name in node.each}
            every = set[str]().union(*found.values())
            if len(every) > MOST_KEYS:
                raise RunError(
                    f"Node {node.name} has {len(every):,} keys, and a node may have "
                    f"{MOST_KEYS:,}. Put more data in each."
                )
            stored = [name for name in node.output_names if name in self.in_files]
            gone = {name: _left_over(self.paths(name), every) for name in stored}
            if self._choice:
                chosen = self._chosen(node, every.union(*gone.values()), self._choice)
                every, gone = every & chosen, {name: it & chosen for name, it in gone.items()}
            for name, keys in found.items() if len(found) > 1 else ():
                if lacking := every.difference(keys):
                    raise RunError(
                        f"Node {node.name} pairs the keys of {' and '.join(map(repr, found))}, "
                        f"but '{name}' has no {named(lacking)}. Add what is missing, or choose "
                        "other keys with --partitions."
                    )
            self._of[node] = sorted(every)
            self._gone[node] = {name: sorted(keys) for name, keys in gone.items() if keys}
        return self._of[node]

    def _chosen(self, node: Node, keys: set[str], choice: Choice) -> set[str]:
        matches = choice.by_term(keys)
        # An earlier node has had its say on the terms, and may have dropped what they name.
        is_first = not any(map(self.maker, node.each))
        for term in (term for term, found in matches.items() if is_first and not found):
            has = f"Its keys go from '{min(keys)}' to '{max(keys)}'." if keys else "It has none."
            raise RunError(f"--partitions {term} matches no key of '{node.each[0]}'. {has}")
        return set[str]().union(*matches.values())

    def _keys_in(self, name: str) -> Collection[str]:
        if maker := self.maker(name):
            kept = [
                key
                for output, gone in self.gone(maker).items()
                if without_format(output) == without_format(name)
                for key in (gone if Traits(self._catalog[output]).gone_keys == "keep" else ())
            ]
            return [*self.of(maker), *kept]
        if name not in self.in_files:
            return self.digests[name] if name in self.digests else self.mapping(name)
        self._catalog.check_locations(name, write=False)
        # A load says what is wrong with a folder that has none, so that no output is dropped.
        return self.paths(name) or self._catalog.load(name)

    def gone(self, node: Node) -> dict[str, list[str]]:
        """By output, the stored keys that its inputs no longer have."""
        self.of(node)
        return self._gone[node]

    def to_drop(self, node: Node) -> dict[str, list[str]]:
        gone = self.gone(node).items()
        return {name: it for name, it in gone if Traits(self._catalog[name]).gone_keys == "drop"}

    def drop_gone(self, node: Node) -> None:
        for name, keys in self.to_drop(node).items():
            logger.info("Removing %s from %s: its input is gone", named(keys), name)
            self._catalog.check_locations(name, write=True)
            Traits(self._catalog[name]).remove_partitions(keys)

    def refuse_gone_keys(self, node: Node) -> None:
        """Unless the output's entry says what becomes of them."""
        resolver = self._catalog.config_resolver
        for name, gone in self.gone(node).items():
            if Traits(self._catalog[name]).gone_keys is None:
                position = resolver.position(resolver.key(name))
                raise RunError(
                    f"{f'{position}: ' if position else ''}'{name}' has the {named(gone)}, which "
                    f"'{node.each[0]}' no longer has. Put the input back, or add 'gone_keys: keep' "
                    f"or 'gone_keys: drop' to the entry of '{name}'."
                )

    def paths(self, name: str) -> dict[str, str]:
        """Of one of `in_files`: the partitions that were there before its node began."""
        if name not in self._paths:
            self._paths[name] = Traits(self._catalog[name]).partition_paths()
        return self._paths[name]

    def mapping(self, name: str) -> dict[str, Any]:
        """The data of an input that `is_mapping`, with its keys as text."""
        if name not in self._mappings:
            data = self._catalog.load(name)
            if not isinstance(data, Mapping):
                is_memory = isinstance(self._catalog[name], MemoryDataset)
                fix = "Return a dict by key" if is_memory else "Name a partitioned dataset there"
                raise RunError(
                    f"'{name}' is named by each=, but it is a {type(data).__name__}, which has "
                    f"no keys. {fix}."
                )
            mapping = {str(key): part for key, part in data.items()}
            if len(mapping) < len(data) or "" in mapping:
                raise RunError(
                    f"'{name}' has an empty key, or two that are the same as text, such as 1 and "
                    "'1'. Give each part a name of its own."
                )
            self._mappings[name] = mapping
        return self._mappings[name]


def _left_over(stored: Mapping[str, str], keys: set[str]) -> set[str]:
    """Some types save a key as a folder of files, each of which is listed."""
    return {it for it in stored.keys() - keys if it.rpartition("/")[0] not in keys}


def named(keys: Collection[str]) -> str:
    """`key 'a'`, or `keys 'a', 'b' and 3 more`."""
    shown = ", ".join(map(repr, sorted(keys)[:_KEYS_NAMED]))
    more = f" and {len(keys) - _KEYS_NAMED:,} more" if len(keys) > _KEYS_NAMED else ""
    return f"key{'s' * (len(keys) > 1)} {shown}{more}"
