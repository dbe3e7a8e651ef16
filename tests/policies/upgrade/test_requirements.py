"""The starter's requirements, wherever and however a team keeps its own."""
# ruff: noqa: E501

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keelway_policies.policy import load_policy
from keelway_policies.upgrade import Upgrader, read_record
from keelway_policies.upgrade.requirements.ranges import followed
from keelway_starters.creation import create_project
from keelway_starters.record import Record
from tests.policies.upgrade.repositories import (
    PLATFORM,
    PYPROJECT,
    Starter,
    commit,
    git,
    upgrade,
    write,
)

OLD = "# Ours.\nsix==1.16\npandas==2.2.2\n"
NEW = "# Ours.\npandas==2.2.3\nrich>=13\n"
MOVED = {"requirements.txt": None}


def sides(marked):
    """`«old→new»` marks each change. The rest of the text must stay as it is."""
    return (re.sub(r"(?s)«(.*?)→(.*?)»", side, marked) for side in (r"\1", r"\2"))


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("requirements.txt", "# Ours.\n«six==1.16\n→»pandas==2.2.«2→3»\n«→rich>=13\n»seaborn\n"),
        ("requirements.txt", "\ufeffPandas «== 2.2.2→==2.2.3»  # why\r\n«→rich>=13\r\n»"),
        ("requirements.in", "-c more.txt\npandas[excel]~=2.2.«2→3» ; os_name != 'nt'«→\nrich>=13\n»"),
        ("requirements.txt", "pandas==2.0; os_name == 'nt'\npandas==2.2.«2→3» \\\n  ; os_name != 'nt'\n«→rich>=13\n»-e .\n"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npandas = [{version = "2.0", python = "<3.9"}, {version = "2.3", python = ">=3.9"}]\n«→rich = ">=13"\n»\n# The next table.\n'),
        ("pyproject.toml", '[project]\ndependencies = [\n  "a", "pandas==2.2.«2→3»"«→, "rich>=13"», # c\n«  "six==1.16"\n→»]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nsix = {version = "1.16", optional = true}\n«→rich = ">=13"\n»\n[tool.poetry.extras]\nold = ["six"]\n'),
        ("requirements/base.txt", "pandas==2.3.0\nrich==14.0\nsix==1.17  # we use it\n"),
        (
            "pyproject.toml",
            '[project]\ndependencies = [\n    # Data.\n    "pandas==2.2.«2→3»",  # tables\n'
            '«→    "rich>=13",\n»«    "six==1.16",\n→»    "seaborn",\n]\n',
        ),
        ("pyproject.toml", "[project]\r\ndependencies = ['pandas>=«2.1→2.2.3»,<3'«→, 'rich>=13'»]\r\n"),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["rich«→>=13»"]\n[dependency-groups]\n'
            'lab = [{include-group = "x"}, "pandas (==2.2.«2→3»)"]\n',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\npython = "^3.10"\n«six = "1.16"\n→»'
            'pandas = "2.2.«2→3»"  # tables\n«→rich = ">=13"\n»\n'
            '[tool.poetry.group.lab.dependencies]\nPandas = { version = "^2.2.«2→3»", optional = true }\n',
        ),
    ],
)  # fmt: skip
def test_what_the_starter_adds_raises_or_drops_is_applied_in_the_teams_style(starter, path, marked):
    old, new = (text + PYPROJECT * path.endswith(".toml") for text in sides(marked))
    if "\r\n" in marked:
        old, new = (re.sub(r"\r?\n", "\r\n", text) for text in (old, new))
    project = starter.project({"requirements.txt": OLD}, MOVED | {path: old})
    starter.release({"requirements.txt": NEW})
    upgrade(project)
    assert (project / path).read_bytes().decode() == new
    assert "Already up to date" in upgrade(commit(project))


def test_an_untouched_list_becomes_the_starters_and_its_pin_moves_in_other_files(starter):
    ours = {"Dockerfile": "RUN pip install pandas==2.2.2\n", "old.sh": "pip install pandas==1.5\n"}
    project = starter.project({"requirements.txt": OLD}, ours)
    starter.release({"requirements.txt": "rich>=13\n# Tables.\npandas==2.2.3\n"})
    upgrade(project)
    assert (project / "requirements.txt").read_text() == "rich>=13\n# Tables.\npandas==2.2.3\n"
    assert (project / "Dockerfile").read_text() == "RUN pip install pandas==2.2.3\n"
    assert (project / "old.sh").read_text() == ours["old.sh"]


