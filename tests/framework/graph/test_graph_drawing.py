import html
import json
import re
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelway.graph.flow import flow_of
from keelway.graph.layout import lay_out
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
    found = re.findall(r'<div class="drawing" data-view="(.*?)".*?>(<svg.*?</svg>)', page)
    return {
        name: {title.text for title in ElementTree.fromstring(svg).iter("title")}
        for name, svg in found
    }


def touches(point, box):
    x, y = point
    inside_x = box.left - 0.01 <= x <= box.left + box.width + 0.01
    return inside_x and box.top - 0.01 <= y <= box.top + box.height + 0.01


def overlap(a, b):
    across = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
    return across > 0 and min(a.top + a.height, b.top + b.height) > max(a.top, b.top)


@given(
    st.lists(st.tuples(st.integers(30, 300), st.integers(24, 45)), min_size=1, max_size=14),
    st.lists(st.tuples(st.integers(0, 13), st.integers(0, 13)), max_size=30),
)
def test_boxes_never_overlap_and_edges_join_their_ends_even_in_cycles(extents, pairs):
    sizes = {str(number): size for number, size in enumerate(extents)}
    edges = [(str(a), str(b)) for a, b in pairs if a != b and max(a, b) < len(sizes)]
    layout = lay_out(sizes, edges)
    assert layout.boxes.keys() == sizes.keys()
    assert not any(overlap(a, b) for a, b in combinations(layout.boxes.values(), 2))
    assert layout.routes.keys() == set(edges)
    for (a, b), route in layout.routes.items():
        assert touches(route[0], layout.boxes[a])
        assert touches(route[-1], layout.boxes[b])


def test_a_chain_deeper_than_the_recursion_limit_runs_one_way():
    keys = [str(number) for number in range(1500)]
    layout = lay_out(dict.fromkeys(keys, (60, 24)), list(pairwise(keys)))
    places = [layout.boxes[key][0 if layout.sideways else 1] for key in keys]
    assert places == sorted(set(places))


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
