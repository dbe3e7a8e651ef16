"""`--resume`: what is left of a run that failed or was killed, and what must not be repeated."""

from collections.abc import Collection, Mapping

from keelway.errors import RunError
from keelway.history.records import Attempt, Step
from keelway.history.store import Store
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import without_format
from keelway.planning import fingerprints
from keelway.planning.facts import Appended, Facts
from keelway.planning.format_1 import Format1Steps
from keelway.planning.judge import Judge
from keelway.planning.tracking import repeated_append
from keelway.planning.views import SELECTED, MissingOutputs, Verdict, View
from keelway.runner.control import WorkItem


class Resumed(View):
    """Unlike `--stale-only`, it takes data that cannot be judged as unchanged, and side effects
    as done. Otherwise no run that reads a database could be resumed."""

    def __init__(
        self,
        earlier: Attempt,
        store: Store,
        pipeline: Pipeline,
        judge: Judge,
        original: View,
        format_1: Format1Steps,
    ) -> None:
        """`original` is the view that the run was started with."""
        self._pipeline, self._judge, self._places = pipeline, judge, judge.places
        self._original, self._format_1 = original, format_1
        self._earlier = earlier
        self._attempts = {attempt.id for attempt in store.attempts_of(earlier.run_id)}
        self._steps: dict[tuple[str, str], Step] = {}
        self._with_effects: set[str] = set()
        for step in store.steps_to_go_on_from(earlier):
            if step.status != "retried":
                self._steps[step.name, step.key] = step
            if step.status == "finished" or '"appended"' in (step.facts or ""):
                self._with_effects.add(step.name)
        # By dataset and key, since a node's name changes when the node is renamed or rewired.
        self._appended = {
            (name, step.key): Appended(*it)
            for step in self._steps.values()
            if step.status != "skipped" and '"appended"' in (step.facts or "")
            for name, it in Facts.from_json(step.facts or "{}").appended.items()
        }
        # Now, before a node that shares such a file makes it anew.
        self._removed = {name for name in self._places.appends if self._places.is_missing(name)}
        self._unended = {name for name in self._places.outputs if self._may_have_appended(name)}
        self._unended |= (
            self._places.appends - self._removed if earlier.details.is_unrecorded else set()
        )
        self._used_up = self._inputs_saved_over()

    def _step(self, item: WorkItem) -> Step | None:
        return self._steps.get((item.node.name, item.key or ""))

    def _has_finished(self, node: Node) -> bool:
        step = self._step(WorkItem(node))
        return step is not None and step.status == "finished"

    def partitions(self) -> Mapping[str, list[str]]:
        """Where every reader failed cleanly, nothing rests on what it was given."""
        readers = self._pipeline.wiring.readers
        # Any of those may be a reader under its earlier name.
        renamed = self._with_effects - {node.name for node in self._pipeline.nodes}
        return {
            name: keys
            for name, keys in self._earlier.details.partitions.items()
            if self._earlier.status != "failed"
            or renamed
            or any(it.name in self._with_effects for it in readers.get(without_format(name), ()))
        }

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        node, step = item.node, self._step(item)
        if step is None:
            fresh = self._original.verdict(item, ignored)
            is_plain = fresh.reason == SELECTED or self._follows_new_data(item)
            return Verdict("it did not finish") if is_plain else fresh
        if step.status == "failed":
            return Verdict("it failed")
        if step.status == "skipped" and not step.facts:
            is_behind = self._follows_new_data(item)
            fresh = self._original.verdict(item, ignored)._replace(is_recorded=True)
            return Verdict("its input is new") if is_behind else fresh
        facts = Facts.from_json(step.facts) if step.facts else self._format_1.facts(node)
        reason = self._change(item, step, facts, ignored) or self._lost_output(item, step, facts)
        return Verdict(reason or self._unconfirmed(node), facts, is_recorded=True)

    def _follows_new_data(self, item: WorkItem) -> bool:
        """Under `--only-missing-outputs`, which does not look at inputs."""
        if not isinstance(self._original, MissingOutputs):
            return False
        made = (self._judge.made.get(dataset) for dataset in item.node.reads)
        if any(it and it[1] != fingerprints.UNKNOWN for it in made):
            return True
        return bool(self._pipeline.wiring.keyed) and self._judge.parts.has_known_input(item)

    def _change(
        self, item: WorkItem, step: Step, facts: Facts, ignored: Collection[str]
    ) -> str | None:
        node = item.node
        if not step.facts:
            return self._format_1.change(node, step, ignored)
        used_up = [name for name in node.input_names if (node, name) in self._used_up]
        return self._judge.change(item, facts, {*ignored, *used_up}, by_date=False)

    def _lost_output(self, item: WorkItem, step: Step, facts: Facts) -> str | None:
        places, (node, key) = self._places, item
        if key is not None:
            return self._judge.parts.changed_output(node, key, facts)
        for name in filter(places.outputs.__contains__, node.output_names):
            if name in facts.appended:
                if name in self._removed:
                    return f"its output '{name}' is missing"
            elif step.facts and places.fingerprint(name, facts.outputs.get(name)) is not None:
                is_updated = name in places.shared_outputs and not self._is_anothers(name)
                if not is_updated and (reason := self._judge.changed_output(name, facts)):
                    return reason
            elif places.is_missing(name) or self._is_anothers(name):
                return f"its output '{name}' is no longer what that run left"
        return None

    def _is_anothers(self, name: str) -> bool:
        places = self._places
        return places.is_missing(name) or places.other_writer(name, self._attempts) is not None

    def _unpinned_inputs(self, node: Node) -> list[tuple[str, Node]]:
        """Incremental inputs of which it is not known what they gave, and who confirms each."""
        traits, known = self._places.traits, self._earlier.details.partitions
        names = [n for n in node.input_names if n in traits and traits[n].is_incremental]
        nodes = self._pipeline.nodes if names else ()
        return [(n, it) for it in nodes for n in it.confirms if n in names and n not in known]

    def _unconfirmed(self, node: Node) -> str | None:
        for name, confirmer in self._unpinned_inputs(node):
            if not self._has_finished(confirmer):
                return f"'{name}' must be confirmed for just what was loaded"
        return None

    def before_start(self, item: WorkItem) -> Mapping[str, Appended]:
        node, step = item.node, self._step(item)
        for name in self._unended.intersection(node.output_names):
            raise RunError(
                f"Node {node.name} was stopped while it might have been appending to '{name}', so "
                "resuming could double its rows. Look there, take out any rows of this run, and "
                f"go on with: keelway run --from-nodes {node.name}"
            )
        for name in (name for name in node.input_names if (node, name) in self._used_up):
            raise RunError(
                f"Node {node.name} must run again, but this run has since saved over its input "
                f"'{name}'. Put the earlier data back, and run without --resume."
            )
        for name, confirmer in self._unpinned_inputs(node):
            if self._has_finished(confirmer):
                raise RunError(
                    f"Node {node.name} must run again, but the files that it had from '{name}' are "
                    "confirmed. Move its checkpoint back, and run without --resume."
                )
        self._refuse_renamed_appends(node)
        names = (name for name in node.output_names if name not in self._removed)
        appended = {n: it for n in names if (it := self._appended.get((n, item.key or "")))}
        if step is None or step.status == "skipped":
            return appended
        is_old = not step.facts and step.status == "finished"
        facts = self._format_1.facts(node) if is_old else Facts.from_json(step.facts or "{}")
        own = facts.appended.keys() & set(node.output_names) - self._removed
        appended |= {name: Appended(*facts.appended[name]) for name in own}
        for name in (name for name in sorted(own) if appended[name].is_whole):
            if cause := self._changed_data(node, step, facts):
                raise repeated_append(name, f"{cause} since node {node.name} did that")
        return appended

    def _refuse_renamed_appends(self, node: Node) -> None:
        gone = {name for name, _ in self._appended} - self._places.outputs
        for name in self._places.outputs.intersection(node.output_names) if gone else ():
            for save in self._places.saves(name) if name not in self._removed else ():
                if save.attempt in self._attempts and save.dataset in gone:
                    raise repeated_append(save.dataset, f"that entry is now called '{name}'")

    def _changed_data(self, node: Node, step: Step, facts: Facts) -> str | None:
        """After any other change, the node runs and its data is compared with what it appended."""
        if not step.facts:
            return self._format_1.change(node, step, ())
        reason = self._judge.changed_recipe(node, facts)
        if reason and reason.startswith("the parameter"):
            return reason
        later = [name for name in node.input_names if name not in self._places.traits]
        name = self._judge.changed_input(node, facts, later)
        return f"the input '{name}' changed" if name else None

    def _may_have_appended(self, name: str) -> bool:
        places = self._places
        if name not in places.appends or name in self._removed:
            return False
        saves = [it for it in places.saves(name) if not it.ended and it.attempt in self._attempts]
        return any(
            not fingerprints.are_same(save.found, places.fingerprint(name, save.found))
            for save in saves
            if save.dataset in (name, "")
        )

    def _inputs_saved_over(self) -> set[tuple[Node, str]]:
        """Where a node read the state that it, or a node after it, has since brought up to date."""
        places, wiring = self._places, self._pipeline.wiring
        writers = {places.key(name): name for name in places.outputs}
        found = set()
        for name in places.traits.keys() - places.outputs:
            output = writers.get(places.key(name, saving=False))
            saves = places.saves(name) if output else []
            if output and any(it.ended and it.attempt in self._attempts for it in saves):
                writer = wiring.producers[without_format(output)]
                before = self._pipeline.to_nodes(writer.name).nodes
                found |= {(node, name) for node in before if name in node.input_names}
        return found
