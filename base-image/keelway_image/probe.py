"""Runs inside an image, and prints as JSON what `keelway image verify` judges."""

import json
import os
import shutil
import sysconfig
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

BUILD_TOOLS = ("cc", "gcc", "g++", "clang", "make", "cmake", "ld", "rustc")


def facts() -> dict[str, Any]:
    installed = {each.name: each for each in distributions()}
    pins = Path("/etc/keelway/installed.txt")
    policy = os.environ.get("KEELWAY_POLICY", "")
    protected = [sysconfig.get_path("purelib"), policy, os.path.dirname(policy)]
    return {
        "uid": os.getuid(),
        "installed": {name: each.version for name, each in installed.items()},
        "pinned": dict(line.split("==") for line in pins.read_text().split())
        if pins.is_file()
        else {},
        "build_tools": [tool for tool in BUILD_TOOLS if shutil.which(tool)],
        "writable": [path for path in protected if os.access(path, os.W_OK)],
        "private": [
            str(path.absolute())
            for folder in ("conf/local", "data")
            for path in Path(folder).rglob("*")
            if path.is_file() and path.name != ".gitkeep"
        ],
        "kedro_is_keelway": _kedro_is_keelway(),
        **_policy_facts(policy),
    }


def _kedro_is_keelway() -> bool:
    try:
        return import_module("kedro.pipeline").Pipeline is import_module("keelway").Pipeline
    except ImportError:
        return False


def _policy_facts(policy: str) -> dict[str, Any]:
    try:
        approves = import_module("keelway_policies.plugin_filter").plugin_filter(policy)
        finder = import_module("keelway.plugins.entry_points")
    except Exception as error:  # The image under test may be broken in any way.
        return {"policy_fault": str(error), "unapproved": []}
    plugins = {
        (entry.distribution, entry.version)
        for entry in finder.entry_points(*finder.entry_point_groups())
        if entry.distribution not in (finder.PLATFORM, *finder.NEVER_LOADED)
    }
    unapproved = sorted(" ".join(plugin) for plugin in plugins if not approves(*plugin))
    return {
        "policy_fault": None if policy else "KEELWAY_POLICY is not set",
        "unapproved": unapproved,
    }


if __name__ == "__main__":
    print(json.dumps(facts()))
