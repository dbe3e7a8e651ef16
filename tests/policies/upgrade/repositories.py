"""Starters and projects under git, and `keelway upgrade` in this process."""

import contextlib
import io
import json
import subprocess
from pathlib import Path

from keelway.cli.boundary import error_boundary
from keelway_policies.commands.upgrade import upgrade as command
from keelway_starters.creation import create_project
from keelway_starters.record import Record

RECORD = ".keelway-starter.yml"
PLATFORM = "git+file:///nowhere/keelway.git@v0.1.0"
PYPROJECT = '[tool.keelway]\npackage_name = "shop"\n'


def numbered(*changes, word="line"):
    """Twelve lines, with `(number, text)` in place of some."""
    return "".join(f"{dict(changes).get(n, f'{word} {n}')}\n" for n in range(1, 13))


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    """None removes a file."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
            with contextlib.suppress(OSError):
                path.parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, files=None, message="Change"):
    write(folder, files or {})
    if not (folder / ".git").exists():
        git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return folder


def snapshot(folder):
    """Every file and folder, with its mode."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        path.relative_to(folder).as_posix(): path.is_file()
        and (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }


def upgrade(folder, *arguments, status=0):
    output, code = io.StringIO(), 0
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            with error_boundary():
                command.main([str(folder), *map(str, arguments)], "upgrade")
        except SystemExit as ended:
            code = ended.code
    assert code == status, output.getvalue()
    return output.getvalue()


class Starter:
    def __init__(self, parent):
        self.parent, self.folder = parent, parent / "starter"
        self.template = self.folder / "{{ cookiecutter.repo_name }}"
        self.ask()
        write(self.template, {"pyproject.toml": PYPROJECT, "src/shop/__init__.py": ""})

    def ask(self, **variables):
        defaults = {"project_name": "shop", "repo_name": "shop", **variables}
        write(self.folder, {"cookiecutter.json": json.dumps(defaults)})

    def release(self, files, message="Change the starter", tag=None):
        write(self.template, files)
        commit(self.folder, message=message)
        if tag:
            git(self.folder, "tag", tag)

    def project(self, files, edits=None, parent=None, **answers):
        """Made from a first release with these files, and then edited by its team."""
        self.release(files)
        wanted = Record("shop-starter", PLATFORM, self.folder.as_uri(), answers=answers)
        project = create_project(wanted, parent or self.parent, asking=False)
        write(project, edits or {})
        commit(parent or project)
        return project
