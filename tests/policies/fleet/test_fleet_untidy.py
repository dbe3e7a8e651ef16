"""However a project spells a thing, an answer finds it or says that it cannot tell."""

import json
import shutil

import pytest
import yaml

from tests.policies.fleet.scenes import FleetCommand, project_files, write

LOCK = '[[package]]\nname = "pandas"\nversion = "2.3.1"\n'
PROD = "conf/prod/catalog.yml"


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": it} for it in cells]})


def entry(kind, **more):
    return {"type": f"pandas.{kind}Dataset", **more}


def query(sql, **more):
    return entry("SQLQuery", sql=sql, credentials="db", **more)


def fleet_of(folder, projects):
    for name, files in projects.items():
        write(folder / name, files)
    return FleetCommand(folder, [{"path": it, "team": it} for it in projects])


def answers(folder, what, cases):
    fleet = fleet_of(folder, {name: project_files("app") | it for name, it in cases.items()})
    document = fleet.json("uses", what)
    found = ({it["project"] for it in document[key]} for key in ("uses", "cannot_tell"))
    return *found, set(document["does_not_use"])


def test_a_version_is_seen_wherever_it_is_installed(tmp_path):
    tools = "pytest==8.0.0\n    # via -r requirements-dev.in\n"
    cases = {
        "conda": {"environment.yml": "dependencies:\n  - pandas=1.5.3=py311_0\n"},
        "tools": {"requirements-dev.txt": tools},
        "partial": {"requirements.lock": tools, "requirements.txt": "kedro-datasets[pandas]"},
        "two": {"requirements-dev.txt": "pandas==2.3.1", "requirements.txt": "pandas<2"},
        "image": {"uv.lock": LOCK, "Dockerfile": "FROM a\nRUN pip install 'pandas[xml]==1.1'"},
        "list": {"uv.lock": LOCK, "deploy/requirements.txt": "pandas>=1,<2"},
        "book": {"uv.lock": LOCK, "a.ipynb": notebook("%pip install pandas==1.1")},
        "new": {"uv.lock": LOCK, "Dockerfile": "RUN pip install geopandas==1.0 pandas==2.3.1"},
    }
    unclear = cases.keys() - {"conda", "new"}
    assert answers(tmp_path, "pandas<2.3", cases) == ({"conda"}, unclear, {"new"})


def test_a_python_name_is_seen_however_it_is_imported(tmp_path):
    code = {
        "passed": "from .common import pd\npd.read_pickle",
        "either": "try: import pandas as pd\nexcept ImportError: import cudf as pd\npd.read_pickle",
        "inner": "from pandas.io.pickle import read_pickle",
        "late": "import importlib\nimportlib.import_module('pandas').read_pickle",
        "other": "from .common import own\nown.read_pickle",
    }
    common = {"src/app/common.py": "import pandas as pd\nimport own"}
    cases = {name: common | {"src/app/nodes.py": it} for name, it in code.items()}
    cases["magic"] = {"a.ipynb": notebook("import pandas as pd", "%time pd.read_pickle(a)")}
    assert answers(tmp_path, "pandas.read_pickle", cases) == (
        {"passed", "either"},
        {"inner", "late", "magic"},
        {"other"},
    )


