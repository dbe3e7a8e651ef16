"""Notices the mistakes that would let a run succeed without doing what was meant."""

import logging
import re
from collections.abc import Collection, Iterator

from keelway.errors import ContextError, listed, nearest
from keelway.io import DataCatalog
from keelway.pipeline import Pipeline
from keelway.runner.preflight import is_stored

logger = logging.getLogger(__name__)
_MOST_HINTS = 5
_SHORTEST_COMPARED = 4


def check_outputs(pipeline: Pipeline, whole: Pipeline, catalog: DataCatalog, severity: str) -> None:
    """What is final only because a filter cut its readers off is not meant to be kept."""
    resolver = catalog.config_resolver
    unused = resolver._entries.keys() - whole.datasets()
    final = sorted(pipeline.outputs() & whole.outputs())
    discarded = [name for name in final if not is_stored(catalog, name)]
    unlisted = [name for name in pipeline.all_outputs() if unused and name not in catalog]
    misspelt = dict(_one_slip_apart(unlisted, unused))
    if discarded and severity != "ignore":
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


def _one_slip_apart(names: Collection[str], entries: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs that differ by one letter, or by two swapped. Linear, unlike comparing all pairs."""
    index = {variant: name for name in names for variant in _with_one_left_out(name)}
    for entry in sorted(entries) if index else ():
        for name in {index[variant] for variant in _with_one_left_out(entry) if variant in index}:
            if re.sub(r"\d", "", name) != re.sub(r"\d", "", entry):
                yield name, entry


def _with_one_left_out(name: str) -> list[str]:
    name = name.casefold()
    places = range(len(name) + 1) if len(name) >= _SHORTEST_COMPARED else ()
    return [name[:place] + name[place + 1 :] for place in places]


def _placed(entry: str, catalog: DataCatalog) -> str:
    position = catalog.config_resolver.position(entry)
    return f"the unused catalog entry '{entry}'" + (f" ({position})" if position else "")
