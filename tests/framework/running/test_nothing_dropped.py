"""What a user asked for is done, or the run stops: a chunk, a version, a hook, a pipeline."""

import pytest

from tests.framework.running.test_history import TEARING

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"
REGISTRY, SETTINGS = "src/demo/pipeline_registry.py", "src/demo/settings.py"
PIPELINE = """
    from keelway import Node, Pipeline

    def create_pipeline():
        return Pipeline([Node(len, "raw", "%s")])
    """
EXPORT = "from .pipeline import create_pipeline"


def stops(project, *flags):
    return project("run", *flags, status=1).output


@pytest.mark.parametrize(
    "node", ["len(raw)", 'sum(numbers) * model["scale"]'], ids=["file", "memory"]
)
def test_a_second_chunk_does_not_replace_the_first(quick, node):
    quick.edit(NODES, f"return {node}", "yield from ([1], [2], [3])")
    message = stops(quick)
    assert "would replace the first" in message
    assert "mode: a" in message
    quick.edit(CATALOG, "counted.json", "counted.json, metadata: {keep: last}")
    quick.append(CATALOG, "amount: {type: MemoryDataset, metadata: {keep: last}}")
    quick("run")
    assert [3] in (quick.data("counted"), quick.data("report")["total"])


def test_nobody_reads_yesterdays_file_where_a_generator_yields_nothing(quick):
    quick("run")
    quick.edit(NODES, "return [x for x in raw if x > 0]", "yield from ()")
    message = stops(quick, "--keep-going")
    assert "yielded nothing for 'cleaned'" in message
    assert "Running total" not in message


def test_two_outputs_do_not_share_a_file(quick):
    quick.edit(CATALOG, "data/counted.json", "data/../data/report.json")
    message = stops(quick)
    assert "'counted' and 'report' are both saved to" in message
    assert "Running" not in message


@pytest.mark.parametrize("body", ["async def count(raw):", "def count(raw):\n    yield"])
def test_the_body_of_a_node_without_outputs_runs(quick, body):
    quick.edit(NODES, "def count(raw):", body)
    quick.edit(NODES, "return len(raw)", "Path('ran').touch()")
    quick.edit(REGISTRY, '"raw", "counted"', '"raw", None')
    quick("run")
    assert (quick.root / "ran").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("raw", "it has no versions"), ("rwa", "not in the catalog")]
)
def test_a_version_that_cannot_be_loaded_stops_the_run(quick, name, cause):
    quick.append(
        CATALOG, '"{it}": {type: json.JSONDataset, filepath: "data/{it}", versioned: true}'
    )
    assert cause in stops(quick, "--load-versions", f"{name}:v1")


def test_a_version_of_an_entry_that_a_hook_adds_is_loaded(quick):
    hook = """
        from keelway import hook_impl
        from keelway.io import Version
        from keelway_plugins.datasets.json import JSONDataset

        class Adding:
            @hook_impl
            def after_catalog_created(self, catalog):
                catalog["raw"] = JSONDataset(filepath="feed", version=Version(None, None))

        HOOKS = (Adding(),)
        """
    quick.edit(CATALOG, "raw: {", "_raw: {")
    quick.write({SETTINGS: hook, "feed/v1/feed": "[1]", "feed/v2/feed": "[1, 2]"})
    quick("run", "--load-versions", "raw:v1")
    assert quick.data("counted") == 1


@pytest.mark.parametrize(("trouble", "status"), [("die", -9), ("fail", 1)])
def test_a_reader_alone_does_not_get_half_a_save(quick, trouble, status):
    quick.edit(CATALOG, "cleaned: {type: json.JSONDataset", "cleaned: {type: demo.data.Tearing")
    quick.write({"src/demo/data.py": TEARING, trouble: ""})
    quick.edit(NODES, "sum(numbers)", "len(numbers)")
    quick("run", status=status)
    (quick.root / trouble).unlink()
    assert "that save never ended" in stops(quick, "--from-nodes", "total")
    quick("run", "--nodes", "clean")
    quick("run", "--from-nodes", "total")


@pytest.mark.parametrize("export", ["import missing_library", ""], ids=["fails", "is not exported"])
def test_a_broken_pipeline_stops_only_the_runs_that_need_it(quick, export):
    registry = """
        from keelway import find_pipelines

        def register_pipelines():
            found = find_pipelines()
            return found | {"__default__": sum(found.values()), "all": sum(found.values())}
        """
    quick.write(
        {REGISTRY: registry, "src/demo/pipelines/tools/__init__.py": "import missing_library"}
    )
    for name, output, text in (("good", "counted", EXPORT), ("bad", "report", export)):
        folder = f"src/demo/pipelines/{name}"
        quick.write({f"{folder}/__init__.py": text, f"{folder}/pipeline.py": PIPELINE % output})
    for flags in ([], ["--pipelines", "bad"], ["--pipelines", "all"]):
        assert "demo.pipelines.bad" in stops(quick, *flags).rpartition("Error: ")[2]
    assert len(quick.ran("--pipelines", "good")) == 1
    quick.write({"src/demo/pipelines/bad/__init__.py": EXPORT})
    assert len(quick.ran()) == 2
    quick.edit(REGISTRY, "find_pipelines()", "find_pipelines(raise_errors=True)")
    assert "demo.pipelines.tools" in stops(quick)


def test_an_output_one_slip_from_an_unused_entry_stops_the_run(quick):
    quick.edit(REGISTRY, '"amount", "report"', '"amount", "reprot"')
    assert "unused catalog entry 'report' (conf/base/catalog.yml:4)" in stops(quick)
    quick.edit(REGISTRY, '"side": side', '"side": Pipeline([node(len, "raw", "report")])')
    assert "discard it" in quick("run").output


@pytest.mark.parametrize(
    ("setting", "method", "mark", "hint"),
    [
        ("HOOK", "before_node_run", "@hook_impl", "Did you mean HOOKS?"),
        ("hooks", "before_node_run", "@hook_impl", "Did you mean HOOKS?"),
        ("HOOKS", "before_nodes_run", "@hook_impl", "Did you mean 'before_node_run'?"),
        ("HOOKS", "before_node_run", "", "Put @hook_impl above it"),
    ],
)
def test_a_hook_that_would_never_fire_stops_the_run(quick, setting, method, mark, hint):
    hook = f"class Audit:\n    {mark}\n    def {method}(self): ...\n{setting} = (Audit(),)"
    quick.write({SETTINGS: f"from keelway import hook_impl\nBOOKS = ['a']\n{hook}"})
    assert hint in stops(quick)


def test_reading_another_namespaces_dataset_is_not_warned_of(quick):
    quick.edit(REGISTRY, 'nodes.count, "raw"', 'nodes.count, "sales.raw"')
    quick.append(CATALOG, "sales.raw: {type: json.JSONDataset, filepath: data/raw.json}")
    assert "Warning" not in quick("run").output
