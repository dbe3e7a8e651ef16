"""The ways in which people build pipelines, read without running them."""

import pytest

from keelway_policies.model import ProjectModel
from tests.policies.gate.projects import PIPELINE, REGISTRY, findings, make_project, places

START = """\
import os
from kedro.pipeline import Node, Pipeline, node, pipeline
from .nodes import step
"""
LIBRARY = {
    "src/shop/names.py": """
        import enum
        from dataclasses import dataclass, field
        from typing import NamedTuple

        REGIONS = ("eu", "us")

        class Layer(str, enum.Enum):
            EU = "eu"
            US = "us"

        class Names:
            FIRST, SECOND = "eu", "us"

        @dataclass(frozen=True)
        class Spec:
            region: str
            tags: list = field(default_factory=list)

            @property
            def output(self):
                return self.region.lower()

        class Pair(NamedTuple):
            source: str
            target: str
        """,
    "src/shop/builders.py": """
        import functools
        from keelway import Node

        def copy_to(target, source="orders", **options):
            return Node(len, source, target, name=f"to_{target}", **options)

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                print("building")
                return function(*args, **kwargs)
            return wrapper
        """,
}
# Each body builds a pipeline whose outputs are `eu` and `us`.
READABLE = {
    "keywords": 'return pipeline([node(func=step, inputs={"a": "orders"}, outputs=["eu", "us"])])',
    "dict outputs": 'return Pipeline([Node(step, None, dict(a="eu", b="us"))])',
    "comprehension": """
    from shop.names import REGIONS
    return Pipeline([Node(step, "orders", f"{r}") for r in REGIONS if r != "asia"])""",
    "loop": """
    nodes = []
    for index, region in enumerate("EU,skip,US".split(",")):
        if index == 1:
            continue
        nodes.append(Node(step, "orders", "{}".format(region.lower()), name="n%d" % index))
    return Pipeline(nodes)""",
    "helper in another module": """
    from ...builders import copy_to as to
    return Pipeline([to("eu"), to(target="us", tags=["x"])])""",
    "aliases": """
    import kedro.pipeline as kp
    from kedro.pipeline.modular_pipeline import pipeline as modular
    make = kp.node
    return modular([make(step, "orders", "eu")]) + kp.Pipeline([make(step, "eu", "us")])""",
    "sum": 'return sum(Pipeline([Node(step, "orders", r)]) for r in ["eu", "us"])',
    "reduce": """
    from functools import reduce
    from operator import add
    return reduce(add, map(lambda r: Pipeline([Node(step, "orders", r)]), ["eu", "us"]))""",
    "remapping": """
    base = Pipeline([Node(step, ["raw", "params:k"], "out", name="n")])
    total = Pipeline([])
    for r in {"eu": 1, "us": 2}:
        total += pipeline(base, namespace=r, inputs={"raw": "orders"}, outputs={"out": r},
                          parameters={"k": "rate"})
    return total""",
    "filters": """
    nodes = [Node(step, "orders", r, tags="old" if r == "x" else "new") for r in ("eu", "us", "x")]
    return Pipeline(nodes).only_nodes_with_tags("new")""",
    "enum": """
    from shop.names import Layer
    return Pipeline([Node(step, "orders", layer.value) for layer in Layer])""",
    "class constants": """
    from shop import names
    return Pipeline([Node(step, "orders", [names.Names.FIRST, names.Names.SECOND])])""",
    "records": """
    from shop.names import Pair, Spec
    source, target = Pair("orders", target="us")
    return Pipeline([Node(step, source, Spec("EU").output), Node(step, source, target)])""",
    "generator": """
    def nodes():
        yield Node(step, "orders", "eu")
        yield from [Node(step, "orders", "us")]
    return Pipeline(list(nodes()))""",
    "decorated": """
    from shop.builders import copy_to, logged
    return Pipeline([logged(copy_to)(r) for r in sorted({"us", "eu"})])""",
    "a library's function in a node": """
    import functools, sklearn.svm
    fit = functools.partial(sklearn.svm.fit, depth=int(os.environ["DEPTH"]))
    return Pipeline([Node(fit, "orders", "eu"), Node(sklearn.svm.make(), "orders", "us")])""",
    "unpacking": """
    first, *rest = [Node(step, "orders", r) for r in ("eu", "us")]
    return Pipeline([first, *rest], **{"tags": ["all"]})""",
    "logging": """
    import logging
    nodes = [Node(step, "orders", ["eu", "us"])]
    logging.getLogger(__name__).info("built %s", nodes)
    return Pipeline(nodes)""",
}
UNREADABLE = {
    "files": """
    names = os.listdir("data") <<<
    return Pipeline([Node(step, "orders", name) for name in names])""",
    "a variable": """
    nodes = []
    if os.getenv("FULL"): <<<
        nodes.append(Node(step, "orders", "extra"))
    return Pipeline(nodes)""",
    "an early return": """
    if os.getenv("SKIP"): <<<
        return Pipeline([])
    return Pipeline([Node(step, "orders", "extra")])""",
    "a library that may add nodes": """
    import vendor
    nodes = []
    vendor.add_checks(nodes) <<<
    return Pipeline(nodes)""",
    "an optional import": """
    try: <<<
        import vendor
        nodes = [Node(step, "orders", "extra")]
    except ImportError:
        nodes = []
    return Pipeline(nodes)""",
    "a pipeline that cannot be built": """
    return Pipeline([Node(step, "a", "b"), Node(step, "b", "a")]) <<<""",
    "a misspelt name": """
    return Pipeline([Node(step, "orders", OUTPTU)]) <<<""",
}


