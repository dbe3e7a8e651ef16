"""Rollouts over local folders, where the branch stands for the pull request."""

import os
import re
import shutil
import sys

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
    project_files,
    stages,
    write,
)
from tests.policies.upgrade.repositories import Starter

OPENED, OPEN, CURRENT = ("request open", "opened"), ("request open", None), ("up to date", None)
WAITING = ("waiting", None)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    return commit(new_project(make_starter(folder / "starter"), folder, "flights"))


@pytest.fixture
def repo(original, tmp_path):
    """Makes a repository at the starter's v1, with these files of the team's."""

    def make(name, files=None):
        folder = shutil.copytree(original, tmp_path / name)
        return commit(folder, files) if files else folder

    return make


def branches(folder):
    return dict(
        line.split()
        for line in git(folder, "branch", "--format=%(refname:short) %(objectname)").splitlines()
    )


def test_the_branch_merges_the_starter_with_the_teams_edits_and_says_why(repo, tmp_path):
    folder = repo("a", {"NOTES.md": NOTES.replace("Line 7.", "Ours."), "guide.md": NOTES})
    write(folder, {"unsaved.txt": "In progress."})
    main, fleet = branches(folder)["main"], FleetCommand(tmp_path, ["a"])
    assert fleet.json("status", "--to", "v2")["projects"][0]["upgrade"] == "behind"

    assert stages(fleet.upgrade()) == {"a": OPENED}
    notes = git(folder, "show", f"{BRANCH}:NOTES.md")
    assert "The starter's line 5.\nLine 6.\nOurs.\n" in notes
    assert git(folder, "show", f"{BRANCH}:handbook.md") == NOTES.strip()
    message = git(folder, "log", "-1", "--format=%B", BRANCH)
    for part in ("Explain retries", "NOTES.md", "- Before: passed", "- After: passed"):
        assert part in message
    assert branches(folder)["main"] == main
    assert git(folder, "status", "--porcelain") == "?? unsaved.txt"
    assert "request open" in fleet("status", "--to", "v2").stdout


def test_a_second_run_changes_nothing_and_a_newer_target_updates_the_branch(repo, tmp_path):
    folder, fleet = repo("a"), FleetCommand(tmp_path, ["a"])
    fleet.upgrade()
    commit(folder, {"unrelated.txt": "The default branch moves on."})
    before = branches(folder)
    assert stages(fleet.upgrade()) == {"a": OPEN}
    assert branches(folder) == before
    assert stages(fleet.upgrade(to="v3")) == {"a": ("request open", "updated")}
    assert "The starter's line 15." in git(folder, "show", f"{BRANCH}:NOTES.md")
    assert git(folder, "rev-parse", f"{BRANCH}^") == before["main"]


def test_a_conflict_makes_a_draft_without_markers_that_the_team_can_finish(repo, tmp_path):
    ours = NOTES.replace("Line 5.", "/merge ``` @everyone")
    folder, fleet = repo("a", {"NOTES.md": ours}), FleetCommand(tmp_path, ["a"])
    row = fleet.upgrade(status=1)["a"]
    assert row["upgrade"] == "draft"
    assert row["left_to_do"][0].startswith("NOTES.md")
    message = git(folder, "log", "-1", "--format=%B", BRANCH)
    shown = message.partition("````text\n")[2].partition("\n````")[0]
    assert "  /merge ``` @everyone" in shown
    assert "The starter's line 5." in shown
    assert "pending-upgrade" in message

    git(folder, "switch", "--quiet", BRANCH)
    assert (folder / "NOTES.md").read_text() == ours
    write(folder, {"NOTES.md": ours.replace("@everyone", "and the starter's")})
    invoke("upgrade", folder, "--continue")
    commit(folder)
    git(folder, "switch", "--quiet", "main")
    git(folder, "merge", "--quiet", BRANCH)
    assert stages(fleet.upgrade()) == {"a": CURRENT}
    assert stages(fleet.upgrade(to="v3")) == {"a": ("request open", "opened")}


def on_branch(folder, *commands, files=None):
    """What a team does on the upgrade branch. Gives its new tip."""
    git(folder, "switch", "--quiet", BRANCH)
    write(folder, files or {})
    git(folder, "add", "--all")
    git(folder, *commands)
    git(folder, "switch", "--quiet", "main")
    return branches(folder)[BRANCH]


