import os
import sys
from pathlib import Path

import pytest

from keelway.project import Project


@pytest.fixture(autouse=True)
def project(command, monkeypatch):
    command("new", "--name", "parcels", "--starter", "company-minimal")
    monkeypatch.chdir("parcels")
    yield
    for module in [name for name in sys.modules if name.partition(".")[0] == "parcels"]:
        del sys.modules[module]


def files():
    return {p for p in Path().rglob("*") if p.is_file() and "__pycache__" not in p.parts}


def test_a_created_pipeline_is_registered_and_passes_the_gate(command):
    before = files()

    command("pipeline", "create", "orders")

    assert {path.as_posix() for path in files() - before} == {
        "conf/base/parameters_orders.yml",
        "src/parcels/pipelines/orders/__init__.py",
        "src/parcels/pipelines/orders/nodes.py",
        "src/parcels/pipelines/orders/pipeline.py",
        "tests/pipelines/orders/__init__.py",
        "tests/pipelines/orders/test_pipeline.py",
    }
    assert "orders" in Project().pipelines()
    assert "no findings" in command("check", "--profile", "strict")


def test_delete_undoes_create(command):
    before = files()
    command("pipeline", "create", "orders", "--env", "prod")
    assert Path("conf/prod/parameters_orders.yml").is_file()

    command("pipeline", "delete", "orders", "--env", "prod", "--yes")

    assert files() == before


@pytest.mark.parametrize("typed", ["n\n", ""])
def test_delete_lists_what_would_go_and_waits_for_a_yes(command, typed):
    before = files()

    output = command("pipeline", "delete", "hello", input=typed, status=1)

    assert os.path.join("conf", "base", "parameters_hello.yml") in output
    assert files() == before


def test_existing_config_is_kept_and_config_can_be_skipped(command):
    Path("conf/base/parameters_orders.yml").write_text("mine: 1")

    command("pipeline", "create", "orders")
    command("pipeline", "create", "returns", "--skip-config")

    assert Path("conf/base/parameters_orders.yml").read_text() == "mine: 1"
    assert not Path("conf/base/parameters_returns.yml").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["create", "hello"], "exists already"),
        (["create", "my-orders"], "cannot name a pipeline"),
        (["create", "class"], "Python keyword"),
        (["create", "orders", "--env", "staging"], "give another --env"),
        (["delete", "helo", "-y"], "Did you mean 'hello'?"),
        (["delete", "..", "-y"], "cannot name a pipeline"),
        (["delete", "", "-y"], "cannot name a pipeline"),
    ],
)
def test_a_refusal_changes_nothing(command, arguments, cause):
    before = files()

    assert cause in command("pipeline", *arguments, status=1)
    assert files() == before


@pytest.mark.parametrize(
    ("folder", "options"), [("templates/pipeline", []), ("ours", ["--template", "ours"])]
)
def test_a_project_can_have_its_own_template(command, write_files, folder, options):
    template = {
        "cookiecutter.json": '{"pipeline_name": "x", "kedro_version": "x"}',
        "{{ cookiecutter.pipeline_name }}/pipeline.py": "# {{ cookiecutter.pipeline_name }}",
        "{{ cookiecutter.pipeline_name }}/config/catalog_{{ cookiecutter.pipeline_name }}.yml": "",
    }
    write_files(folder, template)

    command("pipeline", "create", "orders", *options)

    assert Path("src/parcels/pipelines/orders/pipeline.py").read_text() == "# orders"
    assert Path("conf/base/catalog_orders.yml").is_file()


def test_a_kedro_project_keeps_importing_from_kedro(command):
    pyproject = Path("pyproject.toml")
    pyproject.write_text(pyproject.read_text().replace("tool.keelway", "tool.kedro"))

    command("pipeline", "create", "orders")

    assert "from kedro.pipeline" in Path("src/parcels/pipelines/orders/pipeline.py").read_text()
