"""The starter's changes against the team's."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keelway_policies.gate.checking import check
from keelway_policies.policy import load_policy
from keelway_policies.upgrade import Upgrader, read_record
from keelway_starters.creation import create_project
from keelway_starters.record import Record, write_record
from tests.policies.upgrade.repositories import (
    PLATFORM,
    PYPROJECT,
    RECORD,
    Starter,
    commit,
    git,
    numbered,
    snapshot,
    upgrade,
    write,
)

OURS, THEIRS = (3, "ours"), (5, "theirs")


def test_edits_two_lines_apart_are_merged_in_a_shallow_clone(starter, tmp_path):
    origin = starter.project({"a.txt": numbered()}, {"a.txt": numbered(OURS)})
    starter.release({"a.txt": numbered(THEIRS), "new/b.txt": "b\n"}, "Reword line five")
    git(tmp_path, "clone", "--quiet", "--depth=1", origin.as_uri(), "clone")
    project = tmp_path / "clone"
    assert "Reword line five" in upgrade(project)
    assert (project / "a.txt").read_text() == numbered(OURS, THEIRS)
    assert (project / "new/b.txt").read_text() == "b\n"
    assert read_record(project).revision == git(starter.folder, "rev-parse", "HEAD")
    assert "Already up to date" in upgrade(commit(project))
    assert git(project, "status", "--porcelain") == ""


def test_to_names_a_revision_and_can_go_back(starter):
    project = starter.project({"a.txt": numbered()}, {"a.txt": numbered(OURS)})
    git(starter.folder, "tag", "v1")
    starter.release({"a.txt": numbered(THEIRS)}, tag="v2")
    starter.release({"a.txt": numbered((9, "later"))})
    upgrade(project, "--to", "v2")
    assert (project / "a.txt").read_text() == numbered(OURS, THEIRS)
    upgrade(commit(project), "--to", "v1")
    assert (project / "a.txt").read_text() == numbered(OURS)
    assert "no branch, tag or commit 'v9'" in upgrade(commit(project), "--to", "v9", status=2)


def test_a_project_ahead_of_the_default_branch_is_not_taken_back_unasked(starter):
    project = starter.project({"a.txt": "1\n"})
    git(starter.folder, "switch", "--quiet", "--create", "next")
    starter.release({"a.txt": "2\n"})
    git(starter.folder, "switch", "--quiet", "main")
    upgrade(project, "--to", "next")
    assert "newer than" in upgrade(commit(project), status=2)


def test_edits_move_with_a_file_that_either_side_renamed(starter):
    other = numbered(word="other")
    edits = {"a.txt": numbered(OURS), "b.txt": None, "mine.txt": numbered(OURS, word="other")}
    project = starter.project({"a.txt": numbered(), "b.txt": other}, edits)
    changed = numbered(THEIRS, word="other")
    starter.release({"a.txt": None, "docs/a.txt": numbered(THEIRS), "b.txt": changed})
    upgrade(project)
    assert (project / "docs/a.txt").read_text() == numbered(OURS, THEIRS)
    assert (project / "mine.txt").read_text() == numbered(OURS, THEIRS, word="other")
    assert not (project / "a.txt").exists()
    assert not (project / "b.txt").exists()


def test_a_deleted_file_goes_unless_the_team_edited_it(starter):
    project = starter.project({"old/a.txt": "a\n", "b.txt": "b\n"}, {"b.txt": "ours\n"})
    starter.release({"old/a.txt": None, "b.txt": None})
    assert "b.txt: The starter removes" in upgrade(project, status=1)
    assert not (project / "old").exists()
    assert (project / "b.txt").read_text() == "ours\n"


def test_what_the_team_removed_stays_away(starter):
    files = {"example/a.py": "a = 1\n", "example/c.py": "c = 1\n"}
    project = starter.project(files, dict.fromkeys(files))
    starter.release({"example/a.py": "a = 2\n", "example/more/b.py": "b = 1\n"})
    assert "does without" in upgrade(project)
    assert not (project / "example").exists()


def test_binary_files_and_modes(starter):
    files = {"a.bin": b"\0a", "b.bin": b"\0b", "run.sh": numbered(), "own.sh": "1\n"}
    project = starter.project(files, {"b.bin": b"\0ours", "run.sh": numbered(OURS)})
    (project / "own.sh").chmod(0o755)
    (starter.template / "run.sh").chmod(0o755)
    starter.release({"a.bin": b"\0\r\nnew", "b.bin": b"\0theirs", "own.sh": "2\n"})
    assert "b.bin: You and the starter both" in upgrade(commit(project), status=1)
    after = snapshot(project)
    assert (after["a.bin"][0], after["b.bin"][0]) == (b"\0\r\nnew", b"\0ours")
    assert after["run.sh"] == (numbered(OURS).encode(), 0o100755)
    assert after["own.sh"] == (b"2\n", 0o100755)


def test_a_windows_working_copy_keeps_its_line_ends(starter, tmp_path):
    edits = {"a.txt": "\ufeff" + numbered(OURS)}
    origin = starter.project({"a.txt": numbered(), "b.txt": numbered()}, edits)
    starter.release({"a.txt": numbered(THEIRS, (1, "first")), "b.txt": numbered(THEIRS)})
    git(tmp_path, "clone", "--quiet", "--config=core.autocrlf=true", origin, "windows")
    upgrade(project := tmp_path / "windows")
    merged = "\ufeff" + numbered(OURS, THEIRS, (1, "first"))
    assert (project / "a.txt").read_bytes() == merged.replace("\n", "\r\n").encode()
    assert (project / "b.txt").read_bytes() == numbered(THEIRS).replace("\n", "\r\n").encode()


def test_the_starters_pin_moves_and_the_teams_answers_stay(starter):
    starter.ask(owner="nobody", viz="12.1")
    line = "kedro-viz=={{ cookiecutter.viz }}  # {{ cookiecutter.owner }}\n"
    edits = {"ci/requirements.txt": "kedro-viz==12.1\n", "new/requirements.txt": "kedro-viz==13\n"}
    project = starter.project({"requirements.txt": line}, edits, owner="ops")
    starter.ask(owner="somebody", viz="12.2")
    starter.release({})
    upgrade(project)
    assert (project / "requirements.txt").read_text() == "kedro-viz==12.2  # ops\n"
    assert (project / "ci/requirements.txt").read_text() == "kedro-viz==12.2\n"
    assert (project / "new/requirements.txt").read_text() == "kedro-viz==13\n"


def test_files_that_git_ignores_are_untouched(starter):
    files = {"local/a.yml": "a: 1\n", "local/b.yml": "b: 1\n"}
    mine = {".gitignore": "local/\n", "local/c.yml": "c: mine\n"}
    project = starter.project(files, mine)
    starter.release({"local/a.yml": None, "local/b.yml": "b: 2\n", "local/c.yml": "c: 2\n"})
    before = snapshot(project / "local")
    upgrade(project)
    assert snapshot(project / "local") == before


def test_nothing_is_written_through_a_link_or_over_a_folder(starter, tmp_path):
    project = starter.project({"a.txt": "1\n"}, {"b/mine.txt": "mine\n", "a.txt": None})
    write(tmp_path, {"outside/a.txt": "1\n"})
    (project / "a.txt").symlink_to(tmp_path / "outside/a.txt")
    (project / "c").symlink_to(tmp_path / "outside")
    starter.release({"a.txt": "2\n", "b": "b\n", "c/new.txt": "c\n"})
    before = snapshot(tmp_path / "outside")
    upgrade(commit(project), status=1)
    assert read_record(project).pending["conflicts"] == ["a.txt", "b", "c/new.txt"]
    assert snapshot(tmp_path / "outside") == before


def test_without_the_old_revision_only_unedited_files_are_updated(starter):
    files = dict.fromkeys(("same.txt", "edited.txt"), numbered()) | {"only-ours.txt": "1\n"}
    project = starter.project(files, {"edited.txt": numbered(OURS), "only-ours.txt": "2\n"})
    write_record(project, replace(read_record(project), revision="0" * 40))
    starter.release(dict.fromkeys(("same.txt", "edited.txt"), numbered((11, "theirs"))))
    assert "old version cannot be had" in upgrade(commit(project), status=1)
    assert read_record(project).pending["conflicts"] == ["edited.txt"]
    assert (project / "same.txt").read_text() == numbered((11, "theirs"))
    assert (project / "only-ours.txt").read_text() == "2\n"
    assert "ours" in (project / "edited.txt").read_text().splitlines()


@pytest.fixture
def clashing(starter):
    files = {"a.txt": numbered(), "gone.txt": "gone\n"}
    project = starter.project(files, {"a.txt": numbered((5, "ours"))})
    starter.release({"a.txt": numbered(THEIRS, (11, "clean")), "gone.txt": None, "new/b": "b\n"})
    return project


def pending_findings(project):
    return [each.message for each in check(project).findings if each.rule == "pending-upgrade"]


def test_a_conflict_is_pending_until_it_is_resolved_and_continued(clashing, starter):
    old = read_record(clashing).revision
    assert "a.txt:5" in upgrade(clashing, status=1)
    assert "<<<<<<< yours\nours\n=======\ntheirs\n" in (clashing / "a.txt").read_text()
    assert read_record(clashing).revision == old
    assert pending_findings(clashing) == ["An upgrade stopped at conflicts in 'a.txt'."]
    assert "--continue" in upgrade(clashing, status=2)
    assert "still has conflict markers" in upgrade(clashing, "--continue", status=1)
    write(clashing, {"a.txt": "both\n", "run.sh": "keelway run --pipeline a\n"})
    upgrade(clashing, "--continue")
    assert read_record(clashing).revision == git(starter.folder, "rev-parse", "HEAD")
    assert pending_findings(clashing) == []
    assert (clashing / "run.sh").read_text() == "keelway run --pipelines a\n"
    assert "Already up to date" in upgrade(commit(clashing))
    assert "No upgrade is pending" in upgrade(clashing, "--continue", status=2)


def test_abort_puts_back_what_the_upgrade_changed_and_no_more(clashing):
    before = snapshot(clashing)
    upgrade(clashing, status=1)
    git(clashing, "add", "--all")
    write(clashing, {"notes.txt": "since\n"})
    upgrade(clashing, "--abort")
    assert git(clashing, "status", "--porcelain") == "?? notes.txt"
    write(clashing, {"notes.txt": None})
    assert snapshot(clashing) == before


def test_a_conflict_without_markers_is_continued_from_the_record_alone(clashing, starter, tmp_path):
    plan = Upgrader(load_policy(), tmp_path / "cache", markers=False).plan(clashing)
    plan.apply()
    assert "theirs" in plan.conflicts[0].excerpt
    assert (clashing / "a.txt").read_text() == numbered((5, "ours"), (11, "clean"))
    shutil.rmtree(starter.folder)
    assert "git revert" in upgrade(commit(clashing), "--abort", status=2)
    assert "a.txt: The starter's change was not taken" in upgrade(clashing, "--continue", status=1)
    assert read_record(clashing).pending is None


def test_a_conflict_in_pyproject_can_be_resolved(starter):
    text = '[tool.keelway]\npackage_name = "shop"\nproject_name = "%s"\n'
    project = starter.project({"pyproject.toml": text % "a"}, {"pyproject.toml": text % "b"})
    starter.release({"pyproject.toml": text % "c"})
    assert "Left for you" not in upgrade(project, status=1)
    write(project, {"pyproject.toml": text % "b"})
    upgrade(project, "--continue")


@pytest.mark.parametrize("name", ["a.txt", "untracked.txt"])
def test_uncommitted_changes_are_refused_but_a_dry_run_shows_the_diff(clashing, name):
    write(clashing, {name: numbered()})
    before = snapshot(clashing)
    assert f"uncommitted changes: '{name}'" in upgrade(clashing, status=2)
    assert "\n+clean\n" in upgrade(clashing, "--dry-run", status=int(name != "a.txt"))
    assert snapshot(clashing) == before


def test_a_folder_outside_git_is_refused(clashing):
    shutil.rmtree(clashing / ".git")
    assert "git init" in upgrade(clashing, status=2)


def test_a_failed_write_leaves_the_tree_as_it_was(starter):
    project = starter.project({"a.txt": "1\n", "gone/b.txt": "b\n"})
    starter.release({"a.txt": "2\n", "gone/b.txt": None, "new/c.txt": "c\n", "z/d.txt": "d\n"})
    with tempfile.TemporaryDirectory() as cache:
        plan = Upgrader(load_policy(), Path(cache)).plan(project)
    write(project, {"z": "in the way\n"})
    before = snapshot(project)
    with pytest.raises(Exception, match="Nothing was changed"):
        plan.apply()
    assert snapshot(project) == before


def test_projects_of_one_repository_are_upgraded_all_or_none(starter, tmp_path):
    (repository := tmp_path / "repository").mkdir()
    first = starter.project({"a.txt": "1\n"}, parent=repository)
    second = shutil.copytree(first, repository / "zoo")
    starter.release({"a.txt": "2\n"})
    before = snapshot(commit(repository, {f"zoo/{RECORD}": "version: 99\n"}))
    upgrade(repository, status=2)
    assert snapshot(repository) == before
    upgrade(commit(repository, {f"zoo/{RECORD}": (first / RECORD).read_bytes()}))
    assert (first / "a.txt").read_text() == (second / "a.txt").read_text() == "2\n"


NAMES = ["a.txt", "b.txt", "c/d.txt", "e.txt"]
CHANGES = st.lists(
    st.tuples(
        st.sampled_from(["insert"] * 3 + ["replace"] * 3 + ["drop", "rename", "delete", "create"]),
        st.sampled_from(NAMES),
        st.integers(0, 7),
    ),
    min_size=1,
    max_size=6,
)


def changed(files, changes, who):
    files = {name: list(lines) for name, lines in files.items()}
    for step, (action, name, at) in enumerate(changes):
        line, other = f"{who} {step}", NAMES[at % len(NAMES)]
        if action == "create" or name not in files:
            files.setdefault(name, []).append(line)
        elif action == "delete":
            del files[name]
        elif action == "rename":
            files[f"moved/{other}" if other in files else other] = files.pop(name)
        else:
            files[name][at : at + (action != "insert")] = [line] * (action != "drop")
    return files


def as_edits(before, after, newline="\n"):
    texts = {name: "".join(line + newline for line in lines) for name, lines in after.items()}
    return dict.fromkeys(before.keys() - after.keys()) | texts


@settings(max_examples=25)
@given(CHANGES, CHANGES, st.booleans(), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_no_line_of_the_team_is_ever_lost(ours, theirs, markers, newline, has_old):
    """Not even in a conflict. Without one, the starter's lines arrive too, or a note says why."""
    base = {name: [f"{name} {n}" for n in range(8)] for name in NAMES[:3]}
    team, release = changed(base, ours, "team"), changed(base, theirs, "starter")
    with tempfile.TemporaryDirectory() as name:
        starter, cache = Starter(Path(name)), Path(name, "cache")
        write(starter.template, as_edits({}, base))
        if has_old:
            starter.release({})
        wanted = Record("shop-starter", PLATFORM, str(starter.folder))
        project = create_project(wanted, Path(name), asking=False)
        write(project, as_edits(base, team, newline))
        write(starter.template, as_edits(base, release))
        plan = Upgrader(load_policy(), cache, markers=markers).plan(project)
        plan.apply()
        result = {line for path in project.rglob("*.txt") for line in path.read_text().splitlines()}
    assert {x for lines in team.values() for x in lines if x.startswith("team")} <= result
    if not markers or not plan.conflicts:
        assert not any(line.startswith(("<<<", "===", ">>>")) for line in result)
    if not plan.conflicts and not plan.notes:
        assert {x for lines in release.values() for x in lines if x.startswith("starter")} <= result