def merged(folder, *ancestors):
    """NOTES.md once the branch is merged, which must hold these commits and have no conflict."""
    for ancestor in ancestors:
        git(folder, "merge-base", "--is-ancestor", ancestor, BRANCH)
    git(folder, "merge", "--quiet", "--no-edit", BRANCH)
    return (folder / "NOTES.md").read_text()


V2 = NOTES.replace("Line 5.", "The starter's line 5.")
V3 = V2.replace("Line 15.", "The starter's line 15.")


@pytest.mark.parametrize(
    "how",
    [
        ("commit", "--message=Ours"),
        ("commit", "--amend", "--no-edit"),
        ("merge", "--no-edit", "main"),
    ],
)
def test_a_newer_target_is_a_further_commit_on_a_branch_that_a_team_added_to(repo, tmp_path, how):
    folder, fleet = repo("a"), FleetCommand(tmp_path, ["a"])
    fleet.upgrade()
    commit(folder, {"main.txt": "The default branch moves on."})
    ours = {} if "merge" in how else {"NOTES.md": V2.replace("Line 9.", "Ours.")}
    theirs = on_branch(folder, *how, files=ours)
    assert stages(fleet.upgrade()) == {"a": OPEN}
    assert branches(folder)[BRANCH] == theirs

    assert stages(fleet.upgrade(to="v3")) == {"a": ("request open", "updated")}
    assert git(folder, "log", "-1", "--format=%s", BRANCH).endswith("starter v3")
    assert stages(fleet.upgrade(to="v3")) == {"a": OPEN}
    assert fleet.json("status")["projects"][0]["upgrade"] == "request open"
    assert merged(folder, theirs) == V3.replace("Line 9.", "Ours." if ours else "Line 9.")
    assert stages(fleet.upgrade(to="v3")) == {"a": CURRENT}


@pytest.mark.parametrize("ours", [None, "other.txt", "handbook.md"])
def test_a_branch_in_conflict_with_the_default_branch_is_refreshed(repo, tmp_path, ours):
    folder, fleet, tips = repo("a"), FleetCommand(tmp_path, ["a"]), NOTES.replace("Line", "Tip")
    fleet.upgrade()
    theirs = (
        [on_branch(folder, "commit", "-m", "Ours", files={ours: tips + "Ours."})] if ours else []
    )
    commit(folder, {"NOTES.md": V2.replace("Line 6.", "Main's.")})
    assert stages(fleet.upgrade(status=1)) == {"a": ("draft", "updated")}
    commit(folder, {"NOTES.md": V2.replace("Line 9.", "Main's.")})
    assert stages(fleet.upgrade()) == {"a": ("request open", "updated")}
    assert merged(folder, *theirs) == V2.replace("Line 9.", "Main's.")
    assert not ours or (folder / ours).read_text() == tips + "Ours."


def test_a_clash_between_the_teams_own_commits_is_left_to_them(repo, tmp_path):
    folder, fleet = repo("a"), FleetCommand(tmp_path, ["a"])
    fleet.upgrade()
    theirs = on_branch(
        folder, "commit", "-m", "Ours", files={"NOTES.md": V2.replace("Line 9", "A")}
    )
    commit(folder, {"NOTES.md": NOTES.replace("Line 9", "B")})
    row = fleet.upgrade(to="v3", status=1)["a"]
    assert (row["upgrade"], branches(folder)[BRANCH]) == ("left alone", theirs)
    assert "clash with the default branch in 'NOTES.md'" in row["detail"]


def test_a_newer_target_reaches_a_draft_that_the_team_added_to(repo, tmp_path):
    folder, fleet = (
        repo("a", {"NOTES.md": NOTES.replace("Line 5.", "Ours.")}),
        FleetCommand(tmp_path, ["a"]),
    )
    fleet.upgrade(status=1)
    theirs = on_branch(folder, "commit", "-m", "Ours", files={"own.txt": "Ours."})
    assert stages(fleet.upgrade(status=1)) == {"a": ("draft", None)}
    assert stages(fleet.upgrade(to="v3", status=1)) == {"a": ("draft", "updated")}
    assert merged(folder, theirs) == V3.replace("The starter's line 5.", "Ours.")