def test_tagged_data_is_followed_or_listed_in_every_project_that_may_read_it(tmp_path):
    stores = {
        "file": "s3://lake/people/all.json",
        "days": "s3://lake/days/${runtime_params:day}.json",
        "azure": "abfss://gold@acme.dfs.core.windows.net/people",
        "mount": "/dbfs/mnt/people",
        "table": entry("SQLTable", table_name="sales.people", credentials="db"),
    }
    raw = {"raw": entry("CSV", filepath="s3://raw/a", metadata={"tags": ["pii"]})}
    reached = {
        "choice": "s3://lake/{people,staff}/*.json",
        "web": "https://lake.s3.eu-west-1.amazonaws.com/people/all.json",
        "month": "s3://lake/days/2024-01-*",
        "day": "s3://lake/days/${runtime_params:day,today}.json",
        "account": "az://gold/people",
        "spark": "dbfs:/mnt/people",
        "jinja": query("SELECT * FROM {{ schema }}.people"),
    }
    listed = {
        "root": "${runtime_params:root,data}/people/all.json",
        "format": query("SELECT * FROM {table}"),
        "function": query("SELECT * FROM days JOIN read_json('s3://lake/people/all.json') ON a"),
    }
    apart = {
        "stranger": "abfss://gold@other.dfs.core.windows.net/people",
        "sheets": "s3://lake/days/*.xlsx",
        "rows": query("SELECT a::text FROM days, unnest(b) WHERE c = :c AND d LIKE '%s'"),
    }
    projects = {
        name: project_files(name, [("given", "made")], {"given": it})
        for name, it in (reached | listed | apart).items()
    }
    projects["shop"] = project_files("shop", [("raw", it) for it in stores], raw | stores)
    projects["idle"] = project_files("idle", [], {"given": stores["file"]})
    projects["broken"] = project_files("broken") | {PROD: "given: ["}
    registry = "src/web/pipeline_registry.py"
    projects["web"][registry] = projects["web"][registry].replace('"made"', "None")
    fleet = fleet_of(tmp_path, projects)

    document = fleet.json("impact", "--tag", "pii")

    assert {it["project"] for it in document["holders"]} == {"shop", *reached}
    assert set(document["incomplete"]) == {"shop", "day", "web", "idle", "broken", *listed}


def test_a_factory_counts_though_no_known_node_uses_it(tmp_path):
    tagged = entry("CSV", filepath="s3://lake/crm/{name}.csv", metadata={"tags": ["pii"]})
    registry = "import other\nregister_pipelines = other.make"
    projects = {
        "shop": project_files("shop", [("raw", "made")], {"made": "s3://lake/crm/a.csv"}),
        "crm": project_files("crm", [], {"{name}_crm": tagged})
        | {"src/crm/pipeline_registry.py": registry},
        "board": project_files("board", [("given", "sum")], {"given": "s3://lake/crm/b.csv"}),
    }
    fleet = fleet_of(tmp_path, projects)

    holders = fleet.json("impact", "--tag", "pii")["holders"]
    assert [it["dataset"] for it in holders] == ["{name}_crm", "given", "sum"]
    checkout = write(tmp_path / "work/shop", project_files("shop"))
    assert fleet.json("check", "--with", checkout, status=1)["teams"] == ["crm"]


def test_a_guessed_location_gives_no_finding(tmp_path):
    catalog = {"made": "s3://lake/parts/${runtime_params:name}"}
    projects = {it: project_files(it, [("given", "made")], catalog) for it in ("one", "two")}
    fleet = fleet_of(tmp_path, projects)

    assert "written by one (team one), two" in fleet("impact", "s3://lake/parts").output
    assert "one-writer-per-location" not in fleet("check", status=1).output


SHARED = {
    "file": entry("CSV", filepath="s3://lake/all.csv"),
    "days": entry("CSV", filepath="s3://lake/days/${runtime_params:day}.csv"),
    "table": entry("SQLTable", table_name="sales.people", credentials="db"),
}


def changed(name, path="conf/base/catalog.yml", **settings):
    return {path: yaml.safe_dump(SHARED | {name: SHARED[name] | settings})}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (changed("file", PROD, filepath="s3://new/all.csv"), ["moved"]),
        (changed("file", PROD, filepath="${oc.env:FILE}"), ["cannot tell"]),
        (changed("file", PROD, type="pandas.ParquetDataset"), ["format"]),
        (changed("file", save_args={"sep": ";"}), ["format"]),
        (changed("days", filepath="s3://lake/dates/${runtime_params:day}.csv"), ["moved"]),
        (changed("table", credentials="other"), ["cannot tell"]),
        (changed("file", save_args={"sep": ",", "encoding": "UTF-8"}), []),
        (changed("file", "conf/staging/catalog.yml", filepath="s3://new/all.csv"), []),
        (changed("file", filepath="data/all.csv") | changed("file", PROD), []),
    ],
)
def test_a_change_is_judged_by_what_a_deployed_run_would_write(tmp_path, files, expected):
    shop = project_files("shop", [("raw", it) for it in SHARED], SHARED)
    board = project_files("board", [(it, f"{it}_sum") for it in SHARED], SHARED)
    fleet = fleet_of(tmp_path, {"shop": shop, "board": board})
    checkout = write(shutil.copytree(tmp_path / "shop", tmp_path / "work/shop"), files)

    document = fleet.json("check", "--with", checkout, status=len(expected))

    assert [it["change"] for it in document["breaks"]] == expected
