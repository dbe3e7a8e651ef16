"""What can go wrong for a whole fleet, and for one of its repositories."""

from pathlib import Path
from typing import NamedTuple

from keelway.errors import KeelwayError
from keelway.masking import mask


class FleetError(KeelwayError):
    """The command cannot start, or cannot go on for any repository."""

    exit_code = 2


class RepositoryError(KeelwayError):
    """One repository cannot be worked on. The others go on."""


class ForgeRefusalError(RepositoryError):
    """The forge answered a call with an error status."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NothingToDoError(RepositoryError):
    """The repository is empty, archived or without a project, so no upgrade can ever merge."""


class Problem(NamedTuple):
    """Why a repository was left out. One that waiting cannot mend holds no wave back."""

    text: str
    can_pass: bool = True


def problem_from(error: Exception, checkout: Path | None = None) -> Problem:
    text = str(error) if isinstance(error, KeelwayError | OSError) else f"unexpected {error!r}"
    if checkout:
        text = text.replace(f"{checkout}/", "").replace(str(checkout), "the repository")
    return Problem(" ".join(mask(text).split()), not isinstance(error, NothingToDoError))