def test_abort_keeps_what_was_edited_since_where_it_says(clashing):
    upgrade(clashing, status=1)
    write(clashing, {"a.txt": "an hour's work\n", "new/b": "and more\n"})
    folder = Path(upgrade(clashing, "--abort").partition("is kept in ")[2].rstrip(".\n"))
    assert (folder / "a.txt").read_text() == "an hour's work\n"
    assert (folder / "new/b").read_text() == "and more\n"
    assert git(clashing, "status", "--porcelain") == ""


def test_the_starters_changes_follow_a_folder_that_the_team_moved(starter):
    a, b, c = (numbered(word=word) for word in "abc")
    files = {"scripts/a.sh": a, "scripts/b.sh": b, "scripts/c.sh": c}
    moved = {"bin/a.sh": numbered(OURS, word="a"), "bin/b.sh": b, "bin/c.sh": c}
    project = starter.project(files, dict.fromkeys(files) | moved)
    renamed = {"scripts/a.sh": None, "scripts/z.sh": numbered(THEIRS, word="a")}
    starter.release(renamed | {"scripts/b.sh": None, "scripts/d.sh": "d\n"})
    upgrade(project)
    assert sorted(path.name for path in (project / "bin").iterdir()) == ["c.sh", "d.sh", "z.sh"]
    assert (project / "bin/z.sh").read_text() == numbered(OURS, THEIRS, word="a")
    assert not (project / "scripts").exists()


