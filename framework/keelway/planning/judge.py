"""Compares the facts of a work item's earlier try with the present."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from keelway.pipeline import Node, Pipeline
from keelway.planning import fingerprints
from keelway.planning.changes import Changes
from keelway.planning.facts import UNJUDGED, Facts
from keelway.planning.places import Places
from keelway.planning.reads import WRITTEN
from keelway.planning.recipes import Recipes
from keelway.planning.surroundings import Snapshot, Surroundings
from keelway.planning.values import Root
from keelway.runner.control import WorkItem

if TYPE_CHECKING:
    from keelway.planning.parts import Parts


class Judge:
    """The one notion of "changed", which `--stale-only` and `--resume` share."""

    #: Set only if the pipeline has a node with `each`.
    parts: "Parts"

    def __init__(
        self,
        pipeline: Pipeline,
        recipes: Recipes,
        places: Places,
        surroundings: Surroundings,
        hooks: Collection[Root],
    ) -> None:
        self._producers = pipeline.wiring.producers
        self.recipes, self.places, self.surroundings = recipes, places, surroundings
        self._hooks = hooks
        self._changes: dict[str, Changes | None] = {}
        self._files_may_have_changed: set[str] = set()
        #: By dataset, the name and the fingerprint under which this run made or accepted it.
        self.made: dict[str, tuple[str, str]] = {}

        self._has_keys = bool(pipeline.wiring.keyed)
        # What `change` has found for all that the keys of a node have in common.
        self._common: dict[tuple[object, ...], str | None] = {}

    def accept(self, item: WorkItem, facts: Facts) -> None:
        """Take these outputs as the run's own."""
        node = item.node
        if self._has_keys:
            self.parts.accept(item, facts)
        if item.key is not None:
            return
        for name, dataset in zip(node.output_names, node.writes, strict=True):
            self.made[dataset] = name, facts.outputs.get(name, fingerprints.UNKNOWN)

    def look_again(self) -> None:
        """After a whole dataset has been made anew."""
        self._common.clear()

    def node_has_run(self) -> None:
        self._files_may_have_changed = set(self._changes)

    def data_inputs(self, node: Node) -> list[tuple[str, str]]:
        """Its whole ones, under their names and without their formats. The recipe has the rest."""
        pairs = (p for p in zip(node.input_names, node.reads, strict=True) if p[0] not in node.each)
        given = [it for it in pairs if it[1] in self._producers or it[0] in self.places.traits]
        return given + [(name, name) for name in node.follows]

    def without_fingerprint(self, dataset: str) -> str:
        """What stands for data in memory or in a database: how this run made it, if it did."""
        return self.made[dataset][1] if dataset in self.made else UNJUDGED

    def changed_input(self, node: Node, facts: Facts, ignored: Collection[str]) -> str | None:
        for name, dataset in self.data_inputs(node):
            if name not in ignored:
                earlier = facts.inputs.get(name)
                now = self.places.fingerprint(name, earlier) if name in self.places.traits else None
                if not fingerprints.are_same(earlier, now or self.without_fingerprint(dataset)):
                    return name
        return None

    def changed_recipe(self, node: Node, facts: Facts) -> str | None:
        now = self.recipes.of(node).parts
        if now == facts.recipe:
            return None
        changed = [it for it in {**now, **facts.recipe} if now.get(it) != facts.recipe.get(it)]
        return f"{min(changed, key=lambda part: part.startswith('the input'))} changed"

    def change(
        self, item: WorkItem, facts: Facts, ignored: Collection[str], *, by_date: bool
    ) -> str | None:
        """Why running the item might not give what it gave. Inputs in `ignored` are not judged."""
        node, key = item
        if key is None:
            return self._change(node, facts, ignored, by_date)
        common = (
            *(node.identity, by_date, facts.surroundings, *ignored, *facts.recipe.values()),
            *[it for it in facts.inputs.items() if it[0] not in node.each],
            *(*facts.reads.items(), *facts.written, *map(tuple, facts.unpickled)),
        )
        if common not in self._common:
            self._common[common] = self._change(node, facts, ignored, by_date)
        return self._common[common] or self.parts.changed_input(node, key, facts, ignored)

    def _change(
        self, node: Node, facts: Facts, ignored: Collection[str], by_date: bool
    ) -> str | None:
        if reason := self.changed_recipe(node, facts):
            return reason
        if name := self.changed_input(node, facts, ignored):
            return f"the input '{name}' changed"
        read = {key: it for key, it in facts.reads.items() if not key.startswith(WRITTEN)}
        if reason := self.surroundings.outside.first_change(read):
            return reason
        if (changes := self._changes_since(facts.surroundings)) is None:
            return "history has no record of its code"
        unpickled = {(module, name) for module, name in facts.unpickled}
        seen = {*facts.written, *(key.partition(":")[2] for key in facts.reads)}
        return changes.reason(lambda: self.recipes.roots(node) | unpickled, seen, by_date=by_date)

    def _changes_since(self, key: str) -> Changes | None:
        if key not in self._changes:
            kept = self.surroundings.store.note(key)
            self._changes[key] = kept and Changes(Snapshot(*kept), self.surroundings, self._hooks)
        elif key in self._files_may_have_changed and (changes := self._changes[key]):
            self._files_may_have_changed.remove(key)
            changes.look_at_files()
        return self._changes[key]

    def changed_output(self, name: str, facts: Facts) -> str | None:
        """For a stored output that has a fingerprint."""
        earlier = facts.outputs.get(name)
        now = self.places.fingerprint(name, earlier)
        if now in (None, fingerprints.MISSING, fingerprints.UNKNOWN) and self.places.is_missing(
            name
        ):
            return f"its output '{name}' is missing"
        if now == fingerprints.MISSING or not fingerprints.are_same(earlier, now):
            return f"its output '{name}' changed"
        return None

    def changed_own_file(self, facts: Facts) -> str | None:
        """For the files that the node wrote past the catalog."""
        if not facts.reads:
            return None
        written = {key: it for key, it in facts.reads.items() if key.startswith(WRITTEN)}
        return self.surroundings.outside.first_change(written)

    def unjudged_input(self, node: Node) -> str | None:
        traits = self.places.traits
        stored = (it for it in node.input_names if it in traits)
        unjudged = [name for name in stored if not traits[name].is_judged_by_content]
        return next(iter(unjudged + self.recipes.of(node).unjudged), None)
