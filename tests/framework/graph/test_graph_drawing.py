import html
import json
import re

import pytest

from keelway.graph.flow import flow_of
from keelway.graph.pipeline_page import to_html
from keelway.graph.text_formats import to_dot, to_json, to_mermaid
from keelway.pipeline import Node, Pipeline

HOSTILE = '"]</script><img src=x onerror=alert(1)>-->\\'


def work(*inputs):
    return inputs


def flow(*nodes):
    return flow_of(Pipeline(nodes), HOSTILE, lambda name: None)


def drawings(page):
    """The names of the vertices in each view."""
    graph = json.loads(re.search(r'id="graph">(.*?)</script>', page)[1])
    names = [vertex["name"] for vertex in graph["vertices"]]
    return {view["name"]: {names[it] for it in view["vertices"]} for view in graph["views"]}


def test_a_page_has_a_view_of_each_namespace_and_one_with_them_folded():
    page = to_html(
        flow(
            Node(work, "raw", "clean", name="tidy", namespace="ingest.eu"),
            Node(work, "clean", "fit", name="train", namespace="model"),
            Node(work, "fit", "page", name="publish"),
        )
    )
    assert drawings(page) == {
        "*": {"raw", "ingest.eu.tidy", "clean", "model.train", "fit", "publish", "page"},
        "**": {"ingest", "model", "fit", "publish", "page"},
        "ingest": {"raw", "ingest.eu.tidy", "clean"},
        "ingest.eu": {"raw", "ingest.eu.tidy", "clean"},
        "model": {"clean", "model.train", "fit"},
    }


def test_a_large_pipeline_opens_folded():
    nodes = [Node(work, f"d{i}", f"d{i + 1}", namespace=f"part{i // 20}") for i in range(40)]
    assert next(iter(drawings(to_html(flow(*nodes))).values())) == {"part0", "part1"}


def test_two_formats_of_one_dataset_are_one_vertex():
    transcoded = flow(Node(work, "a", "b@pandas"), Node(work, "b@spark", "c"))
    assert [it["name"] for it in json.loads(to_json(transcoded))["datasets"]] == ["a", "b", "c"]


@pytest.fixture
def hostile():
    return flow(Node(work, HOSTILE, "out", name="end"))


def test_names_stay_text_in_a_page_that_loads_nothing(hostile):
    page = to_html(hostile)
    assert HOSTILE in drawings(page)["*"]
    assert html.unescape(re.search("<h1>(.*?)</h1>", page)[1]) == HOSTILE
    assert "<img" not in page
    assert page.count("</script>") == 2
    assert "default-src 'none'" in page


def test_names_stay_text_in_mermaid(hostile):
    label = re.search(r'd0\(\["([^"<>\]]*)"\]\)\n', to_mermaid(hostile))[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == HOSTILE


def test_a_name_that_starts_with_an_at_sign_is_drawn_whole():
    text = to_mermaid(flow(Node(work, "@team", "@other")))
    assert '(["@team"])' in text
    assert '(["@other"])' in text


def test_names_stay_text_in_dot(hostile):
    label = re.search(r'd0 \[label=("(?:[^"\\]|\\.)*"), shape=ellipse\];\n', to_dot(hostile))[1]
    assert json.loads(label) == HOSTILE
