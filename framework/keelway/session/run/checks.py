"""Notices the mistakes that would let a run succeed without doing what was meant."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from keelway.config.slips import one_slip_apart
from keelway.errors import ContextError, DatasetError, did_you_mean, listed, nearest
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.io.versions import check_version
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.runner.preflight import is_kept

logger = logging.getLogger(__name__)
_MOST_HINTS = 5


def check_outputs(
    pipeline: Pipeline, whole: Pipeline, catalog: DataCatalog, project: Project
) -> None:
    """What is final only because a filter cut its readers off is not meant to be kept."""
    resolver, severity = catalog.config_resolver, project.settings.DISCARDED_OUTPUTS
    unused = resolver.entries.keys() - whole.datasets()
    final = sorted(pipeline.outputs() & whole.outputs())
    discarded = [name for name in final if not is_kept(catalog, name)]
    unlisted = [name for name in pipeline.all_outputs() if unused and name not in catalog]
    misspelt = dict(one_slip_apart(unlisted, unused))
    if discarded and severity != "ignore":
        for name in discarded:
            if name in misspelt and not _is_used(misspelt[name], project):
                raise ContextError(
                    f"The output '{name}' has no catalog entry, and would be discarded. Did you "
                    f"mean it by {_placed(misspelt[name], catalog)}? Spell the two alike. If it "
                    f"is meant to be discarded, add the entry '{name}: {{type: MemoryDataset}}'."
                )
        message = f"The run would make {listed(discarded)}, and then discard it: it is kept only "
        message += "in memory. Give it a catalog entry that stores it."
        for name in discarded[:_MOST_HINTS]:
            if entry := misspelt.pop(name, None) or nearest(name, unused):
                message += f" Did you mean '{name}' by {_placed(entry, catalog)}?"
        if severity == "error":
            raise ContextError(message)
        logger.warning("%s", message)
    for name, entry in sorted(misspelt.items())[:_MOST_HINTS]:
        place = _placed(entry, catalog)
        logger.warning("'%s' is kept only in memory. Did you mean it by %s?", name, place)


def _is_used(entry: str, project: Project) -> bool:
    with suppress(Exception):  # A pipeline that the run does not need may fail to import.
        return any(entry in pipeline.wiring.names for pipeline in project.pipelines().values())
    return True


def apply_load_versions(versions: Mapping[str, str], catalog: DataCatalog, whole: Pipeline) -> None:
    """Once the hooks have had their turn to add datasets."""
    for name, version in versions.items():
        check_version(version)
        is_known = name in catalog.keys() or name in whole.wiring.names  # noqa: SIM118
        if not is_known or name not in catalog:
            hint = did_you_mean(name, [*catalog, *whole.wiring.names])
            raise DatasetError(
                f"A version of '{name}' was asked for, but it is not in the catalog.{hint}"
            )
        if not (traits := Traits(catalog[name])).versioned:
            raise DatasetError(
                f"A version of '{name}' was asked for, but it has no versions. Leave it out of "
                "--load-versions, or add 'versioned: true' to its entry."
            )
        traits.load_version(version)


def _placed(entry: str, catalog: DataCatalog) -> str:
    position = catalog.config_resolver.position(entry)
    return f"the unused catalog entry '{entry}'" + (f" ({position})" if position else "")
