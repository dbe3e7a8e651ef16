"""A generated project's own CI, run by act and gitlab-ci-local, and the hook by pre-commit."""

import json
import os
import re
import sys
from pathlib import Path

import click
import pytest

from tests.policies.gate.projects import write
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


@pytest.fixture
def generated(tmp_path, wheel):
    """A shell in a new project, with a bare Python and no Keelway, as on a CI runner."""

    def make(starter, provider):
        shell = Shell(tmp_path)
        shell.run(
            f"keelway new -n shop -s {starter} --ci {provider} --platform-source {wheel}\n"
            "cd shop && git init -q -b main && git add --all && git commit -qm 'Add the project'\n"
            "git remote add origin https://git.example.com/data/shop.git"
        )
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
        runners = Path(program("act", tool="ci-runners")).parent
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


def test_github_ci_is_green_as_generated_and_red_with_a_secret(tmp_path, generated):
    shell, published = generated("company-default", "github"), tmp_path / "published"
    act = (
        "ACT_DISABLE_VERSION_CHECK=1 act push -P ubuntu-latest=-self-hosted --no-cache-server "
        f"--action-offline-mode --container-daemon-socket - --action-cache-path {tmp_path}/act "
        f"--env PUBLISHED={published} "
    ) + " ".join(stand_ins(tmp_path, shell.folder / ".github/workflows/keelway.yml"))

    assert "Passed: no findings" in click.unstyle(shell.run(act))
    assert set(os.listdir(published)) == {"gate.sarif", "gate.txt", "graph.html", "tests.xml"}

    output = shell.run(f"{PLANT}\n{act}", status=1)
    assert "::error file=conf/base/parameters_db.yml,line=1,title=no-secrets-in-base" in output
    assert "Gr4nite" not in output
    assert "parameters_db.yml:1" in (published / "gate.txt").read_text()


def test_gitlab_ci_is_green_as_generated_and_red_with_a_secret(generated):
    shell = generated("company-minimal", "gitlab")
    runner = "gitlab-ci-local --force-shell-executor --shell-isolation --no-artifacts-to-source"
    published = shell.folder / ".gitlab-ci-local/artifacts/keelway/keelway-reports"

    assert "Passed: no findings" in shell.run(runner)
    assert set(os.listdir(published)) == {"gate.json", "graph.html", "tests.xml"}

    assert "Gr4nite" not in shell.run(f"{PLANT}\n{runner}", status=1)
    (issue,) = json.loads((published / "gate.json").read_text())
    assert issue["check_name"] == "no-secrets-in-base"


def test_the_published_hook_blocks_a_secret(tmp_path, generated, repository):
    shell = generated("company-minimal", "github")
    shell.env |= {"PRE_COMMIT_HOME": str(tmp_path / "hooks"), "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    pre_commit = program("pre-commit", tool="ci-checkers")
    output = shell.run(f"{PLANT}\n{pre_commit} try-repo {repository} keelway-check", status=1)
    assert "conf/base/parameters_db.yml:1: no-secrets-in-base" in output
