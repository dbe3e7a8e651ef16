"""A small project with every reporting hook on, and a server that keeps what they send."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.framework.tenancy.projects import project_files

SHOP = project_files(
    "shop",
    """
    from keelway import Node, Pipeline

    def add_up(orders):
        ballast = b"x" * 200_000_000
        return sum(orders) + ballast.count(b"y")

    def score(total, model):
        if model["fail"]:
            raise ArithmeticError("the row of a customer")
        return {"total": total, "fit": {"r2": model["depth"] / 4}, "note": "text"}

    def register_pipelines():
        return {"__default__": Pipeline([
            Node(add_up, "orders", "total", name="add_up"),
            Node(score, ["total", "params:model"], "scores", name="score"),
        ])}
    """,
    catalog="""
        orders: {type: json.JSONDataset, filepath: "${tenant:root}/orders.json"}
        scores: {type: json.JSONDataset, filepath: "${tenant:root}/scores.json", versioned: true}
        """,
    parameters="model: {depth: 3, fail: false, api_key: made-up-key}\nunused: 1",
) | {"tenants.yml": "acme: {storage: [store]}", "store/orders.json": "[1, 2]"}

RUN = "run", "--tenants", "tenants.yml", "--tenant", "acme", "--run-id", "nightly"


def hooks_file(url, wait=120):
    return f"""
        run_contract: {{path: events.jsonl, url: "{url}/contract", wait: {wait}}}
        metrics: {{endpoint: "{url}", wait: {wait}}}
        openlineage: {{url: "{url}", namespace: shops, wait: {wait}}}
        alerts: {{url: "{url}/alert", wait: {wait}}}
        """


class Collector(ThreadingHTTPServer):
    def __init__(self, status):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = status
        self.received = []
        self.closing = threading.Event()

    def events(self, path):
        return [json.loads(body) for at, _, body in self.received if at == path]

    def spans(self):
        return {
            span.name: span
            for at, _, body in self.received
            if at == "/v1/traces"
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        self.server.received.append((self.path, self.headers, body))
        if self.server.status is None:
            self.server.closing.wait()
            return
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def collecting(status=200):
    """With the status None, it takes requests and never answers."""
    with Collector(status) as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield collector
        finally:
            collector.closing.set()
            collector.shutdown()


def attributes(span):
    return {
        pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes
    }


def check_report_of_success(collector, project):
    started, ended = map(json.loads, (project / "events.jsonl").read_text().splitlines())
    assert collector.events("/contract") == [started, ended]
    assert (started["event"], started["run_id"], started["tenant"]) == (
        "run_started", "nightly", "acme",
    )  # fmt: skip
    (version,) = (project / "store/scores.json").iterdir()
    assert (ended["status"], ended["pipelines"]) == ("succeeded", ["__default__"])
    assert ended["outputs"] == [
        {"dataset": "scores", "locations": [str(version.parent)], "version": version.name}
    ]

    spans = collector.spans()
    run = spans.pop("run __default__")
    assert sorted(spans) == ["add_up", "score"]
    for span in spans.values():
        assert (span.trace_id, span.parent_span_id) == (run.trace_id, run.span_id)
        assert attributes(span)["keelway.tenant"] == "acme"
    assert attributes(spans["add_up"])["keelway.peak_memory_bytes"] > 200_000_000
    assert attributes(spans["add_up"])["keelway.seconds"] > 0

    start, complete = collector.events("/api/v1/lineage")
    assert (start["eventType"], complete["eventType"]) == ("START", "COMPLETE")
    assert start["run"]["runId"] == complete["run"]["runId"]
    assert complete["job"]["name"] == "acme.shop.__default__"
    assert [(each["namespace"], each["name"]) for each in start["inputs"] + start["outputs"]] == [
        ("file", str(project / "store" / name)) for name in ("orders.json", "scores.json")
    ]
    assert collector.events("/alert") == []


def check_report_of_failure(collector):
    error = {"node": "score", "type": "ArithmeticError"}
    ended = collector.events("/contract")[-1]
    assert (ended["status"], ended["error"]) == ("failed", error)
    (alert,) = collector.events("/alert")
    assert alert["text"] == (
        "Run nightly of shop for tenant acme failed at node score: ArithmeticError"
    )
    assert [each["eventType"] for each in collector.events("/api/v1/lineage")] == ["START", "FAIL"]
    assert attributes(collector.spans()["score"])["error.type"] == "ArithmeticError"
    assert not any(b"customer" in body for *_, body in collector.received)