@pytest.mark.parametrize("name", ["constraints.txt", "pins.txt"])
def test_a_constraint_is_raised_and_does_not_stand_for_a_requirement(starter, name):
    ours = {"requirements.txt": f"-c {name}\npandas\n", name: "pandas==2.2.2\nrich==12\n"}
    project = starter.project({"requirements.txt": "pandas==2.2.2\n"}, ours)
    starter.release({"requirements.txt": "pandas[excel]==2.2.3\nrich>=13\n"})
    upgrade(project)
    assert (project / name).read_text() == "pandas==2.2.3\nrich==13\n"
    assert (project / "requirements.txt").read_text().endswith("\nrich>=13\n")


def test_a_pin_that_lags_in_another_kind_of_file_is_drift(starter):
    ours = {
        "setup.cfg": "[options]\ninstall_requires =\n  pandas == 2.2.1\n  # pandas==1\n",
        "Pipfile": '[packages]\npandas = {version = "<2.2"}\n',
        "environment.yml": "dependencies:\n- pandas=2.2.2\n- geopandas=1\n",
        "environment-a.yml": "dependencies:\n- pandas=2.2\n- pandas=2.3\n- pandas>=1\n",
    }
    project = starter.project({"requirements.txt": OLD}, ours)
    starter.release({"requirements.txt": NEW})
    upgrade(project, status=1)
    output = upgrade(commit(project), status=1)
    left = re.findall(r"shop/(\S+): The starter needs pandas==2.2.3", output)
    assert sorted(left) == ["Pipfile:2", "environment.yml:2", "setup.cfg:3"]
    assert "has drifted" in output


def test_a_raised_pin_is_listed_where_the_team_has_its_own_source(starter):
    ours = {"requirements.txt": "pandas @ https://example.com/pandas.whl\n"}
    project = starter.project({"requirements.txt": OLD}, ours)
    starter.release({"requirements.txt": NEW})
    assert "Check that your own source of it is that new" in upgrade(project, status=1)


def test_the_starters_other_lines_are_still_merged(starter):
    project = starter.project({"requirements.txt": OLD}, {"requirements.txt": OLD + "seaborn\n"})
    new = "--pre\n# Ours.\nsix==1.16\npandas==2.2.3\n# For tables.\nrich>=13\n"
    starter.release({"requirements.txt": new})
    upgrade(project)
    assert (project / "requirements.txt").read_text() == new + "seaborn\n"


def test_a_starter_with_its_requirements_in_pyproject(starter):
    text = (
        '[project]\nname = "shop"\ndependencies = [\n  "pandas==2.2.%d",\n%s]\n\n'
        '[%s]\ndev = ["ruff"%s]\n\n' + PYPROJECT + "\n[tool.ruff]\nline-length = %d\n"
    )
    extras = "project.optional-dependencies"
    ours = text % (2, '  "seaborn",\n', "dependency-groups", ', "mypy"', 88)
    project = starter.project(
        {"pyproject.toml": text % (2, "", extras, "", 88)}, {"pyproject.toml": ours}
    )
    starter.release({"pyproject.toml": text % (3, '  "rich",\n', extras, ', "pytest"', 100)})
    upgrade(project)
    both = text % (3, '  "rich",\n  "seaborn",\n', "dependency-groups", ', "pytest", "mypy"', 100)
    assert (project / "pyproject.toml").read_text() == both


@pytest.mark.parametrize(
    "marked",
    [
        '[project]\ndependencies = ["acme«→[s3]» @ git+https://example.com/acme.git@«aaa111→bbb222»"]\n',
        '[project]\ndependencies = ["acme«→[s3]»"]\n[tool.uv.sources]\n'
        'acme = { git = "https://example.com/acme.git", rev = "«aaa111→bbb222»" }\n',
    ],
)  # fmt: skip
def test_a_source_and_its_extras_follow_the_starter(starter, marked):
    old, new = (text + PYPROJECT for text in sides(marked))
    line = "acme%s @ git+https://example.com/acme.git@%s\n"
    project = starter.project(
        {"requirements.txt": line % ("", "aaa111")}, MOVED | {"pyproject.toml": old}
    )
    starter.release({"requirements.txt": line % ("[s3]", "bbb222")})
    upgrade(project)
    assert (project / "pyproject.toml").read_text() == new


