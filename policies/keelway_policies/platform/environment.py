"""A new virtual environment with one project's requirements, and the commands that run in it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from packaging.utils import canonicalize_name

from keelway.errors import KeelwayError
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.requirements import table
from keelway_policies.platform.snapshot import Snapshot

_LONGEST_STEP_MINUTES = 30
_NAME = re.compile(r"\s*([\w.-]+)\s*(\[[^\]]*\])?")
# The owner's own settings must not make a project work that would fail for a team.
_NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME", "KEELWAY_ENV", "KEDRO_ENV", "PYTEST_ADDOPTS")


class StepError(KeelwayError):
    """A command failed. The message is what it printed."""


def run_step(*command: str | Path, cwd: Path, env: dict[str, str], check: bool = True) -> str:
    """What the command printed. Without `check`, status 1 is an answer and not a failure."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={k: v for k, v in os.environ.items() if k not in _NOT_INHERITED} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_LONGEST_STEP_MINUTES * 60,
        )
    except subprocess.TimeoutExpired:
        raise StepError(f"It took more than {_LONGEST_STEP_MINUTES} minutes.") from None
    if done.returncode and (check or done.returncode != 1 or not done.stdout):
        raise StepError((done.stdout + done.stderr).strip() or f"Exit status {done.returncode}.")
    return done.stdout


class Environment:
    def __init__(self, folder: Path, policy: str) -> None:
        self._folder = folder
        self._programs = folder / ("Scripts" if os.name == "nt" else "bin")
        self._variables = {
            "KEELWAY_POLICY": policy,
            "VIRTUAL_ENV": str(folder),
            "PATH": f"{self._programs}{os.pathsep}{os.environ.get('PATH', '')}",
        }

    def install(self, project: Path, platform: Snapshot, keelway_source: str) -> None:
        """Install what the project asks for, but with the platform's package from the checkout."""
        beside = str(Path(sys.executable).parent)
        if uv := shutil.which("uv") or shutil.which("uv", path=beside):
            self._run(
                uv, "venv", "--no-project", "--python", sys.executable, self._folder, cwd=project
            )
            install: list[str | Path] = [uv, "pip", "install", "--python", self._folder]
        else:
            self._run(sys.executable, "-m", "venv", self._folder, cwd=project)
            install = [self._programs / "python", "-m", "pip", "install", "--no-compile"]
        # Beside the project's own list, so that the files which that one includes are found.
        listing = project / ".platform-check.txt"
        listing.write_text("\n".join(_requirements(project, platform, keelway_source)), "utf-8")
        self._run(*install, "--quiet", "--requirement", listing, "pytest", cwd=project)
        listing.unlink()
        self._run(*install, "--quiet", "--no-deps", "--editable", ".", cwd=project)

    def python(self, *arguments: str | Path, cwd: Path, check: bool = True) -> str:
        """Run a module."""
        return self._run(self._programs / "python", "-m", *arguments, cwd=cwd, check=check)

    def _run(self, *command: str | Path, cwd: Path, check: bool = True) -> str:
        return run_step(*command, cwd=cwd, env=self._variables, check=check)


def _requirements(project: Path, platform: Snapshot, keelway_source: str) -> list[str]:
    files = Files(project, project)
    declared = table(files.toml("pyproject.toml"), "project")
    source = files.read("requirements.txt")
    lines = [*(source.lines if source else ()), *declared.get("dependencies", ())]
    lines += table(declared, "optional-dependencies").get("dev", ())
    own, names = canonicalize_name(platform.package or ""), set()
    for index, line in enumerate(lines):
        if match := _NAME.match(line):
            names.add(name := canonicalize_name(match[1]))
            if name == own:
                lines[index] = f"{name}{match[2] or ''} @ {platform.folder.as_uri()}"
    # As the CI templates do for a project that is still on Kedro.
    return lines if "keelway" in names else [*lines, f"keelway @ {keelway_source}"]
