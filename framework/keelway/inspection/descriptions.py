"""Describes a catalog against the pipelines that use it, building no dataset."""

from collections.abc import Mapping
from typing import Any

from keelway.errors import DatasetError
from keelway.io import DataCatalog
from keelway.io.dataset import type_name
from keelway.io.definitions import entry_error
from keelway.masking import mask_values
from keelway.pipeline import Pipeline
from keelway.pipeline.names import is_parameter


def describe_datasets(catalog: DataCatalog, pipelines: Mapping[str, Pipeline]) -> dict[str, Any]:
    """For each pipeline: its datasets, by where their entry comes from and then by type."""
    resolver = catalog.config_resolver
    described = {}
    for pipeline_name, pipeline in pipelines.items():
        groups: dict[str, dict[str, list[str]]] = {"datasets": {}, "factories": {}, "defaults": {}}
        for name in data_names(pipeline):
            key = name if catalog.is_assigned(name) else resolver.key(name)
            group = "defaults" if key is None else "datasets" if key == name else "factories"
            try:
                groups[group].setdefault(type_name(catalog.class_of(name)), []).append(name)
            except DatasetError as error:
                raise entry_error(name, str(error), resolver.position(key, "type")) from None
        described[pipeline_name] = groups
    return described


def resolve_patterns(catalog: DataCatalog, pipelines: Mapping[str, Pipeline]) -> dict[str, Any]:
    """The entry of every dataset. Credentials stay as the name of their block."""
    resolver = catalog.config_resolver
    used = (name for pipeline in pipelines.values() for name in data_names(pipeline))
    entries = {
        name: resolver.entry(name) or resolver.runtime_entry(name)
        for name in (*resolver.entries, *used)
    }
    return {name: mask_values(entry) for name, entry in entries.items()}


def data_names(pipeline: Pipeline) -> list[str]:
    return sorted(name for name in pipeline.datasets() if not is_parameter(name))
