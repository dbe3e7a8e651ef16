"""Reads `retries.yml`, which says how often a node, or every node with a tag, is tried."""

from typing import Any

from keelway.config import AbstractConfigLoader, ConfigError, OmegaConfigLoader
from keelway.errors import Position, did_you_mean
from keelway.pipeline import Pipeline
from keelway.runner.retries import Retry

SECTIONS = ("tags", "nodes")
LIMITS = {"attempts": (1, 100), "delay": (0, 3600), "backoff": (1, 10)}


def read_retries(loader: AbstractConfigLoader, pipeline: Pipeline) -> dict[str, Retry]:
    """By node name. A node's own entry wins over its tags'; among tags, the most attempts do."""
    if not isinstance(loader, OmegaConfigLoader) or "retries" in loader.config_patterns:
        return {}
    rules: dict[tuple[str, str], Retry] = {}
    for section, entries in loader.lazy("retries", ["retries.yml", "retries.yaml"]).items():
        if section not in SECTIONS or not isinstance(entries, dict | None):
            cause = "This file has the blocks 'tags' and 'nodes', each with names under it."
            raise ConfigError(cause, loader.locate("retries", section))
        for name, entry in (entries or {}).items():
            rules[section, str(name)] = _retry(entry, loader.locate("retries", section, name))
    retries = {}
    for node in pipeline.nodes if rules else ():
        by_tag = [rules["tags", tag] for tag in node.tags if ("tags", tag) in rules]
        if retry := rules.get(("nodes", node.name)) or max(by_tag, default=None):
            retries[node.name] = retry
    return retries


def _retry(entry: Any, position: Position | None) -> Retry:
    if not isinstance(entry, dict) or "attempts" not in entry:
        raise ConfigError("Say how often to try, as in {attempts: 3, delay: 10}.", position)
    for key, value in entry.items():
        if key not in LIMITS:
            hint = did_you_mean(str(key), LIMITS) or " Use attempts, delay and backoff."
            raise ConfigError(f"A retry has no setting '{key}'.{hint}", position)
        least, most = LIMITS[key]
        is_number = type(value) is int or (type(value) is float and key != "attempts")
        if not is_number or not least <= value <= most:
            raise ConfigError(f"'{key}' is a number from {least} to {most}.", position)
    return Retry(**entry)