def test_a_rename_of_a_file_that_the_team_renamed_too_is_listed(starter):
    project = starter.project({"a.txt": numbered()}, {"a.txt": None, "mine.txt": numbered()})
    starter.release({"a.txt": None, "b.txt": numbered(THEIRS)})
    assert "mine.txt: The starter renames a.txt to b.txt" in upgrade(project)
    assert (project / "mine.txt").read_text() == numbered(THEIRS)


def test_a_file_is_added_to_a_folder_whose_only_file_the_team_deleted(starter):
    project = starter.project({"notes/a.md": "a\n"}, {"notes/a.md": None})
    starter.release({"notes/b.md": "b\n"})
    upgrade(project)
    assert [path.name for path in (project / "notes").iterdir()] == ["b.md"]


def test_a_file_of_the_teams_that_git_stops_ignoring_is_listed(starter):
    ours = {".env": "KEY=ours\n", "keys/a.pem": "ours\n", "logs/a.log": "ours\n"}
    project = starter.project({".gitignore": ".env\nkeys/\nlogs/\n"}, ours)
    starter.release({".gitignore": "*.log\n", ".env": "KEY=\n"})
    left = upgrade(project, status=1).partition("Left for you")[2].partition("\n\n")[0]
    assert [line.split(": ")[0].rpartition("shop/")[2] for line in left.splitlines()[1:]] == [
        ".env",
        "keys/a.pem",
    ]
    assert (project / ".env").read_text() == "KEY=ours\n"


