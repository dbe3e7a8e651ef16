"""What a project's own `cli.py` imports to write its variant of `run`."""

import click

from keelway.cli.commands.package import package
from keelway.cli.commands.run.flags import run
from keelway.compat.cli.notebooks import ipython

project_group = click.Group("kedro", [ipython, package, run])


def _help(flag: str) -> str:
    return next(getattr(item, "help", None) or "" for item in run.params if flag in item.opts)


ASYNC_ARG_HELP = _help("--async")
CONFIG_FILE_HELP = _help("--config")
CONF_SOURCE_HELP = _help("--conf-source")
FROM_INPUTS_HELP = _help("--from-inputs")
FROM_NODES_HELP = _help("--from-nodes")
LOAD_VERSION_HELP = _help("--load-versions")
NAMESPACES_ARG_HELP = _help("--namespaces")
NODE_ARG_HELP = _help("--nodes")
ONLY_MISSING_OUTPUTS_HELP = _help("--only-missing-outputs")
PARAMS_ARG_HELP = _help("--params")
PIPELINES_ARG_HELP = _help("--pipelines")
PIPELINE_ARG_HELP = _help("--pipeline")
RUNNER_ARG_HELP = _help("--runner")
RUNNER_PARAMS_HELP = _help("--runner-params")
TAG_ARG_HELP = _help("--tags")
TO_NODES_HELP = _help("--to-nodes")
TO_OUTPUTS_HELP = _help("--to-outputs")
