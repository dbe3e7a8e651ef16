"""Rollouts over local folders, where the branch stands for the pull request."""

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
    stages,
    write,
)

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
    invoke("upgrade", folder, "--continue")
    commit(folder)
    git(folder, "switch", "--quiet", "main")
    git(folder, "merge", "--quiet", BRANCH)
    assert stages(fleet.upgrade()) == {"a": CURRENT}
    assert stages(fleet.upgrade(to="v3")) == {"a": ("request open", "opened")}


@pytest.mark.parametrize("how", [["--message=Ours"], ["--amend", "--no-edit"]])
def test_a_branch_that_someone_added_to_or_amended_is_left_alone(repo, tmp_path, how):
    folder, fleet = repo("a"), FleetCommand(tmp_path, ["a"])
    fleet.upgrade()
    git(folder, "switch", "--quiet", BRANCH)
    write(folder, {"NOTES.md": "Ours."})
    git(folder, "commit", "--quiet", "--all", *how)
    git(folder, "switch", "--quiet", "main")
    before = branches(folder)
    assert stages(fleet.upgrade(to="v3")) == {"a": ("left alone", None)}
    assert branches(folder) == before
    assert fleet.json("status")["projects"][0]["upgrade"] == "left alone"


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
    rows = FleetCommand(tmp_path, ["empty", "absent", "broken", "good"]).upgrade(status=1, jobs=2)
    assert [row["upgrade"] for row in rows.values()] == [*["problem"] * 3, "request open"]
    assert rows["empty"]["detail"] == "it is empty"
    assert ".keelway-starter.yml" in rows["broken"]["detail"]