def test_a_dropped_library_stays_while_the_team_imports_it(starter):
    project = starter.project({"requirements.txt": OLD}, {"src/shop/a.py": "import six.moves\n"})
    starter.release({"requirements.txt": NEW})
    assert "It stays, since src/shop/a.py imports it" in upgrade(project)
    assert sorted((project / "requirements.txt").read_text().split("\n")[1:]) == sorted(
        ["six==1.16", "pandas==2.2.3", "rich>=13", ""]
    )


@pytest.mark.parametrize("line", ["pandas>=2,<2.2", "pandas==2.1.4  # 2.2 breaks our joins"])
def test_a_pin_that_the_team_holds_back_is_a_conflict_and_then_drift(starter, line):
    project = starter.project({"requirements.txt": OLD}, {"requirements.txt": f"{line}\n"})
    starter.release({"requirements.txt": NEW})
    assert "The starter needs pandas==2.2.3, but you hold it back" in upgrade(project, status=1)
    assert (project / "requirements.txt").read_text() == f"{line}\nrich>=13\n"
    upgrade(project, "--continue", status=1)
    assert read_record(project).pending is None
    assert "has drifted" in upgrade(commit(project), status=1)
    assert "Upgraded" in upgrade(commit(project, {"requirements.txt": "pandas==2.2.2\n"}))
    assert (project / "requirements.txt").read_text() == "pandas==2.2.3\n"


@pytest.mark.parametrize(
    ("ours", "old", "new", "result"),
    [
        ("==2.1", "==2.2", "==2.3", "==2.3"),
        ("==2.2", "==2.2", "==2.0", "==2.0"),
        (">=2.4", "==2.2", "==2.3", ">=2.4"),
        ("", "==2.2", "==2.3", ">=2.3"),
        ("==2.*", "==2.2", "==2.3", ">=2.3,==2.*"),
        ("==1.*", "==2.2", "==2.3", "==2.3"),
        ("~=2.1", ">=2", ">=3", "~=3.0"),
        (">=2.5,<3", ">=2,<3", ">=3,<4", ">=3,<4"),
        (">2,!=2.3", "==2.2", "==2.3", None),
        ("^1||^2", "==2.2", "==2.3", None),
        ("==2.10", "==2.2", "==2.9", "==2.10"),
    ],
)
def test_ranges(ours, old, new, result):
    assert followed(ours, old, new) == result


HEADER = "#\n# This file is autogenerated by pip-compile with Python 3.11\n#\n#    pip-compile\n#\n"
UV_LOCK = '[[package]]\nname = "pandas"\nversion = "2.2.2"\n'


@pytest.mark.parametrize(
    ("lock", "files"),
    [
        ("uv.lock", {"uv.lock": UV_LOCK}),
        ("poetry.lock", {"poetry.lock": UV_LOCK}),
        ("requirements.txt", {"requirements.in": OLD, "requirements.txt": f"{HEADER}pandas==2.2.2\n    # via -r requirements.in\n"}),
    ],
)  # fmt: skip
def test_a_lock_is_never_merged_and_is_a_step_until_it_is_refreshed(starter, lock, files):
    dynamic = '[tool.setuptools.dynamic]\ndependencies = {file = "requirements.txt"}\n'
    ours = files | {"pyproject.toml": PYPROJECT + dynamic}
    project = starter.project({"requirements.txt": OLD}, ours)
    starter.release({"requirements.txt": NEW})
    output = upgrade(project, status=1)
    assert f"{lock}: Requirements changed" in output.partition("Left for you")[2]
    assert "Conflicts" not in output
    assert (project / lock).read_text() == files[lock]
    assert f"{lock}: It lacks 'pandas==2.2.3'" in upgrade(commit(project), status=1)


