"""Gathers what the Containerfile copies, and the values of its labels."""

import os
import re
from collections.abc import Iterable
from datetime import datetime, timezone
from hashlib import sha256
from importlib.metadata import metadata
from importlib.resources import files
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from keelway import __version__
from keelway.errors import did_you_mean
from keelway.plugins import install_source
from keelway_image.engines import ImageError
from keelway_image.wheel import write_wheel
from keelway_policies.policy import load_policy
from keelway_policies.policy.sources import fetch

_INIT = "dumb-init==1.2.5.post1"


def write_context(
    folder: Path, policy_source: str | None, extras: list[str], plugins: Iterable[str]
) -> dict[str, str]:
    """Returns the build arguments."""
    known = metadata("keelway").get_all("Provides-Extra") or []
    for extra in extras:
        if extra not in known:
            hint = did_you_mean(extra, known) or f" It has {', '.join(known)}."
            raise ImageError(f"Keelway has no extra '{extra}'.{hint}")
    for name in ("Containerfile", "constraints.txt"):
        (folder / name).write_bytes(files("keelway_image").joinpath(name).read_bytes())
    (folder / "policy.yml").write_bytes(_policy(policy_source))
    wheels = folder / "wheels"
    wheels.mkdir()
    wheel = write_wheel(wheels)
    requirements = [f"keelway[{','.join(extras)}] @ file:///opt/wheels/{wheel.name}", _INIT]
    requirements += [_plugin(plugin, wheels) for plugin in plugins]
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")
    commit = re.search(r"@([0-9a-f]{40,})", install_source() or "")
    return {
        "VERSION": __version__,
        "CREATED": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "REVISION": commit[1] if commit else f"sha256:{sha256(wheel.read_bytes()).hexdigest()}",
    }


def _policy(source: str | None) -> bytes:
    if not source:
        return files("keelway_policies.policy").joinpath("default.yml").read_bytes()
    # A policy with a fault would stop every run in the image.
    load_policy(source)
    return fetch(source)[0]


def _plugin(text: str, wheels: Path) -> str:
    if text.endswith(".whl") and os.path.isfile(text):
        name = os.path.basename(text)
        (wheels / name).write_bytes(Path(text).read_bytes())
        return f"/opt/wheels/{name}"
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if requirement is None or [pin.operator for pin in requirement.specifier] != ["=="]:
        raise ImageError(f"--with takes NAME==VERSION or a wheel's path, and '{text}' is neither.")
    if canonicalize_name(requirement.name) in ("keelway", "kedro-telemetry"):
        raise ImageError(f"--with cannot add {requirement.name} to the image. Leave it out.")
    return str(requirement)
