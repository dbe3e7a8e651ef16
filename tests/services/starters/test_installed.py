"""What the packaged starters compute, from a Keelway that was installed as its users install it.

tests/services/platform has `keelway platform check` install, run, test and gate each of them.
"""

import csv
import json
import re
import zipfile

import pytest

from keelway.git import git
from tests.services.programs import program
from tests.services.starters.shell import Shell


@pytest.fixture(scope="module")
def venv(install, wheel):
    return install(f"keelway[pandas,plots] @ {wheel.as_uri()}")


@pytest.fixture
def new(venv, wheel, tmp_path):
    """Create a project, and run its wheel elsewhere with its README's flags.

    Returns a shell in the project, which then has the data that the wheel made.
    """

    def create(starter, *, needs_more=False):
        shell = Shell(tmp_path, venv, SPARK_LOCAL_IP="127.0.0.1")
        shell.run(f"keelway new --starter {starter} --name flight-ops && cd flight-ops")
        assert f" @ {wheel.as_uri()}\n" in (shell.folder / "requirements.txt").read_text()
        pip = f"{program('uv')} pip install --quiet --python {venv}"
        if needs_more:
            shell.run(f"{pip} -r requirements.txt")
        flags = re.search(r"^keelway run(.*)", (shell.folder / "README.md").read_text(), re.M)[1]
        shell.run(
            f"{program('uv')} build --quiet --wheel\n{pip} --no-deps --target ../site dist/*.whl\n"
            "mkdir ../job && tar -czf ../job/conf.tar.gz conf && mkdir -p data && mv data ../job\n"
            "find . -maxdepth 1 -name 'tenants*' -exec cp {} ../job ';' && cd ../job\n"
            f"PYTHONPATH=../site python -m flight_ops --conf-source conf.tar.gz {flags}\n"
            "mv data ../flight-ops && cd ../flight-ops"
        )
        return shell

    return create


def test_a_keelway_from_git_pins_its_projects_to_its_commit(install, repository, tmp_path):
    source = f"git+{repository.as_uri()}"
    shell = Shell(tmp_path, install(f"keelway @ {source}"))

    shell.run("keelway new --starter company-minimal --name churn && cd churn && keelway run")

    commit = git("rev-parse", "HEAD", cwd=repository).strip()
    assert f" @ {source}@{commit}\n" in (shell.folder / "requirements.txt").read_text()


def report(folder):
    with open(folder / "08_reporting/carrier_delays.csv") as lines:
        return {row["carrier"]: row for row in csv.DictReader(lines)}


def assert_reports_the_feed(project, outputs, origins=("EWR", "JFK", "LGA")):
    with open(project / "data/01_raw/flights.csv") as lines:
        flights = [row for row in csv.DictReader(lines) if row["origin"] in origins]
    rows = report(project / outputs)
    assert rows.keys() == {flight["carrier"] for flight in flights}
    for carrier, row in rows.items():
        own = [flight for flight in flights if flight["carrier"] == carrier]
        delays = [int(flight["arr_delay"]) for flight in own if flight["arr_delay"] != "NA"]
        assert int(row["flights"]) == len(own)
        assert int(row["cancelled"]) == sum(flight["dep_time"] == "NA" for flight in own)
        assert float(row["mean_arr_delay"]) == pytest.approx(sum(delays) / len(delays), abs=0.0051)


def test_default(new):
    shell = new("company-default")

    assert_reports_the_feed(shell.folder, "data")


def test_minimal(new):
    shell = new("company-minimal")

    assert (shell.folder / "data/08_reporting/greeting.txt").read_text() == "Hello, world!\n"
    assert '"run_id"' in shell.run("keelway run --env prod")


def test_multi_tenant(new):
    shell = new("company-multi-tenant")

    shell.run("keelway run --tenants tenants.dev.yml --tenant JFK")

    for airport in ("EWR", "JFK"):
        assert_reports_the_feed(shell.folder, f"data/tenants/{airport}", [airport])
    assert "tenant" in shell.run("keelway run", status=1)


# These two come last, because they add to the environment.
def test_ml(new):
    shell = new("company-ml", needs_more=True)

    metrics = json.loads((shell.folder / "data/08_reporting/model_metrics.json").read_text())
    assert 0.55 < metrics["roc_auc"] < 1
    assert "test_share" in shell.run("keelway run --params model.test_share=2", status=1)


def test_spark(new):
    program("java")

    assert_reports_the_feed(new("company-spark", needs_more=True).folder, "data")


def test_the_wheel_holds_every_file_that_git_has(wheel, repository):
    folders = ("framework", "starters", "plugins", "policies", "ci-templates", "base-image")
    tracked = git("ls-files", "-z", *(f"{name}/keelway*" for name in folders), cwd=repository)

    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert packed == {path.partition("/")[2] for path in tracked.split("\0") if path}
