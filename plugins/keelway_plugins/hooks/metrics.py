"""Logs each node's time and peak memory, and can export them as OpenTelemetry spans."""

import logging
import secrets
import time
from typing import Any

from keelway.hooks import hook_impl
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import PARTITION_KEY
from keelway.plugins import missing_extra
from keelway.runner.control import Data, WorkItem
from keelway_plugins.hooks import memory
from keelway_plugins.hooks.address import address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Reporter, RunFacts, Trace, status

logger = logging.getLogger(__name__)


class Metrics(Reporter):
    def __init__(
        self,
        endpoint: str | None = None,
        url_env: str | None = None,
        token_env: str | None = None,
        wait: float = 5,
    ) -> None:
        self._sender = BackgroundSender("the OpenTelemetry collector", wait)
        self._running: dict[WorkItem, tuple[int, float]] = {}
        self._spans = None
        if collector := address(endpoint, url_env, token_env):
            try:
                from keelway_plugins.hooks.spans import SpanSender  # OpenTelemetry is an extra.
            except ImportError as error:
                raise missing_extra("The metrics hook's endpoint", "opentelemetry") from error
            self._spans = SpanSender(collector, self._sender)

    def _started(self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog) -> None:
        catalog.hook_notes[__name__] = Trace(run, secrets.randbits(128), secrets.randbits(64))

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        if self._spans:
            self._spans.add_run(catalog.hook_notes[__name__], error)
            self._sender.finish()

    @hook_impl(trylast=True)
    def before_node_run(self, node: Node, inputs: Data) -> None:
        # Nodes in threads share one peak, and a reset would take it from the others.
        if not self._running:
            memory.reset_peak()
        self._running[WorkItem(node, inputs.get(PARTITION_KEY))] = (
            time.time_ns(),
            time.perf_counter(),
        )

    @hook_impl(tryfirst=True)
    def after_node_run(self, node: Node, inputs: Data, catalog: DataCatalog) -> None:
        self._measure(WorkItem(node, inputs.get(PARTITION_KEY)), catalog, None)

    @hook_impl(tryfirst=True)
    def on_node_error(
        self, error: BaseException, node: Node, inputs: Data, catalog: DataCatalog
    ) -> None:
        self._measure(WorkItem(node, inputs.get(PARTITION_KEY)), catalog, error)

    def _measure(self, item: WorkItem, catalog: DataCatalog, error: BaseException | None) -> None:
        peak = memory.peak_bytes()
        # A node whose worker died is reported in the main process, which never saw it start.
        if (start := self._running.pop(item, None)) is None:
            return
        seconds = time.perf_counter() - start[1]
        figures: dict[str, Any] = {
            "node": item.node.name,
            **({} if item.key is None else {"key": item.key}),
            "status": status(error),
            "seconds": round(seconds, 6),
            "peak_memory_bytes": peak,
        }
        held = f", peak memory {peak / 1e6:.0f} MB" if peak else ""
        logger.info("Node %s took %.3f s%s", item.name, seconds, held, extra=figures)
        if self._spans and (trace := catalog.hook_notes.get(__name__)):
            with self._harmless():
                self._spans.add_node(trace, start[0], figures, error)
