"""What the reporting hooks share: the facts of a run, and the rule that they never fail it."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import Any, NamedTuple

from keelway.hooks import hook_impl
from keelway.io import DataCatalog
from keelway.masking import mask
from keelway.pipeline import Pipeline
from keelway.runner.failures import failure_of

logger = logging.getLogger(__name__)


class RunFacts(NamedTuple):
    run_id: str
    project: str
    tenant: str | None
    env: str | None
    pipelines: list[str]
    started: float


class Trace(NamedTuple):
    """What ties a run's spans together. Making one needs no OpenTelemetry."""

    run: RunFacts
    trace_id: int
    run_span_id: int


class Reporter:
    """Subclasses write `_started` and `_ended`. Both are called in the run's main process."""

    _context: Any
    _run: RunFacts | None = None

    def _started(self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog) -> None:
        return None

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        return None

    @hook_impl
    def after_context_created(self, context: Any) -> None:
        self._context = context

    @hook_impl
    def before_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
    ) -> None:
        with self._harmless():
            self._run = self._facts(run_params)
            self._started(self._run, pipeline, catalog)

    # A wrapper, since a project's own hook may yet fail the run, and no error hook follows that.
    @hook_impl(wrapper=True)
    def after_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
    ) -> Generator[None, Any, Any]:
        try:
            answers = yield
        except BaseException as error:  # However a later hook ends the run, it is reported.
            self._end(run_params, pipeline, catalog, error)
            raise
        self._end(run_params, pipeline, catalog, None)
        return answers

    # First, since a project's own hook may raise and cut off those after it.
    @hook_impl(tryfirst=True)
    def on_pipeline_error(
        self,
        error: BaseException,
        run_params: dict[str, Any],
        pipeline: Pipeline,
        catalog: DataCatalog,
    ) -> None:
        self._end(run_params, pipeline, catalog, error)

    def _end(
        self,
        run_params: dict[str, Any],
        pipeline: Pipeline,
        catalog: DataCatalog,
        error: BaseException | None,
    ) -> None:
        if self._run is None:
            self.before_pipeline_run(run_params, pipeline, catalog)
        run, self._run = self._run, None
        if run:
            with self._harmless():
                self._ended(run, pipeline, catalog, error)

    def _facts(self, run_params: dict[str, Any]) -> RunFacts:
        context = self._context
        return RunFacts(
            run_params["run_id"],
            getattr(context, "package_name", None) or context.project_path.name,
            context.tenant and context.tenant.name,
            context.env,
            list(run_params.get("pipeline_names") or ["__default__"]),
            time.time(),
        )

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A report never fails a run.
            cause = mask(f"{type(error).__name__}: {error}")
            logger.warning("The %s hook could not report: %s", type(self).__name__, cause)


def identity(run: RunFacts) -> dict[str, Any]:
    return {key: value for key, value in run._asdict().items() if key != "started"}


def status(error: BaseException | None) -> str:
    if error is None:
        return "succeeded"
    return "failed" if isinstance(error, Exception) else "interrupted"


def fault(error: BaseException) -> dict[str, str | None]:
    """The message is left out: it may quote a tenant's data, and reports go to shared services."""
    failure = failure_of(error)
    return {"node": failure.node if failure else None, "type": type(error).__name__}


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")
