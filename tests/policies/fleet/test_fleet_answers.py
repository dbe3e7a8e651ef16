"""An auditor's questions, put to a fleet of Keelway and Kedro projects and one that is missing."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from keelway_ci import ci_files
from tests.policies.fleet.scenes import FleetCommand, commit, git, project_files, write

SCHEMAS = """\
import pandera.pandas as pa

from .kinds import KINDS


class Base(pa.DataFrameModel):
    id: int


class Customers(Base):
    kind: str = pa.Field(isin=KINDS)
"""
PII = {"metadata": {"tags": ["PII"]}}


def table(name, schema=None, **more):
    arguments = {"load_args": {"schema": schema}, "save_args": {"schema": schema}} if schema else {}
    entry = {"type": "pandas.SQLTableDataset", "table_name": name, "credentials": "db"}
    return entry | arguments | more


def query(**more):
    return {"type": "pandas.SQLQueryDataset", "credentials": "db", **more}


def parquet(path, **more):
    return {"type": "pandas.ParquetDataset", "filepath": path, **more}


def lock(**versions):
    return "".join(f'[[package]]\nname = "{a}"\nversion = "{b}"\n' for a, b in versions.items())


def as_kedro(files):
    return {name: text.replace("keelway", "kedro") for name, text in files.items()}


SHOP_STEPS = [("signups", "clean"), ("clean", "customers"), ("feed", "orders"), ("feed", "stock")]
SHOP = {
    "signups": parquet("s3://raw/signups", **PII),
    "feed": parquet("s3://raw/feed"),
    "customers": parquet("s3://lake/customers", validator="shop.schemas.Customers"),
    "orders": table("orders", "sales", validator="orders@1"),
    "stock": parquet("s3://lake/stock"),
}
REPOSITORIES = {
    "sales/shop": project_files("shop", SHOP_STEPS, SHOP)
    | {
        "requirements.txt": "pandas>=2\n",
        "uv.lock": lock(pandas="2.2.3", numpy="2.1.0"),
        "Dockerfile": "FROM docker.io/library/python:3.9.18-slim\n",
        "conf/prod/hooks.yml": "mlflow: {}\nalerts: false\n",
        "conf/base/credentials.yml": "db: {con: 'postgresql://me:${oc.env:PASSWORD}@main/shop'}\n",
        "src/shop/schemas.py": SCHEMAS,
        "src/shop/kinds.py": "KINDS = ['new', 'old']\n",
    },
    "bi/board": as_kedro(
        project_files(
            "board",
            [("recent", "revenue"), ("people", "mailing"), ("people", "counts"), ("counts", "kpi")],
            {
                "recent": query(filepath="sql/recent.sql"),
                "revenue": table("marts.revenue"),
                "people": {"type": "polars.EagerPolarsDataset", "filepath": "s3a://lake/customers"},
                "mailing": table("mailing", "marts"),
                "counts": parquet("s3://bi/counts", metadata={"drops_tags": {"pii": "Only sums"}}),
                "kpi": parquet("s3://bi/kpi"),
            },
        )
    )
    | {
        "sql/recent.sql": "WITH o AS (SELECT * FROM Sales.Orders) SELECT * FROM o JOIN days ON 1=1",
        "requirements.txt": "pandas>=1.5\nkedro~=1.0\n",
        "Dockerfile": "ARG BASE\nFROM $BASE\n",
        "src/board/settings.py": "from board.hooks import AuditHooks\n\nHOOKS = (AuditHooks(),)\n",
        "src/board/hooks.py": "import pandas as pd\nclass AuditHooks:\n    x = pd.read_pickle\n",
    },
    "growth/mailer": project_files(
        "mailer",
        [("view", "sent"), ("money", "bill"), ("other", "spare")],
        {
            "list": table("marts.mailing"),
            "view": query(sql="SELECT * FROM active_list", reads=["list"]),
            "sent": parquet("${tenant:root}/sent"),
            "money": query(sql="select * from marts.revenue"),
            "bill": parquet("${runtime_params:folder}/bill"),
            "other": table("orders", "sales", credentials={"con": "postgresql://other/shop"}),
            "spare": parquet("data/spare"),
        },
    )
    | {
        "requirements.txt": "pandas==2.3.1\n    # via mailer\n",
        "src/mailer/old.py": "from pandas import read_pickle(\n",
    },
    "ops/archive": as_kedro(
        project_files(
            "archive",
            [("sent", "kept")],
            {"sent": parquet("s3://acme/sent"), "kept": parquet("s3://cold/sent")},
        )
    )
    | {"requirements.txt": "pandas~=1.5.0\n"},
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for name, files in REPOSITORIES.items():
        trap = {f"src/{name.partition('/')[2]}/__init__.py": f"open({str(folder / 'ran')!r}, 'w')"}
        write(folder / name, files | trap)
    commit(folder / "sales/shop")
    write(folder, {"tenants.yml": "acme: {storage: s3://acme}\nzeta: {storage: s3://zeta}\n"})
    items = [{"path": it, "team": it.partition("/")[0]} for it in (*REPOSITORIES, "risk/gone")]
    yield FleetCommand(folder, items)
    assert not (folder / "ran").exists()


def names(rows):
    return sorted({it["project"].partition("/")[2] for it in rows})


@pytest.mark.parametrize(
    ("what", "users", "unclear"),
    [
        ("Pandas < 2.3", ["archive", "shop"], ["board"]),
        ("numpy>=2", ["shop"], ["archive", "board"]),
        ("kedro_datasets.polars.EagerPolarsDataset", ["board"], []),
        ("AuditHooks", ["board"], []),
        ("mlflow", ["shop"], ["archive", "board"]),
        ("orders@1", ["shop"], []),
        ("python:3.9", ["shop"], ["board"]),
        ("pandas.read_pickle", ["board"], ["mailer"]),
    ],
)
def test_uses_sorts_every_project_into_yes_no_and_cannot_tell(fleet, what, users, unclear):
    document = fleet.json("uses", what, status=1)
    assert names(document["uses"]) == users
    assert names(document["cannot_tell"]) == sorted([*unclear, "gone"])
    assert len(document["does_not_use"]) == 4 - len(users) - len(unclear)


def test_uses_shows_the_line_of_the_lock_file_and_refuses_what_is_no_requirement(fleet):
    output = " ".join(fleet("uses", "pandas<2.3", status=1).output.split())
    assert "sales/shop sales package uv.lock:2 pandas==2.2.3, locked" in output
    assert "is used by 2 projects in 2 teams. Cannot tell: 2. Not used: 1." in output
    assert "is no requirement" in fleet("uses", "pandas=<2", status=2).output


def test_a_table_is_joined_by_name_only_where_a_server_is_unknown(fleet):
    document = fleet.json("impact", "postgresql://main:5432/shop/sales/orders", status=1)
    assert [(it["project"], it["joined_by"]) for it in document["writers"]] == [
        ("sales/shop", "location")
    ]
    assert [(it["project"], it["reads"], it["joined_by"]) for it in document["downstream"]] == [
        ("bi/board", "sales.orders", "table name"),
        ("growth/mailer", "marts.revenue", "table name"),
    ]
    output = fleet("impact", "Sales.Orders", status=1).output
    assert "is written by sales/shop (team sales)" in output
    assert "postgresql://other/shop/sales/orders" in output
    assert "since the server is unknown" in output
    assert "growth/mailer: 'bill': its location is known only in a run" in output
    assert "growth/mailer: 'sent': its location needs a tenants file" in output
    assert "problem: risk/gone" in output


def test_upstream_goes_through_tenants_views_and_tables_to_the_source(fleet):
    tenants = ("--tenants", fleet.path.parent / "tenants.yml")
    document = fleet.json("impact", "s3://cold/sent", "--upstream", *tenants, status=1)
    assert [(it["project"], it["tenant"], it["reads"]) for it in document["upstream"]] == [
        ("ops/archive", None, ["s3://acme/sent"]),
        ("growth/mailer", "acme", ["active_list", "marts.mailing"]),
        ("bi/board", None, ["s3://lake/customers"]),
        ("sales/shop", None, ["s3://raw/signups"]),
    ]


def test_one_tenants_data_does_not_lead_to_anothers(tmp_path):
    catalog = {"raw": "${tenant:root}/raw", "out": "s3://out/${tenant:name}"}
    write(tmp_path / "daily", project_files("daily", [("raw", "out")], catalog))
    write(tmp_path, {"tenants.yml": "acme: {storage: s3://acme}\nzeta: {storage: s3://zeta}\n"})
    document = FleetCommand(tmp_path, ["daily"], tenants="tenants.yml").json("impact", "s3://acme")
    assert [it["writes"] for it in document["downstream"]] == [["s3://out/acme"]]
    assert document["not_followed"] == []


def test_a_tag_is_followed_until_an_entry_states_that_it_is_gone(fleet):
    tenants = ("--tenants", fleet.path.parent / "tenants.yml")
    document = fleet.json("impact", "--tag", "pii", *tenants, status=1)
    assert {it["dataset"] for it in document["holders"]} == {
        "signups", "clean", "customers", "people", "mailing", "view", "sent", "kept",
    }  # fmt: skip
    assert {"s3://zeta/sent", "s3://cold/sent"} < {
        place for it in document["holders"] for place in it["locations"]
    }
    assert [(it["dataset"], it["reason"], it["is_reached"]) for it in document["dropped"]] == [
        ("counts", "Only sums", True)
    ]
    output = " ".join(fleet("impact", "--tag", "pii", status=1).output.split())
    assert "growth/mailer growth sent cannot tell growth/mailer: view" in output
    assert "no longer hold pii" in output
    assert "risk/gone could not be read" in fleet("impact", "--tag", "phi", status=2).output


@pytest.fixture
def checkout(fleet, tmp_path):
    git(tmp_path, "clone", "--quiet", fleet.path.parent / "sales/shop", "work")
    return tmp_path / "work"


def catalog_with(**entries):
    return {"conf/base/catalog.yml": yaml.safe_dump(SHOP | entries)}


@pytest.mark.parametrize(
    ("files", "change", "detail"),
    [
        (project_files("shop", SHOP_STEPS[2:], SHOP), "removed", "no longer written"),
        ({"conf/base/credentials.yml": "db: {con: 'postgresql://new/shop'}"}, "moved", "://new/"),
        (catalog_with(orders=table("orders", "old")), "moved", "shop/old/orders"),
        (catalog_with(customers=parquet("s3://lake/customers")), "contract", "loses its validator"),
        (
            catalog_with(customers=SHOP["customers"] | {"type": "pandas.CSVDataset"}),
            "format",
            "stored as parquet, and would be csv",
        ),
        ({"src/shop/schemas.py": SCHEMAS.replace("id: int", "pass")}, "contract", "loses id"),
        ({"src/shop/kinds.py": "KINDS = ['new', 'any']\n"}, "cannot tell", "a check or a setting"),
    ],
)
def test_a_change_that_harms_a_reader_fails_and_names_its_team(
    fleet, checkout, files, change, detail
):
    document = fleet.json("check", "--with", write(checkout, files), status=1)
    (found,) = document["breaks"]
    assert (found["change"], document["teams"], document["passed"]) == (change, ["bi"], False)
    assert detail in found["detail"]


def test_a_new_column_passes_and_data_that_an_unread_repository_may_need_does_not(fleet, checkout):
    write(checkout, {"src/shop/schemas.py": f"{SCHEMAS}    age: int\n"})
    assert "Passed: the change to sales/shop" in fleet("check", "--with", checkout / "src").output
    write(checkout, catalog_with(stock=parquet("s3://lake/store")))
    assert "may need 's3://lake/stock'" in fleet("check", "--with", checkout, status=2).output


def test_writing_over_what_another_repository_writes_harms_its_readers(fleet, checkout):
    write(checkout, catalog_with(stock=parquet("s3://bi/counts")))
    (found,) = fleet.json("check", "--with", checkout, status=1)["breaks"]
    assert (found["change"], found["detail"]) == ("overwritten", "bi/board writes there already")


def test_a_table_name_gives_no_finding_but_is_drawn_and_reads_counts_as_a_use(fleet, tmp_path):
    rules = {(it["repository"], it["rule"]) for it in fleet.json("check", status=2)["findings"]}
    assert ("growth/mailer", "unreadable-file") in rules
    assert not {"shared-data-has-validator", "unused-catalog-entry"} & {rule for _, rule in rules}
    fleet("report", "--output", tmp_path / "report.html")
    assert "By schema and table alone" in (tmp_path / "report.html").read_text("utf-8")


def test_published_contracts_are_compared_as_they_are_installed(fleet, checkout, monkeypatch):
    models = "from pydantic import BaseModel as M\nclass A(M):\n id: int\nclass B(M): ..."
    published = {
        "acme.py": models,
        "a-1.dist-info/METADATA": "Name: a\nVersion: 1\n",
        "a-1.dist-info/entry_points.txt": "[keelway.contracts]\norders@1=acme:A\norders@2=acme:B",
    }
    monkeypatch.setenv("PYTHONPATH", str(write(checkout.parent / "site", published)))
    write(checkout, catalog_with(orders=SHOP["orders"] | {"validator": "orders@2"}))
    output = fleet("check", "--with", checkout, status=1).output
    assert "orders@1 becomes orders@2: id is removed" in output
    assert "read by bi/board (team bi)" in output


def test_a_checkout_must_be_of_one_repository_and_not_that_repository_itself(fleet, checkout):
    shutil.rmtree(checkout / ".git")
    assert "--repository" in fleet("check", "--with", checkout, status=2).output
    assert fleet.json("check", "--with", checkout, "--repository", "sales/shop")["passed"]
    itself = fleet.path.parent / "sales/shop"
    assert "nothing to compare" in fleet("check", "--with", itself, status=2).output


def test_the_ci_job_fails_on_a_harmful_change(fleet, checkout, tmp_path):
    items = [{"path": str(fleet.path.parent / it), "team": it} for it in ("sales/shop", "bi/board")]
    platform = commit(tmp_path / "platform", {"fleet.yml": yaml.safe_dump({"repos": items})})
    # The job's new environment is one whose pip does nothing, so this Keelway is the one it runs.
    tools = write(
        tmp_path / "bin",
        {"python": '#!/bin/sh\nmkdir -p "$3/bin"; ln -s /usr/bin/true "$3/bin/pip"'},
    )
    (tools / "python").chmod(0o755)
    job = yaml.safe_load(ci_files("gitlab", "file:///k", "shared-data")[".gitlab/shared-data.yml"])
    env = os.environ | {
        "PATH": os.pathsep.join([str(tools), os.path.dirname(sys.executable), os.environ["PATH"]]),
        "KEELWAY_FLEET_REPOSITORY": platform.as_uri(),
        "TMPDIR": str(tmp_path),
    }
    write(checkout, catalog_with(orders=table("orders", "old")))
    command = ["bash", "-ec", *job["shared-data"]["script"]]
    done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    assert (done.returncode, "Agree on it with 'bi/board'" in done.stdout) == (1, True), done.stderr
