"""The runtime parameters that committed commands and run files give."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from keelway.errors import Position
from keelway_policies.model.config.environments import UNKNOWN
from keelway_policies.model.project import ProjectModel
from keelway_policies.model.repository.scripts import compose, entries

_KEY = re.compile(r"(?:^|,)\s*([\w.-]+)\s*=")
# A test may give a wrong one on purpose, and a repository's CI may speak of another project.
_NOT_ITS_RUNS = re.compile(r"^\.\./|(^|/)(tests?/|test_)")


class GivenParams(NamedTuple):
    position: Position
    #: Nested as a run has them. Each value is `UNKNOWN`.
    values: dict[str, Any]
    environment: str | None


def given_params(project: ProjectModel) -> Iterator[GivenParams]:
    """From `run --params`, and from the files that `run --config` reads."""
    for line in project.command_lines:
        text = line.option("--params") if line.starts_with("run") else None
        if text and not _NOT_ITS_RUNS.search(line.position.path):
            yield GivenParams(line.position, _nested(text), line.option("--env", "-e"))
    for source in (*project.scripts, *(file.source for file in project.config_files)):
        is_run_file = re.search(r"^run:", source.text, re.MULTILINE)
        for root in compose(source) if is_run_file else ():
            options = entries(entries(root).get("run"))
            if (params := options.get("params")) and not _NOT_ITS_RUNS.search(source.path):
                text = params.value if isinstance(params, yaml.ScalarNode) else _as_text(params)
                environment = str(options["env"].value) if "env" in options else None
                position = source.position(params.start_mark.index)
                yield GivenParams(position, _nested(text), environment)


def _as_text(block: yaml.Node) -> str:
    names = []
    for key, value in entries(block).items():
        names += [f"{key}.{inner}" for inner in entries(value)] or [key]
    return ",".join(f"{name}=" for name in names)


def _nested(text: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in _KEY.findall(text):
        *parents, last = name.split(".")
        block = values
        for parent in parents:
            if not isinstance(block.get(parent), dict):
                block[parent] = {}
            block = block[parent]
        block[last] = UNKNOWN
    return values
