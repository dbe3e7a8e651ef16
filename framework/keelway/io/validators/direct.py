"""Saves the bad rows of a load or save that no run makes, such as one in a notebook."""

from collections.abc import Iterator
from typing import Any

from keelway.io.traits import Traits
from keelway.io.validators.calls import Part
from keelway.io.validators.catalog import Catalog
from keelway.io.validators.findings import Inspection


def check_and_set_aside(
    inspection: Inspection, data: Any, catalog: Catalog, appended: set[Part]
) -> Any:
    """`appended` has the parts whose bad rows an earlier load has appended."""
    name = str(inspection.spec.quarantine)
    traits = Traits(catalog[name])
    traits.allow_saving_again()
    saved = appended if traits.appends else set()
    adds = traits.appends or (traits.has_partitions and not traits.replaces)

    def save() -> None:
        every = inspection.found
        new = {part: it for part, it in every.items() if part not in saved}
        if new or not every:
            # The chunks of one partition are one file.
            is_whole = not adds or (not traits.appends and any(part.chunk for part in new))
            inspection.found = every if is_whole else new
            bad_rows, inspection.found = inspection.bad_rows(catalog[name]), every
            catalog.save(name, bad_rows)
            saved.update(new)

    is_lazy = isinstance(data, Iterator) or (
        isinstance(data, dict) and any(map(callable, data.values()))
    )
    try:
        return inspection.check(data)
    finally:
        inspection.on_found = save
        if inspection.found or not is_lazy:
            save()
