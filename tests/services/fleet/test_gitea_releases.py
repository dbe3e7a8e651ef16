"""Two releases of a starter reach twelve unlike repositories, with real Gitea and locking tools."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.policies.fleet.scenes import (
    BRANCH,
    NOTES,
    FleetCommand,
    commit,
    git,
    invoke,
    new_project,
    project_files,
    stages,
    write,
)
from tests.policies.upgrade.test_migrations import company_rule
from tests.services.fleet.package_index import running_index
from tests.services.fleet.test_gitea_rollout import KEDRO_0_19, each, push_all
from tests.services.programs import program

ROOT = "{{ cookiecutter.repo_name }}"
PINS = "acme-lib==%s\ntiny-frame==%s\n"
OURS = ["acme-lib==1.0", "tiny-frame==1.0", "team-extra"]
USE = "from acme_lib import {0}\n\n\ndef {1}(names):\n    return {0}(names)\n"
TEST = """import sys

import acme_lib, base_dep, tiny_frame

sys.path.insert(0, "src")
from {{ cookiecutter.python_package }} import own, shared

assert own.ours([" a"]) == shared.theirs([" a"]) == ["a"]
print(acme_lib.VERSION, tiny_frame.VERSION, base_dep.VERSION)
"""
SCRIPT = NOTES.replace("Line", "echo")
WAVES = {"pilot": ["pip", "uv"], "early": ["poetry", "workspace", "pip-tools"]}


@pytest.fixture
def tools(tmp_path):
    """Runs a program with the locking tools on its path, and the local index as its only one."""
    folder = Path(program("poetry", tool="lockers")).parent
    with running_index(tmp_path / "index") as index:
        env = {k: v for k, v in os.environ.items() if not k.startswith(("UV_", "PIP_", "VIRTUAL"))}
        env |= {
            "PATH": f"{folder}{os.pathsep}{env['PATH']}",
            **dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), index.url),
            **dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(tmp_path / "home")),
            "PIP_CONFIG_FILE": os.devnull,
            "POETRY_KEYRING_ENABLED": "false",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "UV_PYTHON": str(folder / "python"),
            "UV_PYTHON_DOWNLOADS": "never",
        }

        def run(command, cwd, status=0, **more):
            done = subprocess.run(
                command, shell=True, cwd=cwd, env=env | more, capture_output=True, text=True
            )
            assert done.returncode == status, f"{cwd}: {command}\n{done.stdout}{done.stderr}"
            return done.stdout

        yield SimpleNamespace(run=run, index=index)


def publish_library(index, version, function):
    code = f"def {function}(names):\n    return [name.strip() for name in names]\n"
    index.publish("acme-lib", version, code, requires=["base-dep"])
    index.publish("tiny-frame", f"1.{int(version[0]) - 1}")


def first_release(folder):
    files = project_files("{{ cookiecutter.python_package }}") | {
        "requirements.txt": PINS % ("1.0", "1.0"),
        "NOTES.md": NOTES,
        ".gitignore": ".venv\n__pycache__\n",
        "scripts/deploy.sh": SCRIPT,
        "scripts/other.sh": "true\n",
        "src/{{ cookiecutter.python_package }}/shared.py": USE.format("clean_names", "theirs"),
        "tests/test_names.py": TEST,
    }
    questions = {
        "project_name": "Project",
        "repo_name": "{{ cookiecutter.project_name }}",
        "python_package": "{{ cookiecutter.project_name.replace('-', '_') }}",
    }
    write(folder / ROOT, files)
    git(commit(folder, {"cookiecutter.json": json.dumps(questions)}), "tag", "v1")
    return folder


def release(starter, number, old, new, files):
    """It raises both pins, and the library renames a function."""
    files = files | {
        "requirements.txt": PINS % (f"{number}.0", f"1.{number - 1}"),
        "src/{{ cookiecutter.python_package }}/shared.py": USE.format(new, "theirs"),
    }
    write(starter / ROOT, files)
    migration = f"version: 1\nwhy: A clearer name.\npython: {{acme_lib.{old}: acme_lib.{new}}}\n"
    git(commit(starter, {f"migrations/{number}-{new}.yml": migration}), "tag", f"v{number}")


def make_teams(starter, teams, tools):
    def project(name, parent=teams, files=None):
        own = {f"src/{name.replace('-', '_')}/own.py": USE.format("clean_names", "ours")}
        own["fetch.sh"] = "curl old.example\n"
        return write(new_project(starter, parent, name), own | (files or {}))

    def move_requirements(folder, in_project="", more=""):
        (folder / "requirements.txt").unlink()
        text = (folder / "pyproject.toml").read_text()
        lines = f'[project]\nrequires-python = ">=3.10"\n{in_project}'
        return write(folder, {"pyproject.toml": text.replace("[project]\n", lines) + more})

    listed, lines = f"dependencies = {json.dumps(OURS)}\n", "\n".join([*OURS, ""])
    poetry = (
        '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\nacme-lib = "1.0"\n'
        'tiny-frame = "1.0"\nteam-extra = "*"\n'
        f'[[tool.poetry.source]]\nname = "local"\nurl = "{tools.index.url}"\n'
    )
    project("pip")
    project("appended", files={"requirements.txt": lines})
    project("conflict", files={"NOTES.md": NOTES.replace("Line 5.", "Ours.")})
    (project("moved") / "scripts").rename(teams / "moved/bin")
    write(teams / "kedro", KEDRO_0_19)
    for name in ("first", "second"):
        project(name, teams / "two-projects")
        move_requirements(project(name, teams / "workspace/packages"), listed)
    write(
        teams / "workspace", {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n'}
    )
    for name in ("uv", "team-commit"):
        move_requirements(project(name), listed)
    move_requirements(project("poetry"), more=poetry)
    for name in ("pip-tools", "uv-compile"):
        (project(name, files={"requirements.in": lines}) / "requirements.txt").unlink()
    commands = {
        **dict.fromkeys(("uv", "team-commit", "workspace"), "uv lock"),
        "poetry": "POETRY_VIRTUALENVS_CREATE=false poetry lock",
        "pip-tools": "CUSTOM_COMPILE_COMMAND='make lock' pip-compile --no-emit-index-url",
        "uv-compile": "uv pip compile requirements.in --generate-hashes -o requirements.txt",
    }
    each(lambda name: tools.run(commands[name], teams / name), commands)
    return set(commands)


def installed_versions(tools, folder):
    """Installs each project from its lock, if it has one, and gives what its test prints."""
    found = set()
    for project in (path.parents[1] for path in folder.glob("**/tests/test_names.py")):
        if (folder / "uv.lock").exists():
            command = "uv run --locked python"
        elif (folder / "poetry.lock").exists():
            command = "uv venv -q && poetry install -q && .venv/bin/python"
        else:
            is_locked = (project / "requirements.in").exists()
            how = "sync" if is_locked else "install -r"
            command = f"uv venv -q && uv pip {how} requirements.txt -p .venv && .venv/bin/python"
        found.add(tools.run(f"{command} tests/test_names.py", project).strip())
    return found


def run_kedro_project(folder):
    """With the real Keelway and Kedro that its requirements name, from the usual index."""
    uv = program("uv", tool="lockers")
    for command in (
        ["venv", "-p", sys.executable],
        ["pip", "install", "-p", ".venv", "-r", "pyproject.toml"],
    ):
        subprocess.run([uv, "--quiet", *command], cwd=folder, check=True)
    subprocess.run([folder / ".venv/bin/keelway", "run"], cwd=folder, check=True)
    assert json.loads((folder / "data/result.json").read_text()) == [1]


def test_two_releases_reach_twelve_repositories(host, tools, tmp_path):
    for name in ("base-dep", "team-extra"):
        tools.index.publish(name, "1.0")
    publish_library(tools.index, "1.0", "clean_names")
    starter, teams = first_release(tmp_path / "starter"), tmp_path / "teams"
    locked = make_teams(starter, teams, tools)
    names = sorted(path.name for path in teams.iterdir())
    assert len(names) == 12
    push_all(host, "twelve", [teams / name for name in names])
    forge = {"kind": "gitea", "url": host.url}
    env = {"FORGE_TOKEN": host.token}

    def keelway(arguments, status=0):
        return tools.run(f'"{sys.executable}" -m keelway {arguments}', tmp_path, status, **env)

    def upgrade(status=0):
        output = keelway("fleet upgrade --relock --format json --jobs 2", status)
        return {
            row["repository"].partition("/")[2]: row for row in json.loads(output)["repositories"]
        }

    # One team has added to the request for a small release, and has not merged it.
    commit(starter, {f"{ROOT}/SUPPORT.md": "Ask the platform team.\n"})
    FleetCommand(tmp_path, [{"repo": "twelve/team-commit"}], forge=forge)
    upgrade()
    teams_commit = host.commit("twelve/team-commit", BRANCH, "ours.txt")

    # Nothing asks for these, so no lock may take them.
    for name in ("base-dep", "team-extra"):
        tools.index.publish(name, "1.1")
    publish_library(tools.index, "2.0", "tidy_names")
    git(starter / ROOT, "mv", "scripts/deploy.sh", "scripts/release.sh")
    notes = NOTES.replace("Line 5.", "The starter's line 5.")
    release(starter, 2, "clean_names", "tidy_names", {"NOTES.md": notes})
    env["PYTHONPATH"] = company_rule(tmp_path / "site")
    write(tmp_path, {"policy.yml": "plugins: {acme-rules: '>=1'}\nrules: {no-old-host: error}\n"})
    settings = {"forge": forge, "policy": "policy.yml"}
    FleetCommand(tmp_path, [{"org": "twelve"}], **settings)

    rows = upgrade(status=1)
    assert {name: row["upgrade"] for name, row in rows.items()} == {
        name: "draft" if name == "conflict" else "request open" for name in names
    }, rows
    assert [name for name, row in rows.items() if row["left_to_do"]] == ["conflict"]
    assert host.requests("twelve/uv")[0]["title"].endswith("and starter v2")
    assert not any(row["action"] for row in upgrade(status=1).values())

    folder = host.clone("twelve/conflict", tmp_path / "resolving", BRANCH)
    invoke("upgrade", write(folder, {"NOTES.md": notes + "Ours.\n"}), "--continue")
    host.git(commit(folder), "push", "--quiet")
    host.call("PATCH", "/repos/twelve/conflict/pulls/1", title="Upgrade")

    def check_default_branch(name, number):
        folder = host.clone(f"twelve/{name}", tmp_path / f"v{number}" / name)
        if name == "kedro":
            run_kedro_project(folder)
        else:
            unasked = "1.0" if name in locked else "1.1"
            assert installed_versions(tools, folder) == {f"{number}.0 1.{number - 1} {unasked}"}
        keelway(f"check {folder} --policy policy.yml")

    for name in names:
        host.merge(f"twelve/{name}", 1, "merge" if name == "team-commit" else "squash")
    each(lambda name: check_default_branch(name, 2), names)
    merged = tmp_path / "v2"
    git(merged / "team-commit", "merge-base", "--is-ancestor", teams_commit, "HEAD")
    assert (merged / "moved/bin/release.sh").read_text() == SCRIPT
    assert (merged / "appended/requirements.txt").read_text() == PINS % (
        "2.0",
        "1.1",
    ) + "team-extra\n"
    assert "#    make lock\n" in (compiled := (merged / "pip-tools/requirements.txt").read_text())
    assert tools.index.url not in compiled
    assert "--hash=" in (merged / "uv-compile/requirements.txt").read_text()

    publish_library(tools.index, "3.0", "neat_names")
    release(starter, 3, "tidy_names", "neat_names", {})
    host.add_reviewer("twelve/pip", "reviewer-of-pip")
    waves = WAVES | {None: sorted({*names} - {"kedro", *WAVES["pilot"], *WAVES["early"]})}
    repos = [{"repo": f"twelve/{name}", "wave": wave} for wave in waves for name in waves[wave]]
    repos[0]["reviewers"] = ["reviewer-of-pip"]
    FleetCommand(
        tmp_path,
        [*repos, {"repo": "twelve/kedro"}],
        **settings,
        automerge=True,
        labels=["platform"],
    )

    def report(wave, check, state):
        for name in (f"twelve/{name}" for name in wave):
            host.report(name, host.tip(name, BRANCH), check, state)

    def having(rows, action):
        return sorted(name for name, row in rows.items() if row["action"] == action)

    assert having(upgrade(), "opened") == waves["pilot"]
    assert host.assigned("twelve/pip", 2) == (["platform"], ["reviewer-of-pip"])
    report(["uv"], "lint", "success")
    report(["uv"], "unit tests", "failure")
    rows = upgrade(status=1)
    assert [rows[name]["detail"] for name in waves["pilot"]] == [
        "not merged, since no check has run",
        "'unit tests' failed",
    ]
    assert "twelve/uv: the check 'unit tests' failed" in keelway("fleet status --jobs 2")
    keelway(f"fleet report --jobs 2 --output {tmp_path}/report.html")
    assert "Mend the check" in (tmp_path / "report.html").read_text()
    for wave, following in zip(waves.values(), [*list(waves.values())[1:], []], strict=True):
        report(wave, "unit tests", "success")
        rows = upgrade()
        assert (having(rows, "merged"), having(rows, "opened")) == (sorted(wave), sorted(following))
    assert set(stages(upgrade()).values()) == {("up to date", None)}
    each(lambda name: check_default_branch(name, 3), [name for name in names if name != "kedro"])
