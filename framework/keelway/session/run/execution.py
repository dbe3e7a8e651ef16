"""One run, from its catalog to its last hook."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from keelway.config import OmegaConfigLoader
from keelway.config.unread_params import check_runtime_params
from keelway.errors import VersionNotFoundError
from keelway.history.digests import source_digest
from keelway.history.recorder import Recorder
from keelway.history.saves import is_torn, versioned
from keelway.history.store import Store
from keelway.pipeline import Node, Pipeline
from keelway.project import Project
from keelway.runner import AbstractRunner
from keelway.runner.control import Observer, RunControl, WorkerInitializer
from keelway.runner.preflight import missing_outputs, prepare_datasets, require_inputs
from keelway.session.context import Context
from keelway.session.run import checks as advice
from keelway.session.run.request import Request
from keelway.session.run.retries import read_retries

if TYPE_CHECKING:
    from keelway.history.freshness import Freshness
    from keelway.history.runs import Run as EarlierRun
    from keelway.session.dry_run import Plan
    from keelway.session.seal import Seal

logger = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        project: Project,
        context: Context,
        request: Request,
        store: Store,
        save_version: str,
        earlier: "EarlierRun | None",
    ) -> None:
        self._project = project
        self._context = context
        self._request = request
        self._store = store
        self._earlier = earlier
        self._whole = request.selection.pipelines(project)
        self._pipeline = request.selection.nodes(project, self._whole)
        context._annotated = lambda: [self._whole]
        load_versions = (earlier.load_versions if earlier else {}) | request.load_versions
        self._catalog = context._get_catalog(save_version=save_version, load_versions=load_versions)
        self._retries = read_retries(context.config_loader, self._pipeline)

    def plan(self) -> "Plan":
        from keelway.session.dry_run import plan

        self._check()
        prepare_datasets(self._pipeline, self._catalog)
        reasons = self._narrowed() or {}
        if not (self._earlier or self._request.only_missing_outputs):
            reasons = dict.fromkeys(self._pipeline.nodes, "it is selected")
        freshness = self._freshness(Pipeline(reasons))
        return plan(
            self._pipeline, reasons, self._catalog, freshness.reason_to_run if freshness else None
        )

    def execute(
        self,
        runner: AbstractRunner,
        run_params: dict[str, Any],
        recorder: Recorder,
        observers: Sequence[Observer],
        worker_initializer: WorkerInitializer,
        *,
        replaces_versions: bool,
        seal: "Seal | None",
    ) -> dict[str, Any]:
        manager, started = self._context._hook_manager, time.perf_counter()
        about = {"run_params": run_params, "pipeline": self._pipeline, "catalog": self._catalog}
        try:
            manager.hook.before_pipeline_run(**about)
            self._check()
            pipeline = self._prepare(recorder, replaces_versions)
            freshness = self._freshness(pipeline)
            runner._control = RunControl(
                observers=[recorder, *filter(None, [freshness]), *observers],
                keep_going=self._request.keep_going,
                retries=self._retries,
                can_skip=freshness.can_skip if freshness else None,
                worker_initializer=worker_initializer,
            )
            result = runner.run(pipeline, self._catalog, manager, run_params["run_id"])
        except BaseException as error:
            manager.hook.on_pipeline_error(error=error, **about)
            raise
        finally:
            vars(runner).pop("_control", None)
        if seal and freshness:
            seal.renew(self._pipeline, self._catalog, freshness)
        # Tests that come with Kedro's starters look for these words.
        seconds = time.perf_counter() - started
        logger.info("Pipeline execution completed successfully in %.1f s", seconds)
        manager.hook.after_pipeline_run(run_result=result, **about)
        return result

    def _check(self) -> None:
        context, pipeline, catalog = self._context, self._pipeline, self._catalog
        if context.tenant:
            catalog._guard = context.tenant.guard()
            context.tenant.check(catalog, pipeline.datasets(), pipeline.all_outputs())
        check_runtime_params(context.config_loader, self._whole.inputs())
        require_inputs(pipeline, catalog)
        severity = self._project.settings.DISCARDED_OUTPUTS
        advice.check_outputs(pipeline, self._whole, catalog, severity)

    def _prepare(self, recorder: Recorder, replaces_versions: bool) -> Pipeline:
        """Record what a later `--resume` needs, and return the nodes that are still to run."""
        loader = self._context.config_loader
        code = source_digest(self._project.package_name)
        config = loader.digest() if isinstance(loader, OmegaConfigLoader) else ""
        if self._earlier:
            from keelway.session.resuming import report_changes

            report_changes(self._earlier, code, config)
        for name in self._pipeline.all_outputs() if replaces_versions else ():
            if dataset := versioned(self._catalog, name):
                dataset._replaces_version = True
        reasons = self._narrowed()
        if reasons is not None and (not self._earlier or self._request.only_missing_outputs):
            for node in set(self._pipeline.nodes).difference(reasons):
                recorder.node_skipped(node)
        recorder.prepared(self._catalog, self._input_versions(), code, config)
        return self._pipeline if reasons is None else Pipeline(reasons)

    def _narrowed(self) -> dict[Node, str] | None:
        """The nodes that have to run, each with its reason. None if all of them do."""
        # A run that ended before it was prepared has no record of what it meant to leave out.
        if self._earlier and (self._earlier.code or not self._request.only_missing_outputs):
            from keelway.session.resuming import what_is_left

            return what_is_left(self._store, self._earlier, self._pipeline, self._catalog)
        if self._request.only_missing_outputs:
            torn = partial(is_torn, self._store, self._catalog)
            return missing_outputs(self._pipeline, self._catalog, torn)
        return None

    def _input_versions(self) -> dict[str, str]:
        versions = {}
        for name in self._pipeline.inputs():
            with suppress(VersionNotFoundError):
                dataset = versioned(self._catalog, name)
                if dataset and (version := dataset.resolve_load_version()):
                    versions[name] = version
        return versions

    def _freshness(self, pipeline: Pipeline) -> "Freshness | None":
        if not self._request.stale_only:
            return None
        from keelway.history.freshness import Freshness
        from keelway.history.recipes import Recipes

        prepare_datasets(pipeline, self._catalog)
        hooks = [hook for _, hook in self._context._hook_manager.list_name_plugin() if hook]
        recipes = Recipes(self._project.package_name, self._catalog, hooks)
        return Freshness(self._store, pipeline, self._catalog, recipes)
