"""Docker, Podman and buildah behind one interface."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from keelway.errors import KeelwayError

ENGINES = ("docker", "podman", "buildah")


class ImageError(KeelwayError):
    """An image cannot be built or inspected, or lacks a property of the base image."""


class Engine(NamedTuple):
    program: str

    def build(
        self,
        context: Path,
        tag: str,
        arguments: Mapping[str, str],
        secrets: Mapping[str, Path],
        *,
        pull: bool,
    ) -> None:
        command = [self.program, "build", f"--file={context / 'Containerfile'}", f"--tag={tag}"]
        command += [f"--build-arg={name}={value}" for name, value in arguments.items()]
        command += [f"--secret=id={name},src={path}" for name, path in secrets.items()]
        if self.program != "docker":
            command.append("--pull-always" if pull else "--pull-never")
        elif pull:
            command.append("--pull")
        # Docker's older builder has no secret mounts.
        environment = {**os.environ, "DOCKER_BUILDKIT": "1"}
        if subprocess.run([*command, str(context)], env=environment).returncode:
            raise ImageError(f"{self.program} could not build {tag}. Its output above says why.")

    def config(self, image: str) -> dict[str, Any]:
        """The image's OCI configuration: User, Env, Entrypoint, Labels and so on."""
        if self.program != "buildah":
            return dict(json.loads(self._output("image", "inspect", image))[0]["Config"])
        return dict(json.loads(self._output("inspect", "--type=image", image))["OCIv1"]["config"])

    def run(self, image: str, program: str, *arguments: str) -> str:
        """What a program prints in a container of the image that is then thrown away."""
        if self.program != "buildah":
            options = "--rm", "--pull=never", "--network=none", f"--entrypoint={program}"
            return self._output("run", *options, image, *arguments)
        container = self._output("from", "--pull-never", image).strip()
        try:
            return self._output("run", container, "--", program, *arguments)
        finally:
            self._output("rm", container)

    def _output(self, *arguments: str) -> str:
        result = subprocess.run(
            [self.program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if result.returncode:
            raise ImageError(f"{self.program} {arguments[0]} failed: {result.stderr.strip()}")
        return result.stdout


def find_engine(name: str | None) -> Engine:
    for program in [name] if name else ENGINES:
        # Docker's client is often installed where no engine runs.
        if shutil.which(program) and (name or program != "docker" or _docker_answers()):
            return Engine(program)
    wanted = name or "A running Docker, Podman or buildah"
    raise ImageError(f"{wanted} is needed for images, and was not found. Install it.")


def _docker_answers() -> bool:
    return subprocess.run(["docker", "version"], capture_output=True).returncode == 0
