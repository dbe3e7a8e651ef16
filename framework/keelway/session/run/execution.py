"""One run, from its catalog to its last hook."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from pluggy import PluginManager

from keelway.errors import RunError, VersionNotFoundError
from keelway.history.recorder import Recorder
from keelway.history.records import Attempt
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.io.traits import Traits, is_stored
from keelway.pipeline import Pipeline
from keelway.planning.planner import Plan, Planner, Question
from keelway.planning.recipes import HookFacts
from keelway.planning.supervision import Supervision
from keelway.runner import AbstractRunner
from keelway.runner.control import Observer, RunControl, WorkerInitializer
from keelway.runner.preflight import (
    NEEDED_IN_MEMORY,
    prepare_datasets,
    require_inputs,
    with_memory_producers,
)
from keelway.runner.runner import log_success
from keelway.runner.table_order import entries_of, in_table_order
from keelway.session.catalog import Usages
from keelway.session.context import Context
from keelway.session.hooks import refuse_misspelt_hooks
from keelway.session.options import SessionOptions
from keelway.session.run import checks
from keelway.session.run.request import NO_VERSIONS, RunRequest
from keelway.session.run.retries import read_retries

if TYPE_CHECKING:
    from keelway.planning.key_states import KeyState
    from keelway.session.run.deferral import Deferral

logger = logging.getLogger(__name__)


class Opened(NamedTuple):
    """What a session has made ready for a run."""

    options: SessionOptions
    request: RunRequest
    context: Context
    hooks: PluginManager
    # From before the first hook was called.
    hook_facts: HookFacts
    resumed: Attempt | None
    # The catalog of the environment that `--defer` names.
    deferred: DataCatalog | None


class Execution:
    """Imports the selected pipelines and builds their catalog, then plans or runs them."""

    def __init__(self, opened: Opened, store: Store, save_version: str) -> None:
        self._opened, self._store = opened, store
        self._project = project = opened.options.project
        selection, resumed = opened.request.selection, opened.resumed
        self.whole = selection.pipelines(project)
        self._pipeline = selection.nodes(opened.options, self.whole, opened.request.defer)
        earlier = resumed.details.load_versions if resumed else {}
        versions = {**earlier, **opened.request.load_versions}
        given = versions if versions or opened.request.load_versions is not NO_VERSIONS else None
        self._catalog = opened.context.catalog_for(lambda: [self.whole], save_version, given)
        if selection.names_a_revision:
            self._add_memory_producers()
        self._pipeline = in_table_order(self._pipeline, entries_of(self._catalog))
        if self._catalog.validation.has_quarantines(self._catalog):
            from keelway.runner.quarantine import with_quarantines  # Most runs have none.

            is_task = opened.options.run_id and opened.options.save_version
            self._pipeline = with_quarantines(
                self._pipeline, self._catalog, self._is_made, self.whole if is_task else None
            )
        self._deferral = self._defer(versions)
        self._retries = read_retries(opened.context.config_loader, self._pipeline)
        #: Whether `changed:` has left nothing to run.
        self.is_empty = selection.names_a_revision and not self._pipeline.wiring.nodes
        if self.is_empty and resumed:
            raise RunError(
                f"No node differs any more, so run {resumed.run_id} cannot be finished. "
                "Start a new run, and name the nodes whose outputs you need."
            )

    def _add_memory_producers(self) -> None:
        """Nobody can know beforehand which of these a selection by changes will need."""
        theirs, chosen = self._opened.deferred, self._pipeline.nodes
        needed = with_memory_producers(
            self.whole, self._catalog if theirs is None else theirs, chosen
        )
        for node in sorted(needed.difference(chosen)):
            logger.info("%s runs too: %s", node.name, NEEDED_IN_MEMORY)
        self._pipeline = Pipeline([node for node in self.whole.nodes if node in needed])

    def _defer(self, versions: dict[str, str]) -> "Deferral | None":
        env, theirs = self._opened.request.defer, self._opened.deferred
        if not env or theirs is None:
            return None
        from keelway.session.run.deferral import Deferral  # Most runs have one environment.

        pipelines = [self.whole, *self._project.imported_pipelines()]
        names = {name for pipeline in pipelines for name in pipeline.wiring.names}
        deferral = Deferral(env, theirs, self._catalog, names, str(self._project.path))
        deferral.take_inputs(self._pipeline, versions)
        return deferral

    def _is_made(self, name: str) -> bool:
        pipelines = [self.whole]
        with suppress(Exception):  # A pipeline that the run does not need may fail to import.
            pipelines += self._project.pipelines().values()
        return any(name in pipeline.all_outputs() for pipeline in pipelines)

    def plan(self) -> Plan:
        return Plan({}, [], []) if self.is_empty else self._planner().plan()

    def key_states(self, name: str) -> "dict[str, KeyState]":
        from keelway.planning.key_states import key_states  # No run needs it.

        return key_states(name, self._planner(), self._store)

    def run(
        self,
        runner: AbstractRunner,
        run_params: dict[str, Any],
        recorder: Recorder,
        observers: Sequence[Observer],
        worker_initializer: WorkerInitializer,
    ) -> tuple[dict[str, Any], Supervision]:
        request, hooks = self._opened.request, self._opened.hooks
        with pipeline_hooks(hooks, run_params, self._pipeline, self._catalog) as outcome:
            if request.partitions and runner.has_own_loop:
                raise RunError(
                    f"{type(runner).__name__} runs nodes by itself, so it would run every key. "
                    "Use one of Keelway's runners with --partitions."
                )
            planner = self._planner()
            recorder.keep_parameters(self._opened.context.written_params)
            recorder.describe(
                load_versions=self._input_versions(planner),
                selected_nodes=len(self._pipeline.wiring.nodes),
                pipeline_nodes=len(self.whole.wiring.nodes),
            )
            supervision = Supervision(planner, recorder, wait=request.wait_for_others)
            control = RunControl(
                *(observers, request.keep_going, self._retries),
                *(supervision, worker_initializer, planner.keys),
            )
            pipeline = self._pipeline
            # As in Kedro, the result of --only-missing-outputs has only what was made.
            if runner.has_own_loop or request.only_missing_outputs:
                pipeline = supervision.narrowed(is_unrecorded=runner.has_own_loop)
            result = runner.run_under(control, pipeline, self._catalog, hooks, recorder.run_id)
            outcome.result = {} if result is None else result
        return outcome.result, supervision

    def _planner(self) -> Planner:
        self._check()
        self._prepare_datasets()
        if self._deferral:
            self._deferral.check_outputs(self._pipeline)
        options, request, context, _, hook_facts, resumed, _ = self._opened
        question = Question(
            self._project.package_name,
            str(options.project.path),
            hook_facts,
            getattr(context.config_loader, "digest", str),
            request.only_missing_outputs,
            request.stale_only,
            resumed,
            request.partitions,
        )
        return Planner(question, self._pipeline, self._catalog, self._store)

    def _check(self) -> None:
        options, pipeline, catalog = self._opened.options, self._pipeline, self._catalog
        refuse_misspelt_hooks(self._opened.hooks, self._project.settings)
        checks.apply_load_versions(self._opened.request.load_versions, catalog, self.whole)
        if options.tenant:
            # Anew, since a hook has had the catalog in its hands.
            catalog.guard = options.tenant.guard()
            options.tenant.check(catalog, pipeline.datasets(), pipeline.all_outputs())
        if options.runtime_params or options.tenant:
            from keelway.config import unread_params  # Most runs have neither.

            unread_params.check_runtime_params(
                self._opened.context.config_loader, self.whole.inputs()
            )
            unread_params.check_overlay(self._opened.context.config_loader, self.whole.inputs())
        if self._opened.request.partitions and not self.whole.wiring.keyed:
            raise RunError(
                "--partitions limits the keys of nodes with each=, and this pipeline has none. "
                "Add each= to the nodes that should run once for each partition."
            )
        require_inputs(pipeline, catalog)
        checks.check_outputs(pipeline, self.whole, catalog, self._project)

    def _prepare_datasets(self) -> None:
        options, pipeline, catalog = self._opened.options, self._pipeline, self._catalog
        # A task that is tried again, as a resumed run is, may find its own earlier save.
        is_again = bool(options.run_id and options.save_version)
        catalog.tell_usage(None)
        prepare_datasets(pipeline, catalog)
        pipelines = [self.whole, *self._project.imported_pipelines()]
        if catalog.validation.sides:
            pipelines.append(pipeline)  # It alone has the quarantines as outputs.
        usages = Usages(catalog, self._project.path, lambda: pipelines, in_run=True)
        for name in sorted(it for it in pipeline.wiring.names if is_stored(catalog[it])):
            catalog.prepare(name, usages(name))
            if is_again:
                Traits(catalog[name]).allow_saving_again()
        catalog.tell_usage(Usages(catalog, self._project.path, lambda: pipelines))

    def _input_versions(self, planner: Planner) -> dict[str, str]:
        versions, traits = {}, planner.judge.places.traits
        for name in self._pipeline.inputs() & traits.keys():
            with suppress(VersionNotFoundError):
                if (dataset := traits[name].versioned) and (it := dataset.resolve_load_version()):
                    versions[name] = it
        return versions


@contextmanager
def pipeline_hooks(
    manager: PluginManager, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
) -> Iterator[SimpleNamespace]:
    """The block sets `result` on what it is given. A team's runner may return any object."""
    about = {"run_params": run_params, "pipeline": pipeline, "catalog": catalog}
    started, outcome = time.perf_counter(), SimpleNamespace()
    try:
        manager.hook.before_pipeline_run(**about)
        yield outcome
    except BaseException as error:  # Hooks hear of an interrupt too.
        manager.hook.on_pipeline_error(error=error, **about)
        raise
    log_success(started)
    manager.hook.after_pipeline_run(run_result=outcome.result, **about)
