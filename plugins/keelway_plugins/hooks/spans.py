"""Sends a run as one OpenTelemetry trace, leaving the process's own tracer provider alone."""

import os
import secrets
import time
from collections import defaultdict, deque
from functools import partial
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from keelway import __version__
from keelway.errors import RunError
from keelway.masking import mask, mask_values
from keelway_plugins.certificates import trusting_session
from keelway_plugins.hooks.address import TIMEOUT_SECONDS, Address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Trace, identity, status

_BATCH = 512
# In an outage the oldest are dropped.
_MOST_WAITING = 100_000


class SpanSender:
    def __init__(self, collector: Address, sender: BackgroundSender) -> None:
        self._collector = collector
        self._sender = sender
        # Both are by process, since a forked worker must not use its parent's.
        self._waiting: dict[int, deque[Any]] = defaultdict(partial(deque, maxlen=_MOST_WAITING))
        self._exporters: dict[int, Any] = {}

    def add_run(self, trace: Trace, error: BaseException | None) -> None:
        name = f"run {','.join(trace.run.pipelines)}"
        start = int(trace.run.started * 1e9)
        self._add(trace, name, trace.run_span_id, start, {"status": status(error)}, error)

    def add_node(
        self, trace: Trace, start: int, figures: dict[str, Any], error: BaseException | None
    ) -> None:
        self._add(trace, figures["node"], secrets.randbits(64), start, figures, error)

    def _add(
        self,
        trace: Trace,
        name: str,
        span_id: int,
        start: int,
        figures: dict[str, Any],
        error: BaseException | None,
    ) -> None:
        context = partial(
            SpanContext, trace.trace_id, is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED)
        )
        facts = mask_values(identity(trace.run) | figures)
        attributes = {f"keelway.{key}": value for key, value in facts.items() if value is not None}
        span = ReadableSpan(
            mask(name),
            context(span_id),
            parent=None if span_id == trace.run_span_id else context(trace.run_span_id),
            resource=Resource({"service.name": trace.run.project}),
            attributes=attributes | ({"error.type": type(error).__name__} if error else {}),
            status=Status(StatusCode.ERROR if error else StatusCode.OK),
            start_time=start,
            end_time=time.time_ns(),
            instrumentation_scope=InstrumentationScope("keelway", __version__),
        )
        self._waiting[os.getpid()].append(span)
        self._sender.send(self._export)

    def _export(self) -> None:
        process = os.getpid()
        waiting = self._waiting[process]
        if not (batch := [waiting.popleft() for _ in range(min(len(waiting), _BATCH))]):
            return
        if process not in self._exporters:
            self._exporters[process] = OTLPSpanExporter(
                endpoint=self._collector.url.rstrip("/").removesuffix("/v1/traces") + "/v1/traces",
                headers=self._collector.headers or None,
                timeout=TIMEOUT_SECONDS,
                session=trusting_session(),
            )
        if self._exporters[process].export(batch) is not SpanExportResult.SUCCESS:
            raise RunError("it did not take the spans.")
