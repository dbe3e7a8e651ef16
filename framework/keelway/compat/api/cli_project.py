"""What a project's own `cli.py` imports to write its variant of `run`."""

from copy import copy
from pathlib import Path
from typing import Any

import click

from keelway.cli.commands.package import package
from keelway.cli.commands.run.flags import run as own_run
from keelway.cli.options import PROJECT_KEY, SESSION_KEY
from keelway.compat import current
from keelway.compat.api.session import KedroSession
from keelway.compat.cli.notebooks import ipython
from keelway.project.metadata import find_root

# Kedro's name for the value of each of its flags, by ours.
_THEIR_NAMES = {"pipeline_names": "pipelines", "runtime_params": "params"} | {
    name: name
    for name in (
        "conf_source", "config", "env", "from_inputs", "from_nodes", "is_async", "load_versions",
        "namespaces", "node_names", "only_missing_outputs", "pipeline", "runner", "runner_params",
        "tags", "to_nodes", "to_outputs",
    )
}  # fmt: skip


class _Run(click.Command):
    """Plugins copy its `params` to commands of their own, and read them by Kedro's names.

    They would pass over `--tenant` or `--dry-run` in silence, so those are not among them. From a
    command line, it is Keelway's whole `run`.
    """

    def __init__(self) -> None:
        params = [copy(param) for param in own_run.params if param.name in _THEIR_NAMES]
        for param in params:
            param.name = _THEIR_NAMES[str(param.name)]
        super().__init__("run", params=params, callback=self._call, help=own_run.help)

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        ctx = own_run.make_context(*arguments, **options)
        # A test invokes it without the program around it, and may have mocked the session.
        ctx.meta.setdefault(SESSION_KEY, lambda project: KedroSession)
        # It may also have changed the settings or the pipelines of the project that is open.
        if current.project and current.project.path == find_root(Path.cwd()):
            ctx.meta.setdefault(PROJECT_KEY, current.project)
        return ctx

    def _call(self, **flags: Any) -> Any:
        ours = {theirs: name for name, theirs in _THEIR_NAMES.items()}
        given = {ours.get(name, name): value for name, value in flags.items() if value}
        with self.make_context("run", [], click.get_current_context(silent=True)) as ctx:
            ctx.params |= given
            return own_run.invoke(ctx)


run = _Run()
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
