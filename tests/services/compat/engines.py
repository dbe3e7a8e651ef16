"""The ways to run Kedro code that these tests compare."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from keelway.kedro_names import ALIAS_FOLDER
from tests.services.programs import program

REPOSITORY = Path(__file__).parents[3]
PROBES = Path(__file__).with_name("probes")


class Engine(NamedTuple):
    python: str
    module: str

    def environment(self, more=None, *, aliased=False):
        # The other environment must test this checkout, whichever one it was installed from.
        ours = [ALIAS_FOLDER] * aliased + [REPOSITORY / "framework", REPOSITORY / "plugins"]
        return {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, ours if self.module == "keelway" else [])),
            "PATH": os.pathsep.join([os.path.dirname(self.python), os.environ["PATH"]]),
            "MLFLOW_DISABLE_TELEMETRY": "true",
            **{key: str(value) for key, value in (more or {}).items()},
        }

    def command(self, *args, cwd, env=None, status=0):
        """Run `kedro ...` or `keelway ...`."""
        return self._run(["-m", self.module, *args], cwd, self.environment(env), status)

    def script(self, *args, cwd, env=None, status=0):
        """Run Python so that `import kedro` gives this engine."""
        return self._run(args, cwd, self.environment(env, aliased=True), status)

    def probe(self, name, cwd):
        """What a script of the `probes` folder observes."""
        cwd.mkdir(exist_ok=True)
        self.script(PROBES / f"{name}.py", cwd=cwd)
        return json.loads((cwd / "observed.json").read_text())

    def _run(self, args, cwd, env, status):
        result = subprocess.run(
            [self.python, *map(str, args)],
            cwd=cwd,
            env=env,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        # Kedro draws tracebacks in boxes that bury the error.
        result.stdout = re.sub(r"(?m)^[│╭╰].*\n", "", result.stdout)
        assert status is None or result.returncode == status, result.stdout
        return result


def kedro():
    return Engine(program("python", tool="kedro"), "kedro")


def kedro_with_plugins():
    return Engine(program("python", tool="kedro-plugins"), "kedro")


def keelway_alone():
    return Engine(sys.executable, "keelway")


def keelway_beside_kedro():
    """Kedro and the plugins of `test_plugins.py` are installed here too."""
    return Engine(program("python", tool="kedro-plugins"), "keelway")
