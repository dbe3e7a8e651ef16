"""Small projects, a starter with three revisions, and the `keelway fleet` command in-process."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from keelway.cli.main import cli

BRANCH = "keelway/upgrade"
NOTES = "".join(f"Line {number}.\n" for number in range(1, 21))
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "Team"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "team@example.com"),
}


def git(folder, *arguments):
    done = subprocess.run(
        ["git", *map(str, arguments)], cwd=folder, env=os.environ | _GIT, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8")
    return folder


def commit(folder, files=None, message="Change"):
    write(folder, files or {})
    if not (folder / ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch=main", "--template=")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", message)
    return folder


def project_files(package, steps=(), catalog=None):
    """`steps` are (input, output) pairs. A catalog entry may be just its location."""
    entries = {
        name: {"type": "json.JSONDataset", "filepath": entry} if isinstance(entry, str) else entry
        for name, entry in (catalog or {}).items()
    }
    nodes = ", ".join(f'Node(copy, "{a}", "{b}", name="make_{b}")' for a, b in steps)
    return {
        "pyproject.toml": (
            f'[project]\nname = "{package}"\nversion = "1"\n\n'
            f'[tool.keelway]\npackage_name = "{package}"\nkeelway_init_version = "0.1.0"\n'
        ),
        f"src/{package}/__init__.py": "",
        f"src/{package}/pipeline_registry.py": (
            "from keelway import Node, Pipeline\n\n\ndef copy(data):\n    return data\n\n\n"
            f'def register_pipelines():\n    return {{"__default__": Pipeline([{nodes}])}}\n'
        ),
        "conf/base/catalog.yml": yaml.safe_dump(entries, sort_keys=False),
        "conf/local/.gitkeep": "",
        ".gitlab-ci.yml": "gate: {script: [keelway check]}\n",
    }


def make_starter(folder):
    """v2 rewords line 5 of NOTES.md and renames guide.md. v3 rewords line 15 too."""
    root = "{{ cookiecutter.repo_name }}"
    files = project_files(
        "{{ cookiecutter.python_package }}",
        [("raw", "result")],
        {"raw": "data/raw.json", "result": "data/result.json"},
    )
    files |= {"NOTES.md": NOTES, "guide.md": NOTES.replace("Line", "Tip"), "data/raw.json": "[1]\n"}
    questions = {
        "project_name": "Project",
        "repo_name": "{{ cookiecutter.project_name }}",
        "python_package": "{{ cookiecutter.project_name.replace('-', '_') }}",
    }
    write(folder / root, files)
    commit(folder, {"cookiecutter.json": json.dumps(questions)})
    git(folder, "tag", "v1")
    git(folder / root, "mv", "guide.md", "handbook.md")
    notes = NOTES
    for tag, line, reason in (("v2", 5, "Explain retries"), ("v3", 15, "Explain alerts")):
        notes = notes.replace(f"Line {line}.", f"The starter's line {line}.")
        commit(folder, {f"{root}/NOTES.md": notes}, reason)
        git(folder, "tag", tag)
    return folder


def new_project(starter, parent, name, revision="v1"):
    parent.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(parent)
        invoke("new", "--starter", starter.as_uri(), "--checkout", revision, "--name", name)
    return parent / name


def invoke(*arguments, status=0, env=None):
    result = CliRunner().invoke(cli, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


class FleetCommand:
    """Writes fleet.yml, and runs subcommands on it."""

    def __init__(self, folder, repos, *, env=None, **settings):
        self.path, self.env = folder / "fleet.yml", env
        items = [{"path": item} if isinstance(item, str) else item for item in repos]
        self.path.write_text(yaml.safe_dump({"repos": items, **settings}))

    def __call__(self, *arguments, status=0, jobs=1):
        options = ("--fleet", self.path, "--jobs", jobs)
        return invoke("fleet", *arguments, *options, status=status, env=self.env)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def upgrade(self, *arguments, to="v2", **options):
        """Each repository's row, by name."""
        rows = self.json("upgrade", "--to", to, *arguments, **options)["repositories"]
        return {row["repository"]: row for row in rows}


def stages(rows):
    return {name: (row["upgrade"], row["action"]) for name, row in rows.items()}
