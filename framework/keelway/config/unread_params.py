"""Stops a run whose runtime parameters were meant to change something, and would not."""

import logging
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import Any

from keelway.config.errors import ConfigError
from keelway.config.loader import OmegaConfigLoader
from keelway.config.merging import join, soft_merge
from keelway.config.overlay import new_keys
from keelway.config.slips import meant_by
from keelway.errors import nearest

logger = logging.getLogger(__name__)


def check_runtime_params(loader: object, inputs: Collection[str]) -> None:
    """Refuse a runtime parameter that nothing asks for, where another name is plainly meant.

    Args:
        loader: The run's config loader, once the catalog has been read through it.
        inputs: The inputs of the whole pipeline, before any filter.
    """
    if isinstance(loader, OmegaConfigLoader) and loader.runtime_params:
        for problem in unread_params(loader, inputs):
            logger.warning("%s Only a hook can see it.", problem)


def check_overlay(loader: object, inputs: Collection[str]) -> None:
    """Refuse a tenant's parameter that is a slip from one of the project's, which would stay."""
    if not (isinstance(loader, OmegaConfigLoader) and loader.overlay):
        return
    patterns, envs = loader.config_patterns["parameters"], loader.environments()
    changes = loader.overlay.changes("parameters", loader.overlay.documents(envs, patterns))
    layers = (join(loader.files.documents(env, patterns), by_leaf=True) for env in envs)
    for keys, siblings in new_keys(changes, reduce(soft_merge, layers)):
        name, first = ".".join(keys), keys[-1].partition(".")[0]
        meant = meant_by(keys[-1], siblings)
        if first != keys[-1] and first in siblings:
            fix = "A dot does not nest a key here. Put each part on a line of its own."
        elif meant and f"params:{name}" not in inputs:
            fix = f"Did you mean '{meant}'? If it is right, give it a value in the project too."
        else:
            continue
        cause = f"The tenant sets '{name}', which is not among the project's parameters. {fix}"
        raise ConfigError(cause, loader.locate("parameters", *keys))


def unread_params(loader: OmegaConfigLoader, inputs: Collection[str]) -> Iterator[str]:
    """A sentence for each that only a hook can see. Raises `ConfigError` for a plain mistake."""
    asked = {name.removeprefix("params:") for name in inputs if name.startswith("params:")}
    asked |= loader.runtime_params_read
    parameters = dict(loader.lazy("parameters"))
    asked |= loader.references
    given = set(_names(loader.runtime_params))
    known = sorted(({*_names(parameters)} | asked) - given)
    for keys in _new_keys(loader.runtime_params, loader, ()):
        name, parent = ".".join(keys), "".join(f"{key}." for key in keys[:-1])
        if "." in keys[-1]:
            _refuse_unnested(name, loader, inputs)
        if any(f"{other}.".startswith(f"{name}.") for other in asked):
            continue
        siblings = [it.removeprefix(parent) for it in known if it.startswith(parent)]
        meant = meant_by(keys[-1], siblings)
        # A node that takes the whole block may look for a key that no file has.
        is_in_block = "parameters" in inputs or any(name.startswith(f"{it}.") for it in asked)
        if not (meant or is_in_block):
            inner = (it for it in siblings if it.endswith(f".{keys[-1]}"))
            meant = next(inner, None) or nearest(keys[-1], siblings)
        problem = f"The runtime parameter '{name}' is in no parameters file, and nothing names it."
        if meant:
            fix = "If it is right, give it a value in conf/base/parameters.yml."
            raise ConfigError(f"{problem} Did you mean '{parent}{meant}'? {fix}")
        if is_in_block:
            continue
        if keys[0] in loader.lazy("globals") and (position := loader.locate("globals", *keys)):
            fix = f"Write ${{runtime_params:{name}, ${{globals:{name}}}}} where it is used."
            raise ConfigError(f"{problem} It does not replace this global. {fix}", position)
        yield problem


def _refuse_unnested(name: str, loader: OmegaConfigLoader, inputs: Collection[str]) -> None:
    """Only `--params` nests a key at its dots. From Python or a request it stays one key, which
    reaches the input of exactly that name and nothing else."""
    is_in_block = any(it == "parameters" or f"params:{name}".startswith(f"{it}.") for it in inputs)
    is_missed = is_in_block or name in loader.references or f"params:{name}" not in inputs
    if name in loader.runtime_params_read or (
        is_missed and loader.locate("parameters", *name.split("."))
    ):
        nested = "".join(f'{{"{key}": ' for key in name.split(".")) + "…" + "}" * name.count(".")
        raise ConfigError(
            f"The runtime parameter '{name}' is one key with a dot in it, so it would not "
            f"replace the nested one. Write {nested}}}."
        )


def _names(block: Any, prefix: str = "") -> Iterator[str]:
    for key, value in block.items() if isinstance(block, Mapping) else ():
        yield f"{prefix}{key}"
        yield from _names(value, f"{prefix}{key}.")


def _new_keys(
    given: Mapping[str, Any], loader: OmegaConfigLoader, parents: tuple[str, ...]
) -> Iterator[tuple[str, ...]]:
    for key, value in given.items():
        keys = (*parents, str(key))
        if loader.locate("parameters", *keys) is None:
            yield keys
        if isinstance(value, Mapping):
            yield from _new_keys(value, loader, keys)
