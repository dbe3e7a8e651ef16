"""The fingerprints of single keys: of a partition, or of one value of a mapping."""

import os
from collections.abc import Collection, Sequence

from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import without_format
from keelway.planning import fingerprints
from keelway.planning.facts import UNJUDGED, Facts
from keelway.planning.fingerprints import MISSING, UNKNOWN, are_same
from keelway.planning.places import Places
from keelway.planning.tracking import other_data_than_before
from keelway.planning.values import data_digest
from keelway.runner.control import WorkItem
from keelway.runner.partitions.key_catalog import is_lazy
from keelway.runner.partitions.keys import Keys


class Parts:
    """The judge's knowledge of keys."""

    def __init__(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        limit: Sequence[str],
        places: Places,
        made: dict[str, tuple[str, str]],
    ) -> None:
        """`made` is the judge's record of whole datasets."""
        self.keys = keys = Keys(pipeline, catalog, limit)
        self._made_whole, self._places, self._read = made, places, pipeline.wiring.read
        self._local = {name for name in keys.in_files if self._places.traits[name].local_path()}
        taken = {name for node in pipeline.wiring.keyed for name in node.each}
        self._split_in_memory = set(filter(keys.is_mapping, taken)) - self._places.traits.keys()
        # By dataset and key, the fingerprint under which this run made or accepted a part.
        self._made: dict[str, dict[str, str]] = {}
        self._of_whole: dict[str, str] = {}

    def clear(self) -> None:
        """Forget what was accepted while looking ahead."""
        for known in (self._made, self._of_whole, self.keys.digests):
            known.clear()

    def traits(self, name: str, key: str) -> Traits:
        return Traits(self._places.traits[name].partition(key, self.keys.paths(name).get(key)))

    def location(self, name: str, key: str) -> str:
        return (self.traits(name, key).locations() or [name])[0]

    def fingerprint(self, name: str, key: str, like: str | None = None) -> str:
        keys = self.keys
        if name in self._local and (path := keys.paths(name).get(key)):
            return fingerprints.of_path(path, 0 if like else fingerprints.PLAIN_BYTES, like)
        if name in keys.in_files:
            return fingerprints.of_dataset(self.traits(name, key), 0, like) or MISSING
        if keys.maker(name):
            return self._made.get(name, {}).get(key, UNKNOWN)
        digest = keys.digests[name][key] if name in keys.digests else self._digest(name, key)
        return f"/{digest}" if digest else self._whole_fingerprint(name)

    def _digest(self, name: str, key: str) -> str:
        part = self.keys.mapping(name)[key]
        return "" if is_lazy(part) else data_digest(part) or ""

    def _whole_fingerprint(self, name: str) -> str:
        """For a part that cannot be compared: it counts as changed whenever the mapping does."""
        if name in self._places.traits and name not in self._of_whole:
            self._of_whole[name] = self._places.fingerprint(name) or ""
        made = self._made_whole.get(without_format(name))
        return self._of_whole.get(name) or (made[1] if made else UNJUDGED)

    def changed_input(
        self, node: Node, key: str, facts: Facts, ignored: Collection[str]
    ) -> str | None:
        for name in node.each:
            if name not in ignored and not self._is_same(name, key, facts.inputs.get(name)):
                return f"the input '{name}' changed"
        return None

    def changed_output(self, node: Node, key: str, facts: Facts) -> str | None:
        for name in node.output_names:
            if name in self.keys.in_files:
                if key not in self.keys.paths(name):
                    return f"its output '{name}' is missing"
                if not self._is_same(name, key, facts.outputs.get(name)):
                    return f"its output '{name}' changed"
        return None

    def _is_same(self, name: str, key: str, earlier: str | None) -> bool:
        now = self.fingerprint(name, key, earlier)
        return (now is earlier and now != UNKNOWN) or are_same(earlier, now)

    def completed(self, item: WorkItem, facts: Facts, earlier: Facts | None) -> Facts:
        """The facts of an item that has just succeeded, with what only this process knows."""
        node, key = item
        if key is not None:
            saved = {
                name: fingerprints.as_just_saved(it, os.path.abspath(self.location(name, key)))
                for name, it in facts.outputs.items()
                if name in self._local
            }
            return facts._replace(outputs={**facts.outputs, **saved})
        digests = {
            name: {key: self._digest(name, key) for key in self.keys.mapping(name)}
            for name in self._split_in_memory.intersection(node.output_names)
        }
        for name in digests.keys() & earlier.parts if earlier else ():
            if self.keys.has_begun_on(name) and digests[name] != self.keys.digests[name]:
                raise other_data_than_before(item)
        return facts._replace(parts=digests)

    def accept(self, item: WorkItem, facts: Facts) -> None:
        node, key = item
        for name, dataset in zip(node.output_names, node.writes, strict=True):
            if key is None and name in facts.parts:
                self.keys.digests[name] = facts.parts[name]
            elif key is not None and dataset in self._read:
                self._made.setdefault(dataset, {})[key] = facts.outputs.get(name, UNKNOWN)

    def as_made(self, name: str, key: str) -> str:
        """The fingerprint that a stored part has to have when it is read, or `UNKNOWN`."""
        maker = self.keys.maker(name)
        is_as_saved = maker and name in maker.output_names and name in self.keys.in_files
        made = self._made.get(without_format(name), {}).get(key, UNKNOWN)
        return made if is_as_saved else UNKNOWN

    def has_known_input(self, item: WorkItem) -> bool:
        """Whether the item reads a part for which this run has a record."""
        node, key = item
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            made = self._made.get(dataset, {})
            read = [made.get(key, UNKNOWN)] if key and name in node.each else made.values()
            if any(it != UNKNOWN for it in read):
                return True
        return False

    def gather(self, node: Node) -> None:
        """Give each output in memory a fingerprint for the nodes that read it whole."""
        for name in node.output_names:
            if name not in self.keys.in_files and self.keys.whole_readers(name):
                made = self._made.get(name, {})
                parts = [made.get(key, UNKNOWN).partition("/") for key in self.keys.of(node)]
                # Each half counts only if every key has it.
                halves = [[it[half] for it in parts] for half in (0, 2)]
                keys = self.keys.of(node)
                joined = (fingerprints.digest_of((keys, it)) if all(it) else "" for it in halves)
                self._made_whole[name] = name, "/".join(joined)

    def overwritten_output(self, node: Node) -> str | None:
        """A stored output that is about to be read whole, and is not as this run has made it."""
        for name in self.keys.in_files.intersection(node.output_names):
            made = self._made.get(without_format(name), {}) if self.keys.whole_readers(name) else {}
            for key, earlier in made.items():
                if earlier != UNKNOWN and not self._is_same(name, key, earlier):
                    return name
        return None
