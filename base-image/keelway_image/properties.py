"""The properties that the base image promises, and that an image built on it must keep."""

import json
import posixpath
from importlib.resources import files
from typing import Any

from packaging.utils import canonicalize_name

from keelway.errors import listed
from keelway_image.engines import Engine

_TELEMETRY_SWITCHES = ("DO_NOT_TRACK", "KEDRO_DISABLE_TELEMETRY", "MLFLOW_DISABLE_TELEMETRY")
_LABELS = [f"org.opencontainers.image.{key}" for key in ("title", "version", "created", "revision")]


def faults(engine: Engine, image: str) -> dict[str, str | None]:
    """For each property, what is wrong with it, or None."""
    config = engine.config(image)
    probe = files("keelway_image").joinpath("probe.py").read_text(encoding="utf-8")
    inside = json.loads(engine.run(image, "python3", "-I", "-c", probe).splitlines()[-1])
    env = dict(setting.partition("=")[::2] for setting in config.get("Env") or ())
    labels = config.get("Labels") or {}
    return {
        "pinned versions": _pins(inside),
        "policy": inside["policy_fault"],
        "approved plugins": _some("the policy does not approve", inside["unapproved"]),
        "telemetry off": _telemetry(env, inside),
        "Kedro compatibility": None
        if inside["kedro_is_keelway"]
        else "'import kedro' does not give Keelway",
        "fixed start method": None
        if env.get("KEELWAY_MP_CONTEXT") in ("spawn", "forkserver", "fork")
        else "KEELWAY_MP_CONTEXT names none",
        "non-root user": _user(config, inside),
        "signal handling": _signals(config),
        "OCI labels": _some("it lacks", [name for name in _LABELS if not labels.get(name)]),
        "no build tools": _some("it has", inside["build_tools"]),
        "no local config or data": _some("it holds", inside["private"]),
    }


def _some(cause: str, names: list[str]) -> str | None:
    return f"{cause} {listed(names)}" if names else None


def _pins(inside: dict[str, Any]) -> str | None:
    pinned, installed = (
        {canonicalize_name(name): version for name, version in inside[key].items()}
        for key in ("pinned", "installed")
    )
    if "keelway" not in pinned:
        return "/etc/keelway/installed.txt does not pin Keelway"
    moved = [
        f"{name}=={version}" for name, version in pinned.items() if installed.get(name) != version
    ]
    return _some("it no longer has", moved)


def _telemetry(env: dict[str, str], inside: dict[str, Any]) -> str | None:
    if "kedro-telemetry" in {canonicalize_name(name) for name in inside["installed"]}:
        return "kedro-telemetry is installed"
    on = [name for name in _TELEMETRY_SWITCHES if env.get(name, "").lower() not in ("1", "true")]
    return _some("it does not set", on)


def _user(config: dict[str, Any], inside: dict[str, Any]) -> str | None:
    if inside["uid"] == 0:
        return "it runs as root"
    if not config.get("User", "").partition(":")[0].isdigit():
        return "USER is not a number, so Kubernetes cannot tell that it is not root"
    return _some("its user can change", inside["writable"])


def _signals(config: dict[str, Any]) -> str | None:
    first = posixpath.basename((config.get("Entrypoint") or [""])[0])
    if first not in ("dumb-init", "tini"):
        return "its ENTRYPOINT is not an init that passes signals on"
    if config.get("StopSignal") not in (None, "", "SIGTERM", "15", "SIGINT", "2"):
        return "its STOPSIGNAL is one on which a run cannot report its end"
    command = [*config["Entrypoint"], *(config.get("Cmd") or ())]
    if "/bin/sh" in command and "exec " not in command[-1]:
        return 'a shell would keep signals from the run. Write CMD as ["keelway", "run"]'
    return None
