"""The one answer to "what must run, and why?"."""

import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from keelway.history.arguments import keyed_digest
from keelway.history.records import Attempt
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import ALL_PARAMETERS
from keelway.planning.judge import Judge
from keelway.planning.places import Places
from keelway.planning.reads import Outside
from keelway.planning.recipes import HookFacts, Recipes
from keelway.planning.surroundings import Surroundings
from keelway.planning.values import Description
from keelway.planning.views import MissingOutputs, Stale, View, WithTiedNodes
from keelway.runner.control import WorkItem
from keelway.runner.preflight import NEEDED_IN_MEMORY, with_memory_producers

if TYPE_CHECKING:
    from keelway.planning.shared_state import SharedState


class Plan(NamedTuple):
    """What a run would do.

    Attributes:
        reasons: The work items that would run, in order, each with its reason.
        skipped: Those that would not.
        missing_inputs: The inputs that have no data, and so would stop the run.
    """

    reasons: dict[WorkItem, str]
    skipped: list[WorkItem]
    missing_inputs: list[str]


class Question(NamedTuple):
    """What the planner is asked about, beyond the pipeline and the catalog."""

    package: str
    root: str
    hooks: HookFacts
    config_digest: Callable[[], str]
    only_missing_outputs: bool = False
    stale_only: bool = False
    resumed: Attempt | None = None


class Planner:
    """Built for every run, since even a plain one records what a later one will be judged by."""

    def __init__(
        self, question: Question, pipeline: Pipeline, catalog: DataCatalog, store: Store
    ) -> None:
        self.question, self.pipeline, self.catalog = question, pipeline, catalog
        outside = Outside(question.root, partial(keyed_digest, store.hashing_key()))
        settings = question.hooks.settings | {"the time zone": f"{time.tzname} {time.timezone}"}
        if question.hooks.read_parameters and ALL_PARAMETERS in catalog:
            parameters = Description(catalog[ALL_PARAMETERS].load(), without=question.root)
            settings["a parameter that a hook can read"] = parameters.digest
        settings = {name: outside.keyed(digest) for name, digest in settings.items()}
        places = Places(pipeline, catalog, store)
        common = Surroundings(question.package, outside, store, settings, places.local_outputs())
        recipes = Recipes(pipeline, catalog, outside, question.hooks)
        self.judge = Judge(pipeline, recipes, places, common, question.hooks.roots)
        self.partitions: dict[str, list[str]] = {}
        #: The nodes that run for what they leave in the process, even if they are up to date.
        self.for_state: dict[Node, str] = {}
        self.view = self._view(store)
        if question.stale_only or question.resumed:
            self.view = WithTiedNodes(self.view)

    def _view(self, store: Store) -> View:
        question, view = self.question, View()
        if question.stale_only:
            view = Stale(store, self.judge)
        if question.only_missing_outputs:
            view = MissingOutputs(self.pipeline, self.catalog, self.judge, view)
        if question.resumed is None:
            return view
        # Few runs are resumed.
        from keelway.planning.format_1 import Format1Steps
        from keelway.planning.resuming import Resumed

        old = Format1Steps(question.resumed, self.judge, question.package, question.config_digest)
        resumed = Resumed(question.resumed, store, self.pipeline, self.judge, view, old)
        self.partitions = dict(resumed.partitions())
        return resumed

    @property
    def leaves_nothing_out(self) -> bool:
        return type(self.view) is View

    def look_ahead(self) -> tuple[dict[Node, str], set[Node]]:
        """The nodes that may run, with reasons, and those of them that are sure to.

        Raises what would stop the run, where that is known before its first node.
        """
        reasons, sure = self._verdicts()
        view = self.view
        while isinstance(view, WithTiedNodes) and 0 < len(sure) < len(self.pipeline.nodes):
            running = with_memory_producers(
                self.pipeline, self.catalog, {*reasons, *self.for_state}
            )
            changers = self._shared_state.changers_before(running)
            readers = self._shared_state.readers_after(reasons)
            if readers.keys() <= sure and changers.keys() <= self.for_state.keys():
                break
            self.for_state |= changers
            view.tied |= readers
            reasons, sure = self._verdicts()
        return self.for_state | reasons, sure

    @cached_property
    def _shared_state(self) -> "SharedState":
        from keelway.planning.shared_state import SharedState  # Most runs parse nothing.

        sources = self.judge.surroundings.sources
        return SharedState(self.pipeline.nodes, sources, self.judge.recipes.roots)

    def _verdicts(self) -> tuple[dict[Node, str], set[Node]]:
        wiring, judge = self.pipeline.wiring, self.judge
        reasons: dict[Node, str] = {}
        sure = set()
        for node in self.pipeline.nodes:
            pairs = zip(node.input_names, node.reads, strict=True)
            open_ = {name: wiring.producers[it] for name, it in pairs if it in wiring.producers}
            open_ = {name: producer for name, producer in open_.items() if producer in reasons}
            verdict = self.view.verdict(WorkItem(node), open_)
            if verdict.reason:
                reasons[node] = verdict.reason
                sure.add(node)
                if not open_:
                    self.view.before_start(WorkItem(node))
            elif open_:
                parent = next(iter(open_.values()))
                reasons[node] = f"unless {parent.name} gives the same result as before"
            else:
                judge.accept(node, verdict.facts)
        judge.made.clear()
        return reasons, sure

    def require_whole_inputs(self) -> None:
        """An input whose place the run itself saves to, under another name, may be mended by it."""
        places = self.judge.places
        inputs = sorted(self.pipeline.inputs() & places.traits.keys())
        torn = [name for name in inputs if places.unfinished_save(name)]
        saved = {places.key(name) for name in places.outputs} if torn else set()
        for name in torn:
            if places.key(name, saving=False) not in saved:
                places.require_whole(name)

    def plan(self) -> Plan:
        self.require_whole_inputs()
        reasons, _ = self.look_ahead()
        needed = with_memory_producers(self.pipeline, self.catalog, reasons)
        nodes, places = self.pipeline.nodes, self.judge.places
        missing = [
            name
            for name in sorted(self.pipeline.inputs())
            if (
                not places.traits[name].is_incremental and places.is_missing(name)
                if name in places.traits
                else not self.catalog.exists(name)
            )
        ]
        return Plan(
            {WorkItem(it): reasons.get(it, NEEDED_IN_MEMORY) for it in nodes if it in needed},
            [WorkItem(it) for it in nodes if it not in needed],
            missing,
        )
