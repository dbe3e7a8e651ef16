import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import click
import pytest
import yaml
from click.testing import CliRunner

import keelway_ci
from keelway.__main__ import cli
from keelway.errors import KeelwayError
from keelway.git import run_git
from keelway_ci import JOBS, PROVIDERS, ci_files
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.commands import in_script
from keelway_starters.packaged import TEMPLATES
from keelway_starters.record import file_hash, read_record, write_record
from tests.policies.fleet.scenes import invoke
from tests.policies.fleet.scenes import write as write_folder
from tests.policies.gate.projects import commit_all, make_project

SOURCE = "git+https://git.example.com/data/keelway.git@v0.1.0"
COMMANDS = {
    "project": {"compat enable", "check", "graph"},
    "shared-data": {"fleet check"},
    "data-diff": {"compat enable", "run", "catalog diff"},
    "fleet-rollout": {"fleet upgrade", "fleet report"},
    "base-image": {"image build", "image verify"},
}
COMMANDS["platform"] = {"platform check", *COMMANDS["fleet-rollout"], *COMMANDS["base-image"]}


def add(*args, status=0):
    result = CliRunner().invoke(cli, ["ci", "add", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def parsed(words):
    """The name of the command that these arguments call. Raises if it would refuse them."""
    command, names = cli, []
    while isinstance(command, click.Group):
        names.append(words.pop(0))
        command = command.get_command(click.Context(command), names[-1])
    _, surplus, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert not surplus
    return " ".join(names)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("provider", PROVIDERS)
def test_templates_call_commands_and_options_that_exist(provider, job):
    files = [
        SourceFile(path, text.encode()) for path, text in ci_files(provider, SOURCE, job).items()
    ]
    lines = [line for file in files for line in in_script(file)]
    assert {parsed([word.text for word in line.arguments]) for line in lines} == COMMANDS[job]


@pytest.mark.parametrize("job", JOBS)
def test_github_jobs_that_run_code_can_only_read(job):
    for text in ci_files("github", SOURCE, job).values():
        workflow = yaml.safe_load(text)
        assert workflow["permissions"] == {"contents": "read"}
        for each in workflow["jobs"].values():
            steps = each.get("steps", [])
            assert "permissions" not in each or not any("run" in step for step in steps)
            for step in steps:
                assert "${{" not in step.get("run", "")
                if step.get("uses", "").startswith("actions/checkout"):
                    assert step["with"]["persist-credentials"] is False


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_source_stays_one_text_value(provider):
    source = 'file:///a b/é: "x" #1'
    text, _ = ci_files(provider, source).values()
    assert yaml.safe_load(re.search("KEELWAY_SOURCE: (.*)", text)[1]) == source


@pytest.mark.parametrize(
    "source", ["git+https://me:Gr4nite@example.com/k.git", "a\nb: c", "${{ secrets.X }}", " "]
)
def test_a_source_that_would_leak_or_be_expanded_is_refused(source):
    with pytest.raises(KeelwayError, match="The platform source") as refusal:
        ci_files("github", source)
    assert "Gr4nite" not in str(refusal.value)


def test_add_writes_the_files_and_can_be_run_again(tmp_path):
    add("github", tmp_path, "--platform-source", SOURCE)
    for path, text in ci_files("github", SOURCE).items():
        assert (tmp_path / path).read_text() == text
    assert add("github", tmp_path, "--platform-source", SOURCE).count("up to date") == 2


def test_add_names_this_installation_as_the_source(tmp_path):
    add("azure", tmp_path, "--job", "fleet-rollout")
    assert re.search(r'SOURCE: "[\w+]+://', (tmp_path / ".azure/fleet-rollout.yml").read_text())


def test_add_keeps_a_teams_own_file_and_says_what_belongs_in_it(tmp_path):
    own = tmp_path / ".gitlab-ci.yml"
    own.write_text("deploy: {script: [make]}")
    assert "- local: .gitlab/keelway.yml" in add("gitlab", tmp_path, status=1)
    assert own.read_text() == "deploy: {script: [make]}"
    assert (tmp_path / ".gitlab/keelway.yml").exists()

    add("gitlab", tmp_path, "--force")
    assert "include:" in own.read_text()


def workflow(provider, path, job="project"):
    return yaml.safe_load(ci_files(provider, SOURCE, job)[path].split("\n---\n")[-1])


def test_the_github_caller_hands_the_token_to_the_reusable_workflow():
    called = workflow("github", ".github/workflows/keelway.yml")
    caller = workflow("github", ".github/workflows/ci.yml")
    # YAML reads the key `on` as true.
    assert (
        caller["jobs"]["keelway"]["secrets"].keys()
        == called[True]["workflow_call"]["secrets"].keys()
    )


@pytest.mark.parametrize(
    ("host", "password"),
    [("ci.example.com", "token"), ("git.example.com", "token"), ("other.example.com", None)],
)
def test_git_gives_the_token_only_to_the_servers_that_the_file_names(tmp_path, host, password):
    variables = workflow("github", ".github/workflows/keelway.yml")["jobs"]["verify"]["env"]
    env = {
        k: v.replace("${{ github.server_url }}", "https://ci.example.com")
        for k, v in variables.items()
    }
    env |= {"KEELWAY_GIT_TOKEN": "token", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ASKPASS": ""}
    asked = f"url=https://{host}/a.git\n".encode()
    answer = run_git("credential", "fill", cwd=tmp_path, stdin=asked, env=env).stdout.decode()
    assert dict(line.split("=") for line in answer.split()).get("password") == password


@pytest.mark.parametrize("job", JOBS)
def test_each_kind_of_server_gets_artifact_actions_that_it_runs(job):
    for provider in ("github-enterprise", "gitea"):
        text = "".join(ci_files(provider, SOURCE, job).values())
        assert set(re.findall(r"load-artifact@(\w+)", text)) <= {"v3"}
    for text in ci_files("github", SOURCE, job).values():
        assert "artifact@v3" not in text
        steps = (
            step for each in yaml.safe_load(text)["jobs"].values() for step in each.get("steps", ())
        )
        for step in steps:
            assert "upload-artifact" not in step.get("uses", "") or "server_url" in step["if"]


def test_the_gitlab_gate_runs_in_a_merge_requests_pipeline():
    (job,) = workflow("gitlab", ".gitlab/keelway.yml").values()
    assert {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'} in job["rules"]
    assert {"if": "$CI_COMMIT_BRANCH"} in job["rules"]


@pytest.mark.parametrize(("rollout", "report", "status"), [(0, 0, 0), (1, 0, 1), (0, 2, 2)])
def test_the_gitlab_rollout_reports_after_a_failure_and_fails_with_either(
    tmp_path, write_files, rollout, report, status
):
    job = workflow("gitlab", ".gitlab/fleet-rollout.yml", "fleet-rollout")["fleet-rollout"]
    stand_in = f'#!/bin/sh\necho "$2"; [ "$2" = upgrade ] && exit {rollout}; exit {report}'
    write_files(tmp_path, {".venv/bin/keelway": stand_in})
    (tmp_path / ".venv/bin/keelway").chmod(0o755)
    script = "\n".join(
        line for line in job["script"] if "pip" not in line and "-m venv" not in line
    )
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.split(), done.returncode) == (["upgrade", "report"], status)
    assert "after_script" not in job


@pytest.mark.parametrize("provider", PROVIDERS)
def test_add_writes_a_job_for_each_project(tmp_path, provider):
    for folder in ("teams/churn", "teams/a b"):
        make_project(tmp_path / folder)
    add(provider, tmp_path, "--platform-source", SOURCE)
    _, caller = ci_files(provider, SOURCE)
    assert re.findall(r"path: (.*)", (tmp_path / caller).read_text()) == [
        '"teams/a b"',
        '"teams/churn"',
    ]


@pytest.mark.parametrize("old_name", ["caller.yml.jinja", "caller.yml"])
def test_an_upgrade_merges_a_changed_template_with_a_teams_jobs(tmp_path, monkeypatch, old_name):
    """The project's own Keelway, which had no `secrets`, is an earlier commit of this one."""
    earlier = tmp_path / "keelway"
    shutil.copytree(TEMPLATES, earlier / "starters/keelway_starters/templates")
    shutil.copytree(Path(keelway_ci.__file__).parent, earlier / "ci-templates/keelway_ci")
    source, path = f"git+{earlier.as_uri()}", ".github/workflows/ci.yml"
    today = ci_files("github", source)[path]
    old = re.sub(r" +secrets:\n.*\n", "", today)
    (earlier / "ci-templates/keelway_ci/github" / old_name).write_text(old)
    commit_all(earlier)
    starter = write_folder(tmp_path / "starter", {"starter.yml": "extends: [company-minimal]"})
    commit_all(starter)
    monkeypatch.chdir(tmp_path)
    invoke("new", "--name=shop", "--starter", starter, "--platform-source", source)
    record = read_record(shop := tmp_path / "shop")
    write_record(shop, replace(record, files=record.files | {path: file_hash(old.encode())}))
    own_job = "\n  deploy:\n    runs-on: ubuntu-latest\n    steps: [{run: make}]\n"
    (shop / path).write_text(old + own_job)
    commit_all(shop)

    invoke("upgrade", shop)

    assert (shop / path).read_text() == today + own_job
