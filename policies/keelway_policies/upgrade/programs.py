"""Runs a program that may run a project's code: a locking tool, or a verify command."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_USUAL_TOKEN_VARIABLES = ("FORGE_TOKEN", "KEELWAY_FORGE_TOKEN")


class Result(NamedTuple):
    passed: bool
    #: The end of what it printed.
    output: str


def without_token(token: str) -> dict[str, str]:
    """This process's environment, without any variable that holds the forge's token."""
    tokens = [each for each in (token, *map(os.environ.get, _USUAL_TOKEN_VARIABLES)) if each]
    kept = {name: text for name, text in os.environ.items() if not any(t in text for t in tokens)}
    # Git's numbered settings are refused as a whole once one of them is missing.
    if any(name.startswith("GIT_CONFIG_") for name in os.environ.keys() - kept.keys()):
        kept.pop("GIT_CONFIG_COUNT", None)
    return kept


def run_program(
    command: str | list[str], folder: Path, env: Mapping[str, str], most_seconds: int
) -> Result:
    """A command that is one string goes to the shell."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            process.wait(most_seconds)
        except subprocess.TimeoutExpired:
            output.write(f"\nStopped after {most_seconds // 60} minutes.".encode())
        finally:
            # Also on Ctrl-C, which a program in a session of its own does not get.
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        output.seek(max(0, output.seek(0, os.SEEK_END) - 16_000))
        return Result(process.wait() == 0, output.read().decode(errors="replace"))
