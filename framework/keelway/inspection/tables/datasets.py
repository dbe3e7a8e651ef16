"""Finds the datasets that a person has named."""

from contextlib import suppress

from keelway.config import MissingConfigException
from keelway.errors import DatasetNotFoundError, InvalidValueError, did_you_mean
from keelway.io import DataCatalog, Version
from keelway.io.traits import Dataset, Traits
from keelway.pipeline import Pipeline
from keelway.session import Session


def named(name: str, catalog: DataCatalog, whose: str = "The catalog") -> Dataset:
    if name not in catalog:
        raise DatasetNotFoundError(f"{whose} has no '{name}'.{did_you_mean(name, catalog)}")
    return catalog[name]


def counterparts(session: Session, name: str, against: str) -> dict[str, Dataset]:
    """The dataset as that version or that environment has it, and then the session's own."""

    # The pipelines say which files were saved by a node, and so need no guess at their layout.
    def pipelines() -> list[Pipeline]:
        return list(session.project.pipelines().values())

    own = named(name, session.load_context().catalog)
    traits = Traits(own)
    if traits.versioned and against in traits.versioned.list_versions(full_path=False):
        other = traits.at(Version(against, None))
    else:
        try:
            catalog = session.catalog_in(against, pipelines)
        except MissingConfigException as error:
            raise InvalidValueError(
                f"'{against}' is no version of '{name}', and no environment. {error}"
            ) from None
        other = named(name, catalog, f"The catalog of {against}")
    return {f"'{name}' of {against}": other, f"'{name}'": own}


def stored_bytes(dataset: Dataset) -> int | None:
    """None where it is not a matter of files."""
    traits = Traits(dataset)
    with suppress(OSError, NotImplementedError):
        if traits.filesystem and (path := traits.load_path):
            return int(traits.filesystem.du(path))
    return None
