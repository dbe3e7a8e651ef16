"""The ways to leave work out of a run. Each says why a work item must run, if it must."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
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
        self._pipeline, self._catalog, self._places = pipeline, catalog, judge.places

    @cached_property
    def _reasons(self) -> dict[Node, str]:
        def is_torn(name: str) -> bool:
            return self._places.unfinished_save(name) is not None

        return missing_outputs(self._pipeline, self._catalog, is_torn)

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        reason = self._reasons.get(item.node)
        if reason in (None, NEEDED_IN_MEMORY):
            return Verdict(None)
        other = self._also.verdict(item, ignored)
        return Verdict(reason) if other.reason else other


class Stale(View):
    """`--stale-only`"""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store, self._judge = store, judge

    def verdict(self, item: WorkItem, ignored: Collection[str] = ()) -> Verdict:
        node, judge = item.node, self._judge
        if reason := reason_to_always_run(node, judge):
            return Verdict(reason)
        stores = not judge.places.outputs.isdisjoint(node.output_names)
        place = node.name, item.key or ""
        recipe, most = judge.recipes.of(node).digest, 1 if stores else _RESULTS_TO_TRY
        steps = self._store.latest_results(*place, recipe, most)
        reasons = []
        for step in steps or self._store.latest_results(*place, None, 1):
            facts = Facts.from_json(step.facts or "{}")
            if (reason := self.reason_against(node, facts, ignored)) is None:
                return Verdict(None, facts)
            reasons.append(reason)
        return Verdict(reasons[0] if reasons else "no earlier run recorded it")

    def reason_against(self, node: Node, facts: Facts, ignored: Collection[str]) -> str | None:
        judge = self._judge
        if reason := facts.doubt or judge.change(node, facts, ignored, by_date=True):
            return reason
        for name, earlier in facts.inputs.items():
            if earlier == UNJUDGED:
                return f"its input '{name}' cannot be judged"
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
        return verdict._replace(reason=verdict.reason or self.tied.get(item.node))

    def before_start(self, item: WorkItem) -> Mapping[str, Appended]:
        return self._view.before_start(item)


def reason_to_always_run(node: Node, judge: Judge) -> str | None:
    if ALWAYS_RUN in node.tags:
        return f"it is tagged {ALWAYS_RUN}"
    if not node.output_names or node.confirms:
        return "it works by side effects"
    name = judge.unjudged_input(node)
    return f"its input '{name}' cannot be judged" if name else None
