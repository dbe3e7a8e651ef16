"""Records a run's parameters and metrics in MLflow, once the run has ended."""

# MLflow is an extra and slow to import, so it is imported where it is used.
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from functools import partial
from importlib.util import find_spec
from numbers import Real
from typing import Any

from keelway.config.slips import meant_by
from keelway.errors import InvalidValueError, did_you_mean
from keelway.hooks import hook_impl
from keelway.io import DataCatalog
from keelway.masking import mask, mask_values
from keelway.pipeline import Pipeline
from keelway.plugins import missing_extra
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Reporter, RunFacts, identity, status

_STATES = {"succeeded": "FINISHED", "failed": "FAILED", "interrupted": "KILLED"}
_LONGEST_KEY, _LONGEST_VALUE = 250, 6000
logger = logging.getLogger(__name__)


class MLflow(Reporter):
    """`metrics` names the datasets that hold a number, or a dict of numbers."""

    def __init__(
        self,
        tracking_uri: str | None = None,
        experiment: str | None = None,
        metrics: list[str] | str | None = None,
        wait: float = 15,
    ) -> None:
        self._uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
        self._experiment = experiment
        self._metrics = [metrics] if isinstance(metrics, str) else metrics or []
        if not isinstance(self._metrics, list):
            raise InvalidValueError("'metrics' must be a list of dataset names.")
        self._sender = BackgroundSender("MLflow", wait)
        if self._uri and find_spec("mlflow") is None:
            raise missing_extra("The mlflow hook", "mlflow")

    @hook_impl(specname="before_pipeline_run")
    def refuse_misspelt_metrics(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        """Found only at the end, the slip would cost the run its metrics."""
        produced = pipeline.all_outputs()
        for name in self._metrics if self._uri else ():
            is_unknown = name not in produced and name not in catalog
            if is_unknown and (meant := meant_by(str(name), produced)):
                raise InvalidValueError(
                    f"The mlflow hook's metrics name no dataset '{name}'. Did you mean '{meant}'?"
                )

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        if not self._uri:
            return
        # MLflow would otherwise report its own use to its makers.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient

        # After a failure, what is stored under a metric's name is an earlier run's.
        metrics = {} if error else self._measured(pipeline, catalog)
        record = run, _parameters(pipeline, catalog), metrics, _STATES[status(error)]
        self._sender.send(partial(self._record, partial(MlflowClient, self._uri), *record))
        self._sender.finish()

    def _measured(self, pipeline: Pipeline, catalog: DataCatalog) -> dict[str, float]:
        metrics: dict[str, float] = {}
        produced = pipeline.all_outputs()
        for name in self._metrics:
            if name in produced:
                with self._harmless():
                    values = _flattened(name, catalog.load(name))
                    metrics |= {key: float(v) for key, v in values if isinstance(v, Real)}
            elif name not in catalog:
                hint = did_you_mean(str(name), produced)
                logger.warning("The mlflow hook's metrics name no dataset '%s'.%s", name, hint)
        return metrics

    def _record(
        self,
        connect: Any,
        run: RunFacts,
        parameters: dict[str, str],
        metrics: dict[str, float],
        state: str,
    ) -> None:
        from mlflow.entities import Metric, Param

        client = connect()
        name = self._experiment or "/".join(filter(None, [run.project, run.tenant]))
        facts = mask_values(identity(run) | {"pipelines": ",".join(run.pipelines)})
        run_id = client.create_run(
            _experiment_id(client, str(name)),
            start_time=int(run.started * 1000),
            tags={f"keelway.{key}": value for key, value in facts.items() if value},
            run_name=facts["run_id"],
        ).info.run_id
        ended = int(time.time() * 1000)
        try:
            client.log_batch(
                run_id,
                metrics=[Metric(key, value, ended, 0) for key, value in metrics.items()],
                params=[Param(key, value) for key, value in parameters.items()],
            )
        finally:
            client.set_terminated(run_id, state, ended)


def _experiment_id(client: Any, name: str) -> Any:
    from mlflow.exceptions import MlflowException

    if found := client.get_experiment_by_name(name):
        return found.experiment_id
    try:
        return client.create_experiment(name)
    except MlflowException:
        # Another run may have made it since.
        if found := client.get_experiment_by_name(name):
            return found.experiment_id
        raise


def _parameters(pipeline: Pipeline, catalog: DataCatalog) -> dict[str, str]:
    used: dict[str, str] = {}
    for name in pipeline.inputs():
        if (name == "parameters" or name.startswith("params:")) and name in catalog:
            prefix = name.partition(":")[2]
            # Every level of a dotted name is masked as the key that it is.
            nested = _plain(catalog.load(name))
            for key in reversed(prefix.split(".") if prefix else []):
                nested = {key: nested}
            used |= dict(_flattened("", mask_values(nested)))
    return {key: mask(str(value))[:_LONGEST_VALUE] for key, value in used.items()}


def _plain(value: Any) -> Any:
    """Typed parameters as the dicts that they were."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, dict) else value


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(f"{name}.{key}" if name else str(key), item)
    else:
        # MLflow refuses a whole batch over one key with another character in it.
        yield re.sub(r"[^\w. -]", "_", name)[:_LONGEST_KEY], value
