"""Runs the scripts in a starter's `hooks` folder, as cookiecutter does."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from keelway.kedro_names import ALIAS_FOLDER
from keelway_starters.errors import StarterError
from keelway_starters.template import Template


def run_scripts(name: str, template: Template, project: Path) -> None:
    for layer in template.layers:
        for script in sorted(layer.folder.glob(f"hooks/{name}*")):
            if script.stem == name and not script.name.endswith("~"):
                _run(script, template.fill(script.read_text(encoding="utf-8"), script), project)


def _run(script: Path, text: str, project: Path) -> None:
    # The scripts of Kedro's starters import from `kedro`.
    path = os.pathsep.join(filter(None, [str(ALIAS_FOLDER), os.environ.get("PYTHONPATH")]))
    env = {**os.environ, "PYTHONPATH": path}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, script.name)
        file.write_text(text, encoding="utf-8")
        file.chmod(0o700)
        command = [sys.executable, str(file)] if script.suffix == ".py" else [str(file)]
        try:
            result = subprocess.run(
                command, cwd=project, env=env, capture_output=True, errors="replace"
            )
        except OSError as error:
            raise StarterError(f"{script} cannot be run: {error.strerror}.") from None
    if result.returncode:
        raise StarterError(f"{script} failed:\n{(result.stdout + result.stderr).strip()}")
    sys.stderr.write(result.stdout + result.stderr)
