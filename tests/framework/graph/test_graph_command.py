import json

import pytest

REGISTRY = """
    from keelway import Node, Pipeline

    print("Noise from an import")


    def double(number):
        return 2 * number


    def fail(number):
        raise ValueError("Too large")


    def register_pipelines():
        nodes = [
            Node(double, "params:start", "two", name="first", namespace="sums", tags="daily"),
            Node(fail, "two", "four_stored", name="second"),
            Node(double, "four_stored", "eight", name="third"),
        ]
        return {"__default__": Pipeline(nodes)}
"""
CATALOG = """
    "{name}_stored": {type: json.JSONDataset, filepath: "data/{name}.json"}
    eight: {type: json.JSONDataset, filepath: data/eight.json}
"""


@pytest.fixture
def project(tmp_path, write_files):
    files = {
        "pyproject.toml": '[tool.keelway]\npackage_name = "sums"\nproject_name = "Sums"',
        "src/sums/__init__.py": "",
        "src/sums/pipeline_registry.py": REGISTRY,
        "conf/base/catalog.yml": CATALOG,
        "conf/base/parameters.yml": "start: 1",
        "conf/local/.gitkeep": "",
    }
    return write_files(tmp_path, files)


def test_prints_only_the_mermaid_of_the_selected_nodes(keelway, project):
    assert keelway("graph", "--select", "tag:daily+1", cwd=project).stdout.splitlines() == [
        "flowchart TD",
        '  n1["second"]',
        '  d0(["four_stored"])',
        '  subgraph g1_1["sums"]',
        '    n0["first"]',
        '    d1(["two"])',
        "  end",
        "  n0 --> d1",
        "  d1 --> n1",
        "  n1 --> d0",
    ]
    assert not (project / ".keelway").exists()


def test_shows_types_and_what_the_last_run_did(keelway, project):
    keelway("run", cwd=project, status=1)
    document = json.loads(keelway("graph", "--format", "json", cwd=project).stdout)
    assert document["last_run"]["status"] == "failed"
    results = [node["last_run"] and node["last_run"]["status"] for node in document["nodes"]]
    assert results == ["finished", "failed", None]
    assert "ValueError: Too large" in document["nodes"][1]["last_run"]["error"]
    types = {dataset["name"]: dataset["type"] for dataset in document["datasets"]}
    assert types == {"eight": "json.JSONDataset", "four_stored": "json.JSONDataset", "two": None}

    keelway("graph", "--output", "graph.html", cwd=project)
    page = (project / "graph.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("<h1>Sums</h1>", "1 finished", "1 failed", "1 not run"))


@pytest.mark.parametrize(
    ("folder", "kind"),
    [("${tenant:root}", "json.JSONDataset"), ("${runtime_params:day}", "unknown")],
)
def test_needs_nothing_that_only_a_run_is_given(keelway, project, write_files, folder, kind):
    entry = f"eight: {{type: json.JSONDataset, filepath: '{folder}/8', credentials: absent}}"
    write_files(project, {"conf/base/catalog.yml": entry})
    result = keelway("graph", "--format", "json", cwd=project)
    place = None if kind == "unknown" else "<tenant:root>/8"
    assert json.loads(result.stdout)["datasets"][0] == {
        "name": "eight",
        "type": kind,
        "place": place,
    }
    assert ("left out" in result.stderr) == (kind == "unknown")


def test_a_datasets_place_holds_no_secret(keelway, project, write_files):
    catalog = """
        two: {type: api.APIDataset, url: "https://me:made-up@host.example/v1/rows?k=made-up"}
        four_stored:
          type: CachedDataset
          dataset: {type: json.JSONDataset, filepath: "sftp://me:made#-up@host.example/4.json"}
        eight:
          type: pandas.SQLTableDataset
          table_name: orders
          save_args: {schema: sales}
          credentials: {con: "postgresql://me:made-up@host.example/shop"}
    """
    write_files(project, {"conf/base/catalog.yml": catalog})
    document = json.loads(keelway("graph", "--format", "json", cwd=project).stdout)
    assert [it["place"] for it in document["datasets"]] == [
        "the table sales.orders",
        "sftp://host.example/4.json",
        "https://host.example/v1/rows",
    ]


def test_a_mistaken_selector_leaves_an_earlier_file_as_it_was(keelway, project):
    (project / "graph.dot").write_text("Earlier")
    result = keelway("graph", "-o", "graph.dot", "--select", "secnod", cwd=project, status=1)
    assert "Did you mean 'second'?" in result.stderr
    assert (project / "graph.dot").read_text() == "Earlier"