def test_a_conflict_that_was_continued_untouched_is_drift_until_the_file_is_edited(repo, tmp_path):
    folder, fleet = (
        repo("a", {"NOTES.md": NOTES.replace("Line 5.", "Ours.")}),
        FleetCommand(tmp_path, ["a"]),
    )
    fleet.upgrade(status=1)
    git(folder, "merge", "--quiet", BRANCH)
    invoke("upgrade", folder, "--continue", status=1)
    commit(folder, {"handbook.md": "An edit to any other file is no drift."})
    [row] = fleet.json("status", "--to", "v2")["projects"]
    assert (row["upgrade"], len(row["lacks"])) == ("drifted", 1)
    assert "a: drifted at NOTES.md: The starter's change" in fleet("status", "--to", "v2").stdout
    assert stages(fleet.upgrade(status=1)) == {"a": ("drifted", None)}
    commit(folder, {"NOTES.md": V2})
    assert stages(fleet.upgrade()) == {"a": CURRENT}


@pytest.fixture
def pinned(tmp_path):
    """A starter whose v2 raises a pin and stops ignoring .env, and a project of its v1."""
    starter = Starter(tmp_path)
    files = project_files("shop") | {"requirements.txt": "pandas==2.2.2\n", ".gitignore": ".env\n"}
    project = starter.project(files)
    starter.release({"requirements.txt": "pandas==2.2.3\n"}, tag="v2")
    return starter, project, FleetCommand(tmp_path, ["shop"])


def test_a_project_that_lacks_a_pin_has_drifted_and_gets_a_request(pinned):
    _, project, fleet = pinned
    invoke("upgrade", project)
    commit(project, {"requirements.txt": "pandas==2.2.2\n"})
    [row] = fleet.json("status")["projects"]
    lack = "requirements.txt:1: pandas==2.2.2 becomes pandas==2.2.3"
    assert (row["upgrade"], row["lacks"]) == ("drifted", [lack])
    fleet("report", "--output", page := project.with_name("report.html"))
    assert "Restore what it lacks" in page.read_text()
    assert stages(fleet.upgrade()) == {"shop": OPENED}
    git(project, "merge", "--quiet", BRANCH)
    assert fleet.json("status")["projects"][0]["upgrade"] == "up to date"


def test_a_stale_lock_is_a_draft_until_it_is_refreshed_once(pinned, tmp_path, monkeypatch):
    _, project, fleet = pinned
    lock = "#    uv pip compile requirements.txt -o requirements.lock --upgrade\npandas==2.2.2\n"
    commit(project, {"requirements.lock": lock})
    row = fleet.upgrade(status=1)["shop"]
    assert row["upgrade"] == "draft"
    assert "so this lock is stale" in row["left_to_do"][0]

    script = f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n'
    script += "tee litter < requirements.txt > requirements.lock"
    write(tmp_path, {"bin/uv": script})
    (tmp_path / "bin/uv").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert stages(fleet.upgrade("--relock")) == {"shop": ("request open", "updated")}
    assert stages(fleet.upgrade("--relock")) == stages(fleet.upgrade()) == {"shop": OPEN}
    assert git(project, "show", f"{BRANCH}:requirements.lock") == "pandas==2.2.3"
    assert "litter" not in git(project, "ls-tree", BRANCH)
    call = "pip compile requirements.txt --quiet --output-file=requirements.lock\n"
    assert (tmp_path / "calls").read_text() == call

    # The team merges it, but with the old lock.
    git(project, "merge", "--quiet", BRANCH)
    commit(project, {"requirements.lock": lock})
    assert stages(fleet.upgrade(status=1)) == {"shop": ("drifted", None)}
    assert stages(fleet.upgrade("--relock")) == {"shop": OPENED}
    assert stages(fleet.upgrade()) == {"shop": OPEN}
    assert fleet.json("status")["projects"][0]["upgrade"] == "request open"


