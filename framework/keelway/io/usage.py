"""What a dataset is told about the project and the run that use it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from keelway.io.validators.spec import ValidatorSpec


class Usage(NamedTuple):
    """How one catalog entry is used. A dataset keeps the values it needs, and not the record.

    Attributes:
        name: The entry's name in the catalog.
        is_read: Whether a node of the project's pipelines reads the entry.
        is_written: Whether a node of the project's pipelines writes it.
        project_path: The project's folder, or None outside a project.
        other_locations: Gives the paths and URLs of the catalog's other entries, by name. Only a
            dataset that removes files calls it, since it may be slow.
        validators: The entry's validators, whose schemas give the types of its columns.
        in_run: Whether a run is under way. A run keeps to the first version that it finds.
    """

    name: str
    is_read: bool = False
    is_written: bool = False
    project_path: Path | None = None
    other_locations: Callable[[], Mapping[str, Sequence[str]]] = dict
    validators: Sequence["ValidatorSpec"] = ()
    in_run: bool = False