def building(body):
    return LIBRARY | {PIPELINE: f"{START}\ndef create_pipeline():\n    {body.strip()}\n"}


@pytest.mark.parametrize("style", READABLE)
def test_a_pipeline_is_read_from_its_code(tmp_path, style):
    make_project(tmp_path, building(READABLE[style]))
    pipelines = ProjectModel(tmp_path).pipelines
    assert pipelines.unresolved == {}
    assert pipelines.registered["__default__"].all_outputs() == {"eu", "us"}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_what_cannot_be_read_is_a_finding_at_its_cause(expect, cause):
    (found,) = expect("unresolved-pipeline", building(UNREADABLE[cause]))
    assert "'report'" in found.message


def test_a_create_pipeline_that_returns_nothing_is_a_finding(tmp_path):
    make_project(tmp_path, building('Pipeline([Node(step, "orders", "eu")])'))
    assert "'report'" in findings(tmp_path, "unresolved-pipeline")[0].message


def test_a_missing_registry_is_a_finding(tmp_path):
    make_project(tmp_path, {REGISTRY: None})
    assert findings(tmp_path, "unresolved-pipeline")


def test_a_long_sum_is_read(tmp_path):
    parts = (f'Pipeline([Node(step, "orders", "d{n}")])' for n in range(400))
    make_project(tmp_path, building(f"return {' + '.join(parts)}"))
    assert len(ProjectModel(tmp_path).pipelines.nodes) == 400


def test_deep_settles_what_cannot_be_read(tmp_path, monkeypatch):
    body = 'return Pipeline([Node(step, "orders", os.environ["TARGET"], name="n")]) <<<'
    marked = make_project(tmp_path, building(body))
    assert findings(tmp_path, "unresolved-pipeline")

    monkeypatch.setenv("TARGET", "totals")
    assert findings(tmp_path, deep=120) == []
    monkeypatch.setenv("TARGET", "lost")
    assert places(findings(tmp_path, "no-memory-outputs", deep=120)) == marked
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("body", "cause", "limit"),
    [
        ("import time; time.sleep(600)", "took more than 0.5 s", 0.5),
        ("os._exit(7)", "ended the process with status 7", 120),
        ("import not_installed", "No module named 'not_installed'", 120),
    ],
)
def test_deep_reports_an_import_that_does_not_finish(tmp_path, body, cause, limit):
    make_project(tmp_path, building(body))
    (found,) = findings(tmp_path, "unresolved-pipeline", deep=limit)
    assert cause in found.message


def test_deep_reports_a_pipeline_that_find_pipelines_left_out(tmp_path):
    registry = "from keelway.project import find_pipelines\nregister_pipelines = find_pipelines"
    files = building("return Pipeline([])") | {REGISTRY: registry}
    make_project(tmp_path, files | {PIPELINE: f"import not_installed\n{files[PIPELINE]}"})
    (found,) = findings(tmp_path, "unresolved-pipeline", deep=120)
    assert "'report'" in found.message