def test_a_request_warns_of_a_file_that_any_clone_may_have_and_of_new_errors(pinned):
    starter, project, fleet = pinned
    starter.release({".gitignore": "", ".env": "KEY=\n"}, tag="v3")
    row = fleet.upgrade(to="v3", status=1)["shop"]
    assert row["upgrade"] == "request open"
    assert row["left_to_do"][0].startswith(".env: The starter adds this file, and git stops")
    starter.release({"Dockerfile": "FROM python:3.12\n"}, tag="v4")
    assert fleet.upgrade(to="v4", status=1)["shop"]["detail"] == "the gate has new errors"
    message = git(project, "log", "-1", "--format=%B", BRANCH)
    assert re.search(r"\*\*new\*\*: `approved-base-image`.* The upgrade changed this file", message)


def test_a_wave_opens_only_when_the_one_before_has_merged(repo, tmp_path):
    rest, pilot = repo("rest"), repo("pilot")
    fleet = FleetCommand(tmp_path, ["rest", {"path": "pilot", "wave": "pilot"}])
    assert stages(fleet.upgrade()) == {"pilot": OPENED, "rest": WAITING}
    assert BRANCH not in branches(rest)
    git(pilot, "merge", "--quiet", BRANCH)
    assert stages(fleet.upgrade()) == {"pilot": CURRENT, "rest": OPENED}


def test_the_cap_counts_requests_that_are_open_already(repo, tmp_path):
    first, _ = repo("a"), repo("b")
    fleet = FleetCommand(tmp_path, ["a", "b"])
    assert stages(fleet.upgrade("--max-open", 1)) == {"a": OPENED, "b": WAITING}
    assert stages(fleet.upgrade("--max-open", 1)) == {"a": OPEN, "b": WAITING}
    git(first, "merge", "--quiet", BRANCH)
    assert stages(fleet.upgrade("--max-open", 1)) == {"a": CURRENT, "b": OPENED}


def test_a_dry_run_shows_the_diff_and_writes_nothing(repo, tmp_path):
    folder = repo("a")
    output = FleetCommand(tmp_path, ["a"])("upgrade", "--dry-run").stdout
    assert "would be opened" in output
    assert "-Line 15.\n+The starter's line 15.\n" in output
    assert list(branches(folder)) == ["main"]


def test_a_failed_verification_makes_a_draft_and_its_files_are_not_pushed(repo, tmp_path):
    script = "open('litter', 'w')\nassert 'starter' in open('NOTES.md').read()\n"
    good, bad = repo("good", {"verify.py": script}), repo("bad", {"verify.py": "1 / 0"})
    fleet = FleetCommand(tmp_path, ["good", "bad"])
    rows = fleet.upgrade("--verify", f'"{sys.executable}" verify.py', status=1)
    assert stages(rows) == {"good": OPENED, "bad": ("draft", "opened")}
    assert "litter" not in git(good, "ls-tree", "--name-only", BRANCH)
    assert "ZeroDivisionError" in git(bad, "log", "-1", "--format=%B", BRANCH)


def test_broken_repositories_are_reported_and_the_others_go_on(repo, tmp_path):
    repo("broken", {".keelway-starter.yml": "starter: ["})
    repo("good")
    (tmp_path / "empty").mkdir()
    commit(tmp_path / "old", {".kedro.yml": "context_path: old.run.ProjectContext"})
    names = ["empty", "absent", "broken", "old", "good"]
    rows = FleetCommand(tmp_path, names).upgrade(status=1, jobs=2)
    assert [row["upgrade"] for row in rows.values()] == [*["problem"] * 4, "request open"]
    assert "older than Keelway can read" in rows["old"]["detail"]
    assert rows["empty"]["detail"] == "it is empty"
    assert ".keelway-starter.yml" in rows["broken"]["detail"]


def test_a_branch_that_is_checked_out_or_moves_during_the_run_is_not_touched(repo, tmp_path):
    folder, fleet = repo("a"), FleetCommand(tmp_path, ["a"])
    fleet.upgrade()
    git(folder, "worktree", "add", "--quiet", tmp_path / "second", BRANCH)
    before = branches(folder)
    assert "checked out" in fleet.upgrade(to="v3", status=1)["a"]["detail"]
    assert branches(folder) == before
    git(folder, "worktree", "remove", tmp_path / "second")
    move = f'git -C "{folder}" branch --force {BRANCH} main'
    assert "moved during" in fleet.upgrade("--verify", move, to="v3", status=1)["a"]["detail"]
    assert branches(folder)[BRANCH] == before["main"]
    git(folder, "fsck", "--no-dangling")
