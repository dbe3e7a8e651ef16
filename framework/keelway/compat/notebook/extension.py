"""Puts `catalog`, `context`, `pipelines` and `session` in a notebook, and renews them."""

# IPython is an extra, so it is imported where it is known to be running.
import logging
import os
import shlex
import sys
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

import click

from keelway.compat import current
from keelway.compat.api.cli_options import _split_params, env_option
from keelway.compat.api.project import pipelines, settings
from keelway.compat.api.startup import _get_project_metadata, bootstrap_project
from keelway.compat.cli.added_commands import load_entry_points
from keelway.compat.notebook.node_source import node_as_cell
from keelway.errors import KeelwayError
from keelway.pipeline import Pipeline
from keelway.plugins import alias
from keelway.project.metadata import find_root

logger = logging.getLogger(__name__)


def load_ipython_extension(ipython: Any) -> None:
    alias.install()
    for name in ("reload_keelway", "reload_kedro"):
        ipython.register_magic_function(magic_reload_kedro, magic_name=name)
    ipython.register_magic_function(magic_load_node, magic_name="load_node")
    if find_root(Path.cwd()) is None:
        logger.warning("%s is in no project. Open one with %%reload_keelway PATH.", Path.cwd())
        return
    try:
        reload_kedro()
    except KeelwayError as error:
        logger.error("%s Then run %%reload_keelway.", error)


@click.command("%reload_keelway", add_help_option=False)
@click.argument("path", required=False)
@env_option
@click.option("--params", "runtime_params", callback=_split_params)
@click.option("--conf-source")
def _reload_options(**options: Any) -> dict[str, Any]:
    return options


def magic_reload_kedro(
    line: str, local_ns: dict[str, Any] | None = None, conf_source: str | None = None
) -> None:
    """%reload_keelway [PATH] [--env ENV] [--params a=1,b=2] [--conf-source SOURCE]

    Import the project's code and read its config again, in a new session.
    """
    from IPython.core.error import UsageError

    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # Windows paths.
    try:
        options = _reload_options.main(list(words), "%reload_keelway", standalone_mode=False)
        options["conf_source"] = options["conf_source"] or conf_source
        reload_kedro(local_namespace=local_ns, **options)
    except (KeelwayError, click.UsageError) as error:
        raise UsageError(str(error)) from None


def reload_kedro(
    path: str | os.PathLike[str] | None = None,
    env: str | None = None,
    runtime_params: dict[str, Any] | None = None,
    local_namespace: dict[str, Any] | None = None,
    conf_source: str | None = None,
) -> None:
    from IPython import get_ipython

    start = Path(path or (current.project.path if current.project else ".")).expanduser().resolve()
    root = find_root(start) or start
    _forget_modules(_get_project_metadata(root).package_name)
    metadata = bootstrap_project(root)
    session = settings.SESSION_CLASS.create(
        project_path=root, env=env, runtime_params=runtime_params, conf_source=conf_source
    )
    context = session.load_context()
    shell = get_ipython()
    shell.push(
        {"catalog": context.catalog, "context": context, "pipelines": pipelines, "session": session}
    )
    for magic in load_entry_points("line_magic"):
        magic.needs_local_scope = True
        shell.register_magic_function(magic)
    logger.info("Opened %s as catalog, context, pipelines and session.", metadata.project_name)


def _forget_modules(package: str) -> None:
    for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
        del sys.modules[name]
    if current.project and str(current.project.source_dir) in sys.path:
        sys.path.remove(str(current.project.source_dir))
    invalidate_caches()


def magic_load_node(args: str) -> None:
    """%load_node NAME

    Make a cell that loads the node's inputs, defines its function and calls it.
    """
    from IPython import get_ipython
    from IPython.core.error import UsageError

    name = args.strip().strip("'\"")
    nodes = (node for pipeline in pipelines.values() for node in pipeline.nodes)
    try:
        node = next((node for node in nodes if node.name == name), None)
        node = node or pipelines.get("__default__", Pipeline([])).only_nodes(name).nodes[0]
        get_ipython().set_next_input(node_as_cell(node))
    except KeelwayError as error:
        raise UsageError(str(error)) from None
