import subprocess
import sys

import yaml


def test_the_registry(demo):
    assert yaml.safe_load(demo("registry", "list").stdout) == ["__default__", "main", "side"]
    assert yaml.safe_load(demo("registry", "describe", "side").stdout) == {
        "Nodes": ["count (count)"]
    }


def test_the_catalog_by_where_each_entry_comes_from(demo):
    demo.edit(
        "conf/base/catalog.yml",
        "cleaned: {type: json.JSONDataset, filepath: data/cleaned.json}",
        '"{x}ned": {type: text.TextDataset, filepath: "ftp://etl:Gr4nite@host/{x}"}',
    )
    described = yaml.safe_load(demo("catalog", "describe-datasets", "-p", "main").stdout)
    groups = {group: list(by_type.values()) for group, by_type in described["main"].items()}
    assert groups == {
        "datasets": [["raw", "report"]],
        "factories": [["cleaned"]],
        "defaults": [["amount"]],
    }
    assert yaml.safe_load(demo("catalog", "list-patterns").stdout) == ["{x}ned", "{default}"]
    resolved = yaml.safe_load(demo("catalog", "resolve-patterns").stdout)
    assert resolved["cleaned"] == {
        "type": "text.TextDataset",
        "filepath": "ftp://etl:***@host/clea",
    }


def test_info_lists_a_plugin_without_importing_it(keelway, write_files, tmp_path):
    files = {"kedro_x-1.2.dist-info/entry_points.txt": "[kedro.hooks]\nx = not_importable:hooks"}
    assert (
        "kedro-x 1.2: hooks"
        in keelway("info", env={"PYTHONPATH": write_files(tmp_path, files)}).stdout
    )


def test_the_shell_completes_commands_and_flags(keelway):
    assert "complete " in keelway("completion", "bash").stdout
    for words, place, expected in (
        ("keelway regi", 1, "registry"),
        ("keelway run --stal", 2, "--stale-only"),
    ):
        env = {"_KEELWAY_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": place}
        assert keelway(env=env).stdout == f"plain,{expected}\n"


def test_outside_a_project_and_a_misspelt_command(keelway, tmp_path):
    assert "is not in a project" in keelway("run", cwd=tmp_path, status=1).stderr
    assert "Did you mean 'catalog'?" in keelway("catalgo", status=2).stderr


def imported(*args, cwd=None):
    command = [sys.executable, "-X", "importtime", "-m", "keelway", *args]
    lines = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines.splitlines()}


def test_help_and_a_small_run_import_only_what_they_use(demo):
    heavy = {"pandas", "numpy", "fsspec", "omegaconf", "rich", "pydantic", "httpx"}
    for_help, for_run = imported("--help"), imported("run", cwd=demo.root)
    assert "click" in for_help & for_run
    assert not for_help & (heavy | {"yaml", "pluggy"})
    assert not for_run & heavy
