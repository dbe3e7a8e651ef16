"""Whole rollouts against a real Gitea."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.policies.fleet.scenes import (
    BRANCH,
    NOTES,
    FleetCommand,
    commit,
    git,
    invoke,
    make_starter,
    new_project,
    stages,
    write,
)
from tests.services.fleet.relay import is_write, relay_to

EDITED = NOTES.replace("Line 7.", "Ours.")
CLASHING = NOTES.replace("Line 5.", "Ours.")
KEDRO_0_19 = {
    "pyproject.toml": (
        '[project]\nname = "legacy"\nversion = "1"\ndependencies = ["kedro~=0.19.10"]\n\n'
        '[tool.kedro]\npackage_name = "legacy"\nproject_name = "Legacy"\n'
        'kedro_init_version = "0.19.10"\n'
    ),
    "Makefile": "run:\n\tkedro run --pipeline __default__\n",
    "src/legacy/__init__.py": "",
    "src/legacy/pipeline_registry.py": (
        "from kedro.pipeline import node\n"
        "from kedro.pipeline.modular_pipeline import pipeline\n\n\n"
        "def copy(data):\n    return data\n\n\ndef register_pipelines():\n"
        '    return {"__default__": pipeline([node(copy, "raw", "result", name="copy")])}\n'
    ),
    "conf/base/catalog.yml": (
        "raw:\n  type: json.JSONDataset\n  filepath: data/raw.json\n"
        "result:\n  type: json.JSONDataset\n  filepath: data/result.json\n"
    ),
    "conf/local/.gitkeep": "",
    "data/raw.json": "[1]\n",
}


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    return make_starter(tmp_path_factory.mktemp("starter"))


@pytest.fixture
def relay(host):
    with relay_to(host.url) as running:
        yield running


@pytest.fixture
def fleet_of(host, relay, tmp_path):
    def make(*repos):
        forge = {"kind": "gitea", "url": relay.url, "token_env": "FORGE_TOKEN"}
        return FleetCommand(tmp_path, repos, forge=forge, env={"FORGE_TOKEN": host.token})

    return make


def each(work, items):
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(work, items))


def push_all(host, org, folders):
    host.add_organisation(org)
    each(lambda folder: host.push(commit(folder), f"{org}/{folder.name}"), folders)


def test_twenty_repositories_of_mixed_shapes(host, relay, starter, fleet_of, keelway, tmp_path):
    teams = tmp_path / "teams"
    shapes = {
        **{f"untouched-{number}": {} for number in range(5)},
        **{f"edited-{number}": {"NOTES.md": EDITED, "guide.md": EDITED} for number in range(4)},
        **{f"conflicting-{number}": {"NOTES.md": CLASHING} for number in range(2)},
        "archived": {},
    }
    for name, files in shapes.items():
        write(new_project(starter, teams, name), files)
    for name in ("kedro-0", "kedro-1"):
        write(teams / name, KEDRO_0_19)
    for name in ("first", "second"):
        new_project(starter, teams / "two-projects", name)
    for name in ("kedro-0", "kedro-1", "two-projects"):
        keelway("ci", "add", "github", cwd=commit(teams / name))
    new_project(starter, teams, "current", "v2")
    write(new_project(starter, teams, "broken"), {".keelway-starter.yml": "starter: ["})
    write(teams / "website", {"index.html": "Hello"})
    push_all(host, "mixed", sorted(teams.iterdir()))
    host.add_repository("mixed/empty", topics=["keelway"], empty=True)
    host.add_repository("mixed/not-ours")
    host.call("PATCH", "/repos/mixed/archived", archived=True)
    fleet = fleet_of({"org": "mixed", "topic": "keelway"}, {"repo": "mixed/forbidden"})

    rows = fleet.upgrade(status=1, jobs=2)
    problems = {name: row["detail"] for name, row in rows.items() if row["upgrade"] == "problem"}
    assert ".keelway-starter.yml" in problems.pop("mixed/broken")
    assert problems == {
        "mixed/archived": "it is archived",
        "mixed/empty": "it is empty",
        "mixed/website": "it holds no Keelway or Kedro project",
        "mixed/forbidden": "not found, or the token may not see it",
    }
    assert rows["mixed/current"]["upgrade"] == "up to date"
    opened = [name for name, row in rows.items() if row["action"] == "opened"]
    assert (len(rows), len(opened)) == (20, 14)
    for name in opened:
        [request] = host.requests(name)
        is_draft = "conflicting" in name
        assert request["title"].startswith("WIP: Upgrade" if is_draft else "Upgrade")
        assert ("The starter's line 5." in request["body"]) == is_draft
        assert ("Explain retries" in request["body"]) == ("kedro" not in name)
        assert "- Before: " in request["body"]
        assert is_draft or "- After: passed" in request["body"]

    relay.calls.clear()
    assert not any(row["action"] for row in fleet.upgrade(status=1, jobs=2).values())
    assert not list(filter(is_write, relay.calls))

    for name in (name for name in opened if "conflicting" in name):
        folder = host.clone(name, tmp_path / "resolving" / name, BRANCH)
        assert (folder / "NOTES.md").read_text() == CLASHING
        assert "pending-upgrade" in invoke("check", folder, status=1).output
        write(folder, {"NOTES.md": CLASHING.replace("Ours.", "Ours, and the starter's.")})
        invoke("upgrade", folder, "--continue")
        host.git(commit(folder), "push", "--quiet")
        host.call("PATCH", f"/repos/{name}/pulls/1", title="Upgrade")

    def merge_and_run(name):
        host.merge(name, 1)
        folder = host.clone(name, tmp_path / name)
        for project in (path.parent for path in folder.rglob("pyproject.toml")):
            keelway("run", cwd=project)
            assert json.loads((project / "data/result.json").read_text()) == [1]

    each(merge_and_run, opened)
    merged = tmp_path / "mixed"
    assert "The starter's line 5.\nLine 6.\nOurs." in (merged / "edited-0/NOTES.md").read_text()
    assert (merged / "edited-0/handbook.md").read_text() == EDITED
    assert "The starter's line 5." in (merged / "two-projects/second/NOTES.md").read_text()
    assert "--pipelines __default__" in (merged / "kedro-0/Makefile").read_text()
    projects = fleet.json("status", "--to", "v2", status=1, jobs=2)["projects"]
    sound = [row for row in projects if row["repository"] != "mixed/broken"]
    assert [(row["upgrade"], row["errors"]) for row in sound] == [("up to date", 0)] * 16


def test_killed_around_each_write_it_ends_as_if_it_never_was(
    host, relay, starter, fleet_of, tmp_path
):
    original = new_project(starter, tmp_path, "flights")
    names = ["r0", "r1", "r2", "control"]
    push_all(host, "killed", [shutil.copytree(original, tmp_path / name) for name in names])
    fleet = fleet_of(*({"repo": f"killed/{name}"} for name in names))
    env = os.environ | fleet.env | {"TMPDIR": str(tmp_path)}

    def state(name):
        [request] = host.requests(f"killed/{name}")
        tip = host.call("GET", f"/repos/killed/{name}/branches/{BRANCH}")["commit"]["message"]
        change = tip.partition("Keelway-Seal")[0]
        return request["title"], request["body"], request["state"], change

    def run(target, moment=None):
        command = ["fleet", "upgrade", "--fleet", fleet.path, "--to", target, "--jobs", "1"]

        def intercept(call, is_done):
            if moment and moment[0] in call and moment[1] in call and moment[2] == is_done:
                os.killpg(process.pid, signal.SIGKILL)
                return True
            return False

        relay.intercept = intercept
        process = subprocess.Popen(
            [sys.executable, "-m", "keelway", *command], env=env, start_new_session=True
        )
        return process.wait(300)

    for target, wording in (("v2", "POST /api"), ("v3", "PATCH /api")):
        moments = [
            ("/r0.git/git-upload-pack", "POST", True),
            ("/r0.git/git-receive-pack", "POST", False),
            ("/r0.git/git-receive-pack", "POST", True),
            ("/r1/pulls", wording, False),
            ("/r2/pulls", wording, True),
        ]
        assert [run(target, moment) for moment in moments] == [-signal.SIGKILL] * len(moments)
        assert run(target) == 0
        assert [state(name) for name in names] == [state("control")] * len(names)
        assert ("Explain alerts" in state("control")[1]) == (target == "v3")


def test_a_request_through_its_life(host, relay, starter, fleet_of, tmp_path):
    name = "life/flights"
    push_all(host, "life", [new_project(starter, tmp_path, "flights")])
    fleet = fleet_of({"repo": name})
    fleet.upgrade()

    host.decline(name, 1)
    assert stages(fleet.upgrade()) == {name: ("declined", None)}
    assert fleet.json("status", "--to", "v2")["projects"][0]["upgrade"] == "declined"
    fleet("report", "--to", "v2", "--output", tmp_path / "report.html")
    assert "Ask the team why it closed" in (tmp_path / "report.html").read_text()
    assert stages(fleet.upgrade(to="v3")) == {name: ("request open", "opened")}

    # The team upgrades by itself, so the request is needless.
    folder = host.clone(name, tmp_path / "team")
    invoke("upgrade", folder, "--to", "v3")
    host.git(commit(folder), "push", "--quiet")
    assert stages(fleet.upgrade(to="v3")) == {name: ("up to date", "closed")}
    assert [request["state"] for request in host.requests(name)] == ["closed", "closed"]


def test_a_commit_that_arrives_during_the_run_is_not_overwritten(
    host, relay, starter, fleet_of, tmp_path
):
    name, theirs = "race/flights", []
    push_all(host, "race", [new_project(starter, tmp_path, "flights")])
    fleet = fleet_of({"repo": name})
    fleet.upgrade()

    def commit_first(call, is_done):
        if "service=git-receive-pack" in call and not theirs:
            theirs.append(host.commit(name, BRANCH))

    relay.intercept = commit_first
    assert stages(fleet.upgrade(to="v3", status=1)) == {name: ("problem", None)}
    assert stages(fleet.upgrade(to="v3")) == {name: ("request open", "updated")}
    assert git(host.clone(name, tmp_path / "branch", BRANCH), "rev-parse", "HEAD^") == theirs[0]


def test_a_request_lives_on_after_update_branch_and_waits_for_all_that_automerge_needs(
    host, starter, tmp_path
):
    name, forge = "updated/flights", {"kind": "gitea", "url": host.url}
    push_all(host, "updated", [new_project(starter, tmp_path, "flights")])
    repo = {"repo": name, "automerge": True, "reviewers": ["late-comer"]}
    fleet = FleetCommand(tmp_path, [repo], forge=forge, env={"FORGE_TOKEN": host.token})
    assert "reviewers or labels were refused" in fleet.upgrade(status=1)[name]["detail"]
    host.add_reviewer(name, "late-comer")
    host.commit(name, "main")
    host.call("POST", f"/repos/{name}/pulls/1/update")
    host.report(name, theirs := host.tip(name, BRANCH), "tests", "success")

    assert stages(fleet.upgrade(to="v3")) == {name: ("request open", "updated")}
    assert host.requests(name)[0]["title"].endswith(" v3")
    assert host.assigned(name, 1) == ([], ["late-comer"])
    assert git(host.clone(name, tmp_path / "branch", BRANCH), "rev-parse", "HEAD^") == theirs
    host.report(name, tip := host.tip(name, BRANCH), "tests", "pending")
    assert fleet.upgrade(to="v3")[name]["detail"] == "not merged until 'tests' has passed"
    host.report(name, tip, "tests", "success")
    assert stages(fleet.upgrade("--dry-run", to="v3")) == {name: ("up to date", "merged")}
    assert not host.requests(name)[0]["merged"]

    host.call("POST", f"/repos/{name}/branch_protections", rule_name="main", required_approvals=1)
    assert "not merged: the forge answered 405" in fleet.upgrade(to="v3", status=1)[name]["detail"]
    host.call("DELETE", f"/repos/{name}/branch_protections/main")
    assert stages(fleet.upgrade(to="v3")) == {name: ("up to date", "merged")}
    assert host.requests(name)[0]["merged"]


def test_a_request_with_a_manual_step_is_never_merged_for_the_team(host, tmp_path):
    name, forge = "manual/flights", {"kind": "gitea", "url": host.url}
    starter = make_starter(tmp_path / "starter")
    push_all(host, "manual", [new_project(starter, tmp_path, "flights")])
    step = "why: Gone.\nmanual: [{find: 'Line 7', in: NOTES.md, do: Reword it.}]"
    git(commit(starter, {"migrations/1.yml": step}), "tag", "v4")
    env = {"FORGE_TOKEN": host.token}
    fleet = FleetCommand(tmp_path, [{"repo": name}], forge=forge, automerge=True, env=env)
    fleet.upgrade(to="v4", status=1)
    host.report(name, host.tip(name, BRANCH), "tests", "success")
    assert (
        fleet.upgrade(to="v4", status=1)[name]["detail"] == "not merged, since it has manual steps"
    )


def test_the_token_is_in_no_url_argument_config_or_output(host, relay, starter, fleet_of, tmp_path):
    project = new_project(starter, tmp_path, "flights")
    # The starter is private too, so fetching it needs the token.
    host.push(starter, "shared/starter")
    record = project / ".keelway-starter.yml"
    private = f"{relay.url}/shared/starter.git"
    record.write_text(record.read_text().replace(starter.as_uri(), private))
    write(project, {"requirements.in": "keelway==0.0.1\n", "requirements.txt": "keelway==0.0.1\n"})
    push_all(host, "token", [project])
    log, spy = tmp_path / "seen.txt", tmp_path / "bin/git"
    script = (
        f'#!/bin/sh\n(echo "$@"; cat .git/config) >> {log} 2>&1\nexec {shutil.which("git")} "$@"'
    )
    write(tmp_path, {"bin/git": script, "home/.gitconfig": "[credential]\nhelper = store\n"})
    write(tmp_path, {"bin/pip-compile": f"#!/bin/sh\n(echo locking; env) >> {log}"})
    for path in spy.parent.iterdir():
        path.chmod(0o755)
    fleet = fleet_of({"repo": "token/flights"})
    fleet.env |= {"PATH": f"{spy.parent}:{os.environ['PATH']}", "HOME": str(tmp_path / "home")}

    fleet.env["ANOTHER_NAME"] = host.token

    result = fleet("upgrade", "--relock", "--verify", f"env >> {log}")
    seen = "\n".join([log.read_text(), result.output, *relay.calls])
    signs = "push --quiet", '[remote "origin"]', "PATH=", "opened", "locking", private
    assert [sign for sign in signs if sign not in seen] == []
    assert host.token not in seen
    assert not (tmp_path / "home/.git-credentials").exists()
