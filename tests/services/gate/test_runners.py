"""A generated project's own CI, run by act and gitlab-ci-local, and the hook by pre-commit."""

import json
import os
import re
import sys
from pathlib import Path
from uuid import uuid4

import click
import pytest

from tests.policies.gate.projects import write
from tests.services.fleet.gitea_server import running_gitea
from tests.services.programs import program
from tests.services.starters.shell import Shell

PLANT = (
    "echo 'db_password: Gr4nite-ferry' > conf/base/parameters_db.yml\n"
    "git add --all && git commit -qm 'Add a database'"
)
# Actions cannot be downloaded here. These stand for them; every `run` step is the real one.
ACTIONS = {
    "actions/setup-python": "true",
    # An empty path must stop the step, and no path may lead out of the workspace.
    "actions/upload-artifact": 'cp -r "./${SOURCE:?}/." "${PUBLISHED:?}"',
}


GITLAB = "gitlab-ci-local --force-shell-executor --shell-isolation --no-artifacts-to-source"


@pytest.fixture(scope="module")
def forge(repository):
    """A server on which Keelway is a private repository."""
    with running_gitea() as gitea:
        gitea.push(repository, "data/keelway")
        yield gitea


@pytest.fixture
def generated(tmp_path, forge):
    """A shell in a new project of a private platform, or in that platform, as on a CI runner.

    It has a bare Python, no Keelway, and no login.
    """

    def make(provider, folder="shop"):
        shell, name = Shell(tmp_path), f"data/acme-{uuid4().hex}"
        bare, source = dict(shell.env), f"--platform-source git+{forge.url}/data/keelway.git"
        commit = "git init -q -b main && git add --all && git commit -qm Start"
        shell.run(
            f"keelway platform new acme --url {forge.url}/{name}.git --ci {provider} {source}\n"
            f"(cd acme && {commit})\n"
            f"keelway new -n shop -s acme/starter {source} && (cd shop && {commit})\n"
            f"git -C {folder} remote add origin https://git.example.com/data/{folder}.git"
        )
        forge.push(tmp_path / "acme", name)
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
        runners = Path(program("act", tool="ci-runners")).parent
        shell.folder, shell.env = tmp_path / folder, bare | {"GIT_ALLOW_PROTOCOL": "file:http"}
        shell.env["PATH"] = os.pathsep.join([str(tmp_path / "bin"), str(runners), os.defpath])
        return shell

    return make


def stand_ins(folder, workflow):
    for name, version in re.findall(r"uses: (\S+)@(\S+)", workflow.read_text()):
        if name in ACTIONS:
            step = {"shell": "bash", "run": ACTIONS[name], "env": {"SOURCE": "${{ inputs.path }}"}}
            runs = {"using": "composite", "steps": [step]}
            action = {"name": name, "inputs": {"path": {"description": "A folder."}}, "runs": runs}
            write(folder / name, {"action.yml": json.dumps(action)})
            yield f"--local-repository {name}@{version}={folder / name}"


def act_in(shell, workflow, published):
    folder, workflow = published.parent, shell.folder / workflow
    return (
        "ACT_DISABLE_VERSION_CHECK=1 act push -P ubuntu-latest=-self-hosted --no-cache-server "
        f"--action-offline-mode --container-daemon-socket - --action-cache-path {folder}/act "
        f"--artifact-server-addr 127.0.0.1 --workflows {workflow.parent} "
        f"--env PUBLISHED={published} {' '.join(stand_ins(folder, workflow))}"
    )


def test_github_ci_is_green_with_the_token_and_red_with_a_secret(tmp_path, generated, forge):
    shell, published = generated("github"), tmp_path / "published"
    act = act_in(shell, ".github/workflows/keelway.yml", published)

    output = shell.run(f"{act} --env GITHUB_SERVER_URL={forge.url}", status=1)
    assert "Authentication failed" in output
    assert "Main Publish the reports" not in output

    act += f" --secret KEELWAY_GIT_TOKEN={forge.token}"
    assert "Passed: no findings" in click.unstyle(shell.run(act))
    assert set(os.listdir(published)) == {"gate.sarif", "gate.txt", "graph.html", "tests.xml"}
    assert "acme-no-excel" in (published / "gate.sarif").read_text()

    output = shell.run(f"{PLANT}\n{act}", status=1)
    assert "::error file=conf/base/parameters_db.yml,line=1,title=no-secrets-in-base" in output
    assert "Gr4nite" not in output
    assert "parameters_db.yml:1" in (published / "gate.txt").read_text()


def test_gitea_ci_is_green_and_publishes_its_reports(tmp_path, generated, forge):
    shell, published = generated("gitea"), tmp_path / "published"
    act = act_in(shell, ".gitea/workflows/keelway.yml", published)

    shell.run(f"{act} --env GITHUB_SERVER_URL={forge.url} --secret KEELWAY_GIT_TOKEN={forge.token}")

    assert "Passed: no findings" in (published / "gate.txt").read_text()


def test_gitlab_ci_is_green_with_the_token_and_red_with_a_secret(generated, forge):
    shell = generated("gitlab")
    published = shell.folder / ".gitlab-ci-local/artifacts/keelway/keelway-reports"

    assert "Authentication failed" in shell.run(GITLAB, status=1)

    runner = f"{GITLAB} --variable KEELWAY_GIT_TOKEN={forge.token}"
    output = shell.run(runner)
    assert "Passed: no findings" in output
    assert forge.token not in output
    assert set(os.listdir(published)) == {"gate.json", "graph.html", "tests.xml"}

    request = "--variable CI_PIPELINE_SOURCE=merge_request_event --unset-variable CI_COMMIT_BRANCH"
    assert "Gr4nite" not in shell.run(f"{PLANT}\n{runner} {request}", status=1)
    (issue,) = json.loads((published / "gate.json").read_text())
    assert issue["check_name"] == "no-secrets-in-base"


@pytest.mark.parametrize("provider", ["github", "gitlab"])
def test_a_platforms_own_ci_checks_it(tmp_path, generated, forge, provider):
    shell = generated(provider, "acme")
    runner = f"{GITLAB} --variable"
    if provider == "github":
        runner = f"{act_in(shell, '.github/workflows/platform.yml', tmp_path / 'none')} --secret"

    assert "The platform works." in shell.run(f"{runner} KEELWAY_GIT_TOKEN={forge.token}")


def test_the_published_hook_blocks_a_secret(tmp_path, generated, repository):
    shell = generated("github")
    shell.env |= {"PRE_COMMIT_HOME": str(tmp_path / "hooks"), "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    pre_commit = program("pre-commit", tool="ci-checkers")
    output = shell.run(f"{PLANT}\n{pre_commit} try-repo {repository} keelway-check", status=1)
    assert "conf/base/parameters_db.yml:1: no-secrets-in-base" in output