def test_a_workspaces_lock_counts_and_a_change_of_comments_does_not(starter, tmp_path):
    (repository := tmp_path / "repository").mkdir()
    write(repository, {"uv.lock": UV_LOCK + 'source = { editable = "shop" }\n'})
    text = '[project]\ndependencies = ["%s"]\n' + PYPROJECT
    project = starter.project({"pyproject.toml": text % "pandas"}, parent=repository)
    starter.release({"pyproject.toml": "# Hello.\n" + text % "pandas"})
    upgrade(project)
    starter.release({"pyproject.toml": text % "pandas>=2"})
    assert "uv.lock: Requirements changed" in upgrade(commit(repository), status=1)


def test_a_tool_that_fails_or_is_missing_leaves_the_lock_as_it_was(starter, tmp_path, monkeypatch):
    script = '#!/bin/sh\necho half > uv.lock\necho "No solution, with [$FORGE_TOKEN]"\nexit 1\n'
    write(tmp_path, {"bin/uv": script})
    (tmp_path / "bin/uv").chmod(0o755)
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    text = '[project]\ndependencies = ["pandas==2.2.%d"]\n' + PYPROJECT
    locks = {"uv.lock": UV_LOCK, "poetry.lock": UV_LOCK}
    project = starter.project({"pyproject.toml": text % 2}, locks)
    starter.release({"pyproject.toml": text % 3})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("FORGE_TOKEN", "made-up-token")
    output = upgrade(project, "--relock", status=1)
    assert "`uv lock` could not refresh it.\n    No solution, with []" in output
    assert "poetry is not installed here" in output
    assert git(project, "diff", "--name-only", "*.lock") == ""


PACKAGES = ["aa", "bb", "cc", "dd", "ee"]
PINS = st.dictionaries(st.sampled_from(PACKAGES), st.integers(1, 4), min_size=1)
STYLES = {
    "requirements.txt": ("{}", "{name}=={version}{comment}\n"),
    "requirements.in": ("{}", "{name}>={version}{comment}\n"),
    "pyproject.toml": ("[project]\ndependencies = [\n{}]\n", '  "{name}=={version}",{comment}\n'),
    "./pyproject.toml": ("[tool.poetry.dependencies]\n{}\n", '{name} = "{version}"{comment}\n'),
}


def listing(path, pins, commented=()):
    frame, line = STYLES[path]
    lines = (
        f"# about {name}\n" * (name in commented)
        + line.format(name=name, version=version, comment=f"  # on {name}" * (name in commented))
        for name, version in pins.items()
    )
    return frame.format("".join(lines)) + PYPROJECT * path.endswith(".toml")


@settings(max_examples=25)
@example(
    dict.fromkeys(["ee", "cc", "bb", "aa"], 1),
    dict.fromkeys(["aa", "dd", "bb", "cc", "ee"], 1),
    {"ee": 2, "cc": 1},
    set(),
    "requirements.txt",
    "requirements.txt",
)
@given(
    PINS,
    PINS,
    PINS,
    st.sets(st.sampled_from(PACKAGES)),
    st.sampled_from(list(STYLES)),
    st.sampled_from(["requirements.txt", "pyproject.toml"]),
)
def test_no_requirement_or_comment_of_the_team_is_ever_lost(old, new, ours, commented, path, home):
    """And unless there is a conflict, none is left below the starter's."""
    ours = ours | {"own": 1}
    with tempfile.TemporaryDirectory() as name:
        starter = Starter(Path(name))
        starter.release({home: listing(home, old)})
        wanted = Record("shop-starter", PLATFORM, starter.folder.as_uri())
        project = create_project(wanted, Path(name), asking=False)
        emptied = {home: None if home == "requirements.txt" else PYPROJECT}
        write(project, emptied)
        write(project, {path: (before := listing(path, ours, commented))})
        starter.release({home: listing(home, new)})
        plan = Upgrader(load_policy(), Path(name, "cache")).plan(project)
        plan.apply()
        after = (project / path).read_text()
    found = re.findall(r'(?m)^[ "]*(\w+)[=> "]+(\d)', after)
    pins = {name: int(version) for name, version in found}
    assert len(found) == len(pins)
    assert set(re.findall("# .*", before)) <= set(re.findall("# .*", after))
    for name, version in ours.items():
        is_the_starters = old.get(name) == version and path != "requirements.in"
        assert is_the_starters or pins[name] >= version
    assert all("hold it back" in conflict.text for conflict in plan.conflicts)
    if not plan.conflicts and not plan.manual_steps:
        assert all(pins[name] >= new[name] for name in new if name in ours or name not in old)