def test_two_tables_of_one_name_are_a_conflict_and_not_an_invalid_file(starter):
    base, table = PYPROJECT + "\n[a]\n\n[b]\n", "[tool.ruff]\nx = 1\n"
    project = starter.project({"pyproject.toml": base}, {"pyproject.toml": table + base})
    starter.release({"pyproject.toml": base + table})
    assert "would make an invalid file" in upgrade(project, status=1)
    assert (project / "pyproject.toml").read_text() == table + base


def test_only_files_that_the_starter_says_to_keep_can_drift(starter):
    write(starter.folder, {"starter.yml": "keep: [Dockerfile, ci/]\n"})
    files = dict.fromkeys(("Dockerfile", "ci/a.yml", "README.md"), "a: 1\n")
    project = starter.project(files, {"README.md": "ours\n"})
    assert "Already up to date" in upgrade(project)
    output = upgrade(commit(project, {"Dockerfile": "ours\n", "ci/a.yml": None}), status=1)
    assert "Dockerfile: The starter says that teams must keep this file" in output
    assert (project / "Dockerfile").read_text() == "ours\n"
    assert (project / "ci/a.yml").read_text() == "a: 1\n"


def test_an_upgrade_that_the_first_release_left_pending_can_be_finished(starter):
    project = starter.project({"a.txt": "ours\n"})
    pending = "pending:\n  conflicts: [a.txt]\n  changed: []\n  revision: abc\n"
    pending += f"  platform_source: {PLATFORM}\n  files: {{}}\n"
    commit(project, {RECORD: (project / RECORD).read_text() + pending})
    upgrade(project, "--continue")
    assert (read_record(project).revision, read_record(project).pending) == ("abc", None)
