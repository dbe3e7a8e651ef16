"""The one answer to "what must run, and why?"."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from keelway.errors import KeelwayError
from keelway.history.arguments import keyed_digest
from keelway.history.records import Attempt
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.bulk import building_in_bulk
from keelway.pipeline.names import ALL_PARAMETERS, without_format
from keelway.planning.judge import Judge
from keelway.planning.places import Places
from keelway.planning.reads import Outside
from keelway.planning.recipes import HookFacts, Recipes
from keelway.planning.surroundings import Surroundings
from keelway.planning.values import Description
from keelway.planning.views import MissingOutputs, Stale, Verdict, View, WithTiedNodes
from keelway.runner.control import WorkItem
from keelway.runner.preflight import NEEDED_IN_MEMORY, memory_inputs

if TYPE_CHECKING:
    from keelway.planning.shared_state import SharedState
    from keelway.runner.partitions.keys import Keys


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
    # The terms of `--partitions`.
    only_keys: Sequence[str] = ()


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
        self.keys: Keys | None = None
        if pipeline.wiring.keyed:
            from keelway.planning.parts import Parts  # Most runs have no keys.

            self.judge.parts = Parts(pipeline, catalog, question.only_keys, places, self.judge.made)
            self.keys = self.judge.parts.keys
        #: The items of each node with `each`, where looking ahead could tell its keys.
        self.key_items: dict[Node, list[WorkItem]] = {}
        #: The verdicts on keys that looking ahead has given, while they hold.
        self.ahead: dict[WorkItem, Verdict] = {}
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

    def items_of(self, node: Node) -> list[WorkItem]:
        """After looking ahead. A node whose keys are not known yet is one item."""
        return self.key_items[node] if node in self.key_items else [WorkItem(node)]

    def look_ahead(self) -> tuple[dict[WorkItem, str], set[WorkItem]]:
        """The items that may run, with reasons, and those of them that are sure to.

        Raises what would stop the run, where that is known before its first node.
        """
        reasons, sure = self._verdicts()
        view, nodes = self.view, self.pipeline.nodes
        while isinstance(view, WithTiedNodes) and sure and len(nodes) > 1:
            certain = {node for node in nodes if sure.issuperset(self.items_of(node))}
            if len(certain) == len(nodes):
                break
            running = self.with_memory_producers([*reasons, *self._for_state_items()])
            changers = self._shared_state.changers_before({item.node for item in running})
            readers = self._shared_state.readers_after({item.node for item in reasons})
            if readers.keys() <= certain and changers.keys() <= self.for_state.keys():
                break
            is_new = not (readers.keys() <= view.tied.keys() and changers == self.for_state)
            self.for_state |= changers
            view.tied |= readers
            reasons, sure = self._verdicts()
            if not is_new:
                break
        return self._for_state_items() | reasons, sure

    def _for_state_items(self) -> dict[WorkItem, str]:
        return {item: why for node, why in self.for_state.items() for item in self.items_of(node)}

    def with_memory_producers(self, items: Iterable[WorkItem]) -> set[WorkItem]:
        """These items, and those whose memory outputs they cannot do without."""
        needed, producers = set(items), self.pipeline.wiring.producers
        pending, whole = list(needed), set()
        while pending:
            node, key = pending.pop()
            for name in memory_inputs(node, self.pipeline, self.catalog):
                producer = producers[without_format(name)]
                if producer.each and name in node.each and key is not None:
                    found = {WorkItem(producer, key)} - needed
                else:
                    found = set(() if producer in whole else self.items_of(producer)) - needed
                    whole.add(producer)
                needed |= found
                pending += found
        return needed

    @cached_property
    def _shared_state(self) -> "SharedState":
        from keelway.planning.shared_state import SharedState  # Most runs parse nothing.

        sources = self.judge.surroundings.sources
        return SharedState(self.pipeline.nodes, sources, self.judge.recipes.roots)

    @building_in_bulk()
    def _verdicts(self) -> tuple[dict[WorkItem, str], set[WorkItem]]:
        wiring, judge = self.pipeline.wiring, self.judge
        reasons: dict[WorkItem, str] = {}
        sure: set[WorkItem] = set()
        changing: set[Node] = set()
        self.key_items.clear()
        self.ahead.clear()

        def weigh(item: WorkItem, open_: dict[str, Node]) -> None:
            """`open_` has the inputs that may yet change, with their producers."""
            verdict = self.view.verdict(item, open_)
            if verdict.reason:
                reasons[item] = verdict.reason
                sure.add(item)
                if not open_:
                    self.view.before_start(item)
            elif open_:
                parent = next(iter(open_.values()))
                reasons[item] = f"unless {parent.name} gives the same result as before"
            else:
                judge.accept(item, verdict.facts)
            if item.key is not None and not open_:
                self.ahead[item] = verdict

        for node in self.pipeline.nodes:
            pairs = zip(node.input_names + node.follows, node.reads + node.follows, strict=True)
            open_ = {name: wiring.producers[it] for name, it in pairs if it in wiring.producers}
            open_ = {name: producer for name, producer in open_.items() if producer in changing}
            before = len(reasons)
            if not (node.each and self.keys):
                weigh(WorkItem(node), open_)
            elif first := self._awaited_for_keys(node, open_, self.keys):
                reasons[WorkItem(node)] = f"its keys are known once {first.name} has run"
            else:
                self.key_items[node] = [WorkItem(node, key) for key in self.keys.of(node)]
                for item in self.key_items[node]:
                    weigh(item, open_ and _open_for_key(item, open_, reasons))
                judge.parts.gather(node)
                changing.update([node] if self.keys.to_drop(node) else ())
            if len(reasons) > before:
                changing.add(node)
        judge.made.clear()
        if self.keys:
            judge.parts.clear()
        return reasons, sure

    def _awaited_for_keys(self, node: Node, open_: dict[str, Node], keys: "Keys") -> Node | None:
        """The node that has to run before the keys of this one can be told, if there is one."""
        for name in node.each:
            producer = self.pipeline.wiring.producers.get(without_format(name))
            if producer is None or producer in self.key_items:
                continue
            if name in open_ or not (name in keys.digests or name in self.judge.places.traits):
                return producer
        try:
            keys.of(node)
        except KeelwayError:
            # A node before it may be the one that fetches the files.
            for producer in (it for it in open_.values() if not it.each):
                return producer
            raise
        return None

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
        for node in self.key_items:
            self.judge.parts.keys.refuse_gone_keys(node)
        needed, places = self.with_memory_producers(reasons), self.judge.places
        items = [item for node in self.pipeline.nodes for item in self.items_of(node)]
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
            {it: reasons.get(it, NEEDED_IN_MEMORY) for it in items if it in needed},
            [it for it in items if it not in needed],
            missing,
        )


def _open_for_key(
    item: WorkItem, open_: dict[str, Node], reasons: dict[WorkItem, str]
) -> dict[str, Node]:
    """An input that is taken by key is final unless that one key is made anew."""
    return {
        name: producer
        for name, producer in open_.items()
        if name not in item.node.each or WorkItem(producer, item.key) in reasons
    }
