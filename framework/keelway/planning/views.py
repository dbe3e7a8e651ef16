"""The ways to leave work out of a run. Each says why a work item must run, if it must."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from keelway.errors import KeelwayError
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import without_format
from keelway.planning.facts import UNJUDGED, Appended, Facts
from keelway.planning.judge import Judge
from keelway.runner.control import WorkItem
from keelway.runner.preflight import NEEDED_IN_MEMORY, missing_outputs

ALWAYS_RUN = "always-run"
SELECTED = "it is selected"
# A node that only works in memory may have been run on other inputs since.
_RESULTS_TO_TRY = 8


class Verdict(NamedTuple):
    """Without a reason, the item need not run."""

    reason: str | None
    # Of the earlier try that stands in for this one.
    facts: Facts = Facts()
    # Whether that try is one of this run's own.
    is_recorded: bool = False


class View:
    """A plain run, which leaves nothing out."""

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        """`ignored` has the inputs that are not final yet."""
        return Verdict(SELECTED)

    def before_start(self, item: WorkItem) -> Mapping[str, Appended]:
        """Raise if the item cannot safely run. Returns the appends that it must not repeat."""
        return {}


class MissingOutputs(View):
    """`--only-missing-outputs`"""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, judge: Judge, also: View) -> None:
        """`also` may leave out more."""
        self._also = also
        self._pipeline, self._catalog, self._judge = pipeline, catalog, judge
        self._is_torn = cache(lambda name: judge.places.unfinished_save(name) is not None)

    @cached_property
    def _reasons(self) -> dict[Node, str]:
        reasons = missing_outputs(self._pipeline, self._catalog, self._is_incomplete)
        return {node: reason for node, reason in reasons.items() if reason != NEEDED_IN_MEMORY}

    def _is_incomplete(self, name: str) -> bool:
        producer = self._pipeline.wiring.producers[without_format(name)]
        if self._is_torn(name) or not producer.each:
            return self._is_torn(name)
        keys = self._judge.parts.keys
        try:
            return bool(keys.to_drop(producer) or set(keys.of(producer)) - keys.paths(name).keys())
        except KeelwayError:  # An earlier node has yet to make the keys.
            return True

    def _key_reason(self, node: Node, key: str) -> str | None:
        keys = self._judge.parts.keys
        if node not in self._reasons or not node.output_names:
            return self._reasons.get(node)
        for name in filter(keys.in_files.__contains__, node.output_names):
            if key not in keys.paths(name) or self._is_torn(name):
                return f"its output '{name}' is missing"
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            parent = self._pipeline.wiring.producers.get(dataset)
            is_whole = parent and not (parent.each and name in node.each)
            if parent and parent in self._reasons and (is_whole or self._key_reason(parent, key)):
                return f"it follows {parent.name}"
        return None

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        node, key = item
        reason = self._reasons.get(node) if key is None else self._key_reason(node, key)
        if reason is None:
            return Verdict(None)
        other = self._also.verdict(item, ignored)
        return Verdict(reason) if other.reason else other


class Stale(View):
    """`--stale-only`"""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store, self._judge = store, judge
        self._always = cache(lambda node: reason_to_always_run(node, judge))
        self._latest_by_key = cache(store.latest_by_key)

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        node, judge = item.node, self._judge
        if reason := self._always(node):
            return Verdict(reason)
        if item.key is None:
            stores = not judge.places.outputs.isdisjoint(node.output_names)
            recipe, most = judge.recipes.of(node).digest, 1 if stores else _RESULTS_TO_TRY
            steps = self._store.latest_results(node.name, "", recipe, most)
            steps = steps or self._store.latest_results(node.name, "", None, 1)
        else:
            latest = self._latest_by_key(node.name).get(item.key)
            steps = [latest] if latest else []
        reasons = []
        for step in steps:
            facts = Facts.from_json(step.facts or "{}")
            if (reason := self.reason_against(item, facts, ignored)) is None:
                return Verdict(None, facts)
            reasons.append(reason)
        return Verdict(reasons[0] if reasons else "no earlier run recorded it")

    def reason_against(self, item: WorkItem, facts: Facts, ignored: Collection[str]) -> str | None:
        judge, (node, key) = self._judge, item
        if reason := facts.doubt or judge.change(item, facts, ignored, by_date=True):
            return reason
        for name, earlier in facts.inputs.items():
            if earlier == UNJUDGED:
                return f"its input '{name}' cannot be judged"
        if key is not None:
            return judge.parts.changed_output(node, key, facts) or judge.changed_own_file(facts)
        for name in filter(judge.places.outputs.__contains__, node.output_names):
            if not judge.places.traits[name].is_judged_by_content:
                return f"its output '{name}' cannot be judged"
            if reason := judge.changed_output(name, facts):
                return reason
        return judge.changed_own_file(facts)


class WithTiedNodes(View):
    """Another view, and also the nodes that read state which those that it runs leave behind."""

    def __init__(self, view: View) -> None:
        self._view = view
        #: Those nodes, each with its reason. The planner adds them as it looks ahead.
        self.tied: dict[Node, str] = {}

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        verdict = self._view.verdict(item, ignored)
        if verdict.reason or not self.tied:
            return verdict
        return verdict._replace(reason=self.tied.get(item.node))

    def before_start(self, item: WorkItem) -> Mapping[str, Appended]:
        return self._view.before_start(item)


def reason_to_always_run(node: Node, judge: Judge) -> str | None:
    if ALWAYS_RUN in node.tags:
        return f"it is tagged {ALWAYS_RUN}"
    if not node.output_names or node.confirms:
        return "it works by side effects"
    name = judge.unjudged_input(node)
    return f"its input '{name}' cannot be judged" if name else None
