"""The `catalog` commands as methods, which the catalog of a Kedro project has."""

from collections.abc import Iterable
from typing import Any

from keelway.compat.api import project as project_globals
from keelway.errors import InvalidValueError, did_you_mean
from keelway.inspection import descriptions
from keelway.io import DataCatalog
from keelway.pipeline import Pipeline

Pipelines = str | Pipeline | Iterable[str | Pipeline] | None


class CatalogCommandsMixin:
    """`pipelines` are pipelines or their names. By default they are all that are registered."""

    def describe_datasets(self: Any, pipelines: Pipelines = None) -> dict[str, Any]:
        return descriptions.describe_datasets(self, _by_name(pipelines))

    def list_patterns(self: Any) -> list[str]:
        return list(self.config_resolver.list_patterns())

    def resolve_patterns(self: Any, pipelines: Pipelines = None) -> dict[str, Any]:
        return descriptions.resolve_patterns(self, _by_name(pipelines))


class ProjectCatalog(DataCatalog, CatalogCommandsMixin):
    pass


def compose_classes(base: type, *mixins: type) -> type:
    name = f"{base.__name__}With{''.join(mixin.__name__ for mixin in mixins)}"
    return type(name, (base, *mixins), {})


def _by_name(pipelines: Pipelines) -> dict[str, Pipeline]:
    registered = project_globals.pipelines
    given = [pipelines] if isinstance(pipelines, str | Pipeline) else pipelines or registered
    named = {}
    for place, item in enumerate(given):
        if isinstance(item, Pipeline):
            named[f"pipeline_{place}"] = item
        elif item in registered:
            named[item] = registered[item]
        else:
            hint = did_you_mean(item, registered)
            raise InvalidValueError(f"No pipeline is registered as '{item}'.{hint}")
    return named
