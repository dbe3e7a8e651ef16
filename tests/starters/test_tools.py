import os
from pathlib import Path

import pytest

MARKS = {
    "lint": ".pre-commit-config.yaml",
    "test": "tests/test_registry.py",
    "log": "conf/logging.yml",
    "docs": "docs/source/conf.py",
    "data": "data/04_feature",
    "pyspark": "conf/base/hooks.yml",
}


def tools_in(project):
    return {tool for tool, path in MARKS.items() if Path(project, path).exists()}


@pytest.mark.parametrize(
    ("typed", "tools"),
    [
        ("none", set()),
        ("all", set(MARKS)),
        ("data", {"data"}),
        ("Lint, tests", {"lint", "test"}),
        ("1-3,6", {"lint", "test", "log", "pyspark"}),
    ],
)
def test_a_bare_project_has_the_tools_asked_for(command, typed, tools):
    command("new", "--name", "orders_demo", f"--tools={typed}", "--example=n", "--telemetry=no")

    assert tools_in("orders-demo") == tools
    assert os.listdir("orders-demo/src/orders_demo/pipelines") == ["__init__.py"]


@pytest.mark.parametrize(("tools", "dataset"), [("none", "pandas.Parquet"), ("6", "spark.Spark")])
def test_the_example_suits_the_tools(command, tools, dataset):
    command("new", "--name", "orders", "--tools", tools, "--example", "YES")

    assert dataset in Path("orders/conf/base/catalog.yml").read_text()
    assert "no findings" in command("check", "orders", "--profile", "strict")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tools=lnt"], "Did you mean 'lint'?"),
        (["--tools=all,lint"], "by itself"),
        (["--tools=3-1"], "'3-1' is not a tool"),
        (["--example=maybe"], "'y' or 'n'"),
        (["--tools=lint", "--starter=company-ml"], "one or the other"),
        (["--checkout=v1"], "Add --starter"),
        (["--starter=company-ml", "--checkout=v1"], "no other revision"),
        (["--config=missing.yml"], "missing.yml cannot be read"),
    ],
)
def test_options_that_cannot_work_are_refused(command, options, cause):
    assert cause in command("new", "--name", "orders", *options, status=1)


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["plain", "windows"],
)
def test_a_config_file_gives_the_answers(command, saved):
    text = (
        "project_name: Orders\nrepo_name: shop\npython_package: sales\n"
        "output_dir: teams\ntools: [lint, docs]\nexample_pipeline: no\n"
    )
    Path("teams").mkdir()
    Path("answers.yml").write_bytes(saved(text))

    command("new", "--config", "answers.yml")

    assert tools_in("teams/shop") == {"lint", "docs"}
    assert Path("teams/shop/src/sales/settings.py").is_file()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repo_name: shop", "needs a project_name"),
        ("project_name:", "needs a project_name"),
        ("project_name: ab\npython_pakage: c", "Did you mean 'python_package'?"),
        ("project_name: ab\nrepo_name: ../up", "cannot name the project's folder"),
        ("project_name: ab\npython_package: json", "would hide the module"),
        ("project_name: ab\noutput_dir: nowhere", "is not a folder"),
        ("project_name: ab\n2024: c", "no variable '2024'"),
        ("- project_name", "must be a mapping of names to values"),
    ],
)
def test_a_bad_config_file_is_refused(command, text, cause):
    Path("answers.yml").write_text(text)

    assert cause in command("new", "--config", "answers.yml", status=1)
    assert os.listdir() == ["answers.yml"]
