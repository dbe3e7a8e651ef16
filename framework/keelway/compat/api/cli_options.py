"""Options and callbacks for the commands of plugins and of a project's own `cli.py`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from keelway.config.params import parse_params, split_outside_brackets
from keelway.config.reader import read_yaml
from keelway.errors import did_you_mean

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"]}
ENV_HELP = "The config environment that is laid over base."


def env_option(func_: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    kwargs.setdefault("help", ENV_HELP)
    option = click.option("--env", "-e", **kwargs)
    return option(func_) if func_ else option


def split_string(ctx: click.Context, param: Any, value: str) -> list[str]:
    return [item for item in map(str.strip, (value or "").split(",")) if item]


def split_node_names(ctx: click.Context, param: Any, to_split: str) -> list[str]:
    return split_outside_brackets(to_split or "")


def validate_conf_source(ctx: click.Context, param: Any, value: str | None) -> str | None:
    if not value or "://" in value:
        return value or None
    if not Path(value).exists():
        raise click.BadParameter(f"{value} does not exist. Give a folder, an archive or a URL.")
    return str(Path(value).resolve())


def _split_params(ctx: click.Context, param: Any, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    params = parse_params(value or "")
    # A project's own command may hand these to OmegaConf, which takes only a plain dict.
    return params if params.needs_texts() else dict(params)


def _split_load_versions(ctx: click.Context, param: Any, value: str) -> dict[str, str]:
    pairs = [item.partition(":") for item in split_string(ctx, param, value)]
    if not all(version for _, _, version in pairs):
        raise click.BadParameter("Write dataset:version, with commas between the pairs.")
    return {name: version for name, _, version in pairs}


def _config_file_callback(ctx: click.Context, param: Any, value: str | None) -> str | None:
    """Take the defaults of the other options from the command's section of a YAML file."""
    if value:
        sections = read_yaml(Path(value).read_bytes(), str(value)).data
        section = sections.get(ctx.info_name) if isinstance(sections, dict) else None
        if not isinstance(section, dict):
            raise click.BadParameter(f"{value} needs its options under '{ctx.info_name}:'.")
        options = [option.name for option in ctx.command.params if option.name]
        for key in section.keys() - options:
            raise click.BadParameter(f"{value}: '{key}' is no option.{did_you_mean(key, options)}")
        ctx.default_map = {**(ctx.default_map or {}), **section}
    return value
