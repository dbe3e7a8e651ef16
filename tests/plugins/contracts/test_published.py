import json
import os
import sys

import pytest
from click.testing import CliRunner

from keelway.io import DataCatalog
from keelway.validation import DataValidationError, ValidationConfigurationError
from keelway_plugins.contracts.command import contracts
from keelway_plugins.contracts.promises import ContractError

PACKAGE = {
    "acme_contracts.py": '''
        import pandera.pandas as pa
        from pydantic import BaseModel

        class Flights(pa.DataFrameModel):
            """One row for each flight."""
            origin: str = pa.Field(isin=["EWR", "JFK"])

        class WiderFlights(pa.DataFrameModel):
            origin: str = pa.Field(isin=["EWR", "JFK", "SFO"])

        class Summary(BaseModel):
            flights: int
    ''',
    "acme_contracts-1.4.dist-info/entry_points.txt": """
        [keelway.contracts]
        flights@10 = acme_contracts:WiderFlights
        flights@2 = acme_contracts:Flights
        summary@1 = acme_contracts:Summary
    """,
}
PROJECT = {
    "pyproject.toml": """
        [tool.keelway]
        package_name = "contract_user"
        project_name = "contract-user"
    """,
    "src/contract_user/__init__.py": "",
    "src/contract_user/pipeline_registry.py": """
        from keelway import Node, Pipeline

        def count(flights):
            return {"flights": len(flights)}

        def register_pipelines():
            return {"__default__": Pipeline([Node(count, "flights", "daily_summary")])}
    """,
    "conf/base/catalog.yml": """
        flights:
          type: pandas.CSVDataset
          filepath: data/flights.csv
          validator: flights@2
        "{period}_summary":
          type: json.JSONDataset
          filepath: data/{period}.json
          validator: {class: summary@1, on: [save], severity: warn}
        notes: {type: text.TextDataset, filepath: data/notes.txt}
    """,
    "data/flights.csv": "origin\nEWR\n",
    "data/daily.json": '{"flights": 1}',
}


@pytest.fixture(autouse=True)
def installed(tmp_path, write_files, monkeypatch):
    folder = write_files(tmp_path / "site", PACKAGE)
    monkeypatch.syspath_prepend(folder)
    yield folder
    for name in [it for it in sys.modules if it.startswith(("acme_contracts", "contract_user"))]:
        del sys.modules[name]


@pytest.fixture
def project(tmp_path, write_files, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "project", PROJECT))
    return tmp_path / "project"


def run(*arguments, status):
    result = CliRunner().invoke(contracts, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def saving(validator):
    entry = {"type": "MemoryDataset", "validator": validator}
    DataCatalog.from_config({"a": entry}).save("a", {"flights": "many"})


def test_a_catalog_names_a_contract_by_name_and_version():
    with pytest.raises(DataValidationError, match=r"\(summary@1\)"):
        saving("summary@1")
    for reference in ("flights@3", "flights"):
        with pytest.raises(ValidationConfigurationError, match="one of 'flights@10', 'flights@2'"):
            saving(reference)


def test_a_contract_that_two_packages_publish_is_refused(installed, write_files):
    rival = "[keelway.contracts]\nsummary@1 = json:loads\n"
    write_files(installed, {"rival-1.dist-info/entry_points.txt": rival})
    with pytest.raises(ValidationConfigurationError, match="by 'acme-contracts', 'rival'"):
        saving("summary@1")


def test_list_shows_each_version_in_order():
    assert [line.split(None, 4) for line in run("list", status=0).splitlines()[1:]] == [
        ["flights@2", "pandas", "acme-contracts", "1.4", "One row for each flight."],
        ["flights@10", "pandas", "acme-contracts", "1.4"],
        ["summary@1", "pydantic", "acme-contracts", "1.4"],
    ]


def test_list_goes_on_past_a_broken_contract(installed, write_files):
    broken = "[keelway.contracts]\nbroken@1 = gone:Schema\nbare = acme_contracts:Summary\n"
    write_files(installed, {"other-1.dist-info/entry_points.txt": broken})
    listed = json.loads(run("list", "--format", "json", status=2))["contracts"]
    assert [it["name"] for it in listed if it["error"]] == ["bare", "broken"]
    assert len(listed) == 5


def test_diff_compares_published_versions():
    assert run("diff", "flights@2", "flights@10", status=1).splitlines() == [
        "breaks readers   origin may now be 'SFO'",
        "flights@10 breaks readers of flights@2.",
    ]
    with pytest.raises(ContractError, match="neither a Pandera schema nor") as failure:
        run("diff", "flights@2", "json.loads", status=2)
    assert failure.value.exit_code == 2


def test_verify_checks_stored_data_and_writes_nothing(project):
    assert run("verify", status=0).splitlines() == [
        "passed   flights (flights@2)",
        "passed   daily_summary (summary@1)",
        "2 passed",
    ]
    written = {path.relative_to(project).as_posix() for path in project.rglob("*.*")} - set(PROJECT)
    assert all(name.endswith(".pyc") for name in written)


def test_verify_reports_every_failure_whatever_the_switches(project, monkeypatch):
    monkeypatch.setenv("KEELWAY_DATASET_VALIDATION", "0")
    (project / "data/flights.csv").write_text("origin\nSFO\n")
    (project / "data/daily.json").write_text("{}")
    output = run("verify", status=1)
    assert "- origin: fails isin(['EWR', 'JFK']): 'SFO'" in output
    assert "- flights: Field required" in output
    report = run("verify", "flights", "--contract", "flights@10", "--format", "json", status=0)
    assert [it["validator"] for it in json.loads(report)["results"]] == ["flights@10"]


def test_what_verify_could_not_check_is_no_pass(project):
    assert "it has no validator" in run("verify", "notes", status=2)
    assert "Did you mean 'flights'" in run("verify", "flihgts", status=2)
    (project / "data/flights.csv").unlink()
    assert "There is no file" in run("verify", status=2)


def test_a_run_stops_at_a_bad_feed_with_nothing_written(project, installed, keelway):
    (project / "data/daily.json").unlink()
    (project / "data/flights.csv").write_text("origin\nSFO\n")
    path = os.pathsep.join(filter(None, [str(installed), os.environ.get("PYTHONPATH")]))
    result = keelway("run", cwd=project, env={"PYTHONPATH": path}, status=1)
    assert "dataset 'flights' on load (flights@2): 1 check failed." in result.output
    assert "Traceback" not in result.output
    assert not (project / "data/daily.json").exists()
