import os

import pytest

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"
MAIN = ["clean", "report", "total"]
HELPERS = """
    from dataclasses import dataclass
    from functools import cache

    FLOOR = 0
    WEIGHTS = {"a": [1]}


    @dataclass
    class Rule:
        bonus: int = 1

        def apply(self, x):
            return x + self.bonus + 1


    @cache
    def offset(step=1):
        return step


    def adjust(x):
        return Rule().apply(x) * WEIGHTS["a"][0] + offset()
    """


def with_helpers(demo):
    demo.write({"src/demo/helpers.py": HELPERS})
    demo.edit(
        NODES,
        "import os\n",
        "import os\nfrom demo import helpers\nfrom demo.helpers import adjust\n",
    )
    demo.edit(NODES, "x > 0", "x > helpers.FLOOR")
    demo.edit(NODES, '{"total": amount}', '{"total": adjust(amount) + 0}')
    return demo


@pytest.fixture
def fresh(demo):
    assert len(with_helpers(demo).ran("--stale-only")) == 4
    return demo


def test_only_what_a_change_reaches_runs(fresh):
    def after(path, old, new):
        fresh.edit(path, old, new)
        return fresh.ran("--stale-only")

    assert after(NODES, "def clean", "# A comment.\n\ndef clean") == []
    assert after("conf/base/parameters.yml", "alpha: 1", "alpha: 2") == []
    assert after("conf/base/parameters.yml", "scale: 2", "scale: 3") == ["report", "total"]
    assert after("src/demo/helpers.py", "step=1", "step=2") == ["report", "total"]
    assert after(CATALOG, "counted.json", "counted.json, save_args: {indent: 1}") == ["count"]
    assert after("data/counted.json", "3", "4") == ["count"]


def test_data_is_judged_by_content_and_an_equal_result_stops_the_spread(fresh):
    raw = fresh.root / "data/raw.json"
    before = raw.stat()
    raw.write_text("[1, -6, 2]")
    os.utime(raw, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "clean   the input 'raw' changed" in fresh("run", "--stale-only", "--dry-run").stdout
    assert fresh.ran("--stale-only") == ["clean", "count"]


def test_a_library_version_a_validator_and_an_environment_variable_count(demo, write_files):
    site = write_files(
        demo.root / "site-packages", {"shiny.py": "N = 0", "shiny-1.0.dist-info/METADATA": ""}
    )
    demo.edit(NODES, "return len(raw)", 'return len(raw) + shiny.N + len(os.getenv("PAD", ""))')
    demo.edit(NODES, "import os\n", "import os, shiny\n")
    demo.append(CATALOG, "  validator: demo.checks.positive\n")
    demo.write({"src/demo/checks.py": 'def positive(data):\n    assert data["total"] > 0\n'})
    env = {"PYTHONPATH": site}
    demo("run", "--stale-only", env=env)
    (site / "shiny-1.0.dist-info").rename(site / "shiny-1.1.dist-info")
    assert demo.ran("--stale-only", env=env) == ["count"]
    assert demo.ran("--stale-only", env=env | {"PAD": "x"}) == ["count"]
    demo.edit("src/demo/checks.py", "> 0", "> 1")
    assert demo.ran("--stale-only", env=env | {"PAD": "x"}) == ["report", "total"]


def test_a_tagged_node_and_an_input_that_cannot_be_judged_always_run(demo):
    api = """
        from keelway.io import AbstractDataset

        class Api(AbstractDataset):
            def load(self):
                return [1]
            def save(self, data): ...
            def _describe(self):
                return {}
        """
    demo.write({"src/demo/api.py": api})
    demo.edit(
        CATALOG,
        "raw: {type: json.JSONDataset, filepath: data/raw.json}",
        "raw: {type: demo.api.Api}",
    )
    demo.edit("src/demo/pipeline_registry.py", '"sums"', '"always-run"')
    demo("run", "--stale-only")
    assert demo.ran("--stale-only") == ["clean", "count", "total"]


def test_remote_data_is_judged_by_its_etag(demo, s3):
    demo.edit(CATALOG, "data/raw.json", f"'{s3.url}/raw.json'")
    s3.fs.pipe(f"{s3.bucket}/raw.json", b"[1]")
    demo("run", "--stale-only")
    assert demo.ran("--stale-only") == []
    s3.fs.pipe(f"{s3.bucket}/raw.json", b"[2]")
    assert demo.ran("--stale-only") == ["clean", "count", "report", "total"]
