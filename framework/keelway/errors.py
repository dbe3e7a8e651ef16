"""Keelway's errors and warnings. Each message gives the place, the cause and the way out."""

from collections.abc import Iterable
from typing import NamedTuple

from keelway.masking import mask

__all__ = [
    "CircularDependencyError", "ConfirmNotUniqueError", "DatasetError", "InvalidTypeError",
    "InvalidValueError", "KeelwayDeprecationWarning", "KeelwayError", "KeelwayWarning",
    "MissingExtraError", "OutputNotUniqueError", "PipelineError", "Position", "ProjectError",
    "RunError", "SessionError",
]  # fmt: skip


class Position(NamedTuple):
    """A line of a file that a user wrote, counted from 1."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class KeelwayError(Exception):
    """The base of every error that the command line prints without a traceback."""

    exit_code = 1
    #: Internal: whether its cause arose in the user's code, whose traceback is then printed too.
    shows_cause = False

    def __str__(self) -> str:
        return mask(super().__str__())


class InvalidValueError(KeelwayError, ValueError):
    """An argument or a setting has a value that cannot work."""


class InvalidTypeError(KeelwayError, TypeError):
    """An argument or a setting is of the wrong kind."""


class UnknownPipelineError(InvalidValueError, ImportError):
    """No pipeline has this name. Kedro raises either base, depending on the project's registry."""


class MissingExtraError(KeelwayError, ImportError):
    """A feature needs libraries that the plain install leaves out."""


class PipelineError(KeelwayError):
    """Datasets or parameters cannot be remapped as asked."""


class CircularDependencyError(KeelwayError):
    """Nodes depend on each other in a circle."""


class OutputNotUniqueError(KeelwayError):
    """Several nodes produce one dataset."""


class ConfirmNotUniqueError(KeelwayError):
    """Several nodes confirm one dataset."""


class DatasetError(KeelwayError):
    """A dataset cannot be built, loaded or saved."""


class DatasetNotFoundError(DatasetError):
    """The catalog has no dataset of this name."""


class DatasetAlreadyExistsError(DatasetError):
    """The catalog has a dataset of this name already."""


class MissingCredentialsError(DatasetError, KeyError):
    """An entry names a block of credentials that does not exist."""

    def __str__(self) -> str:
        return mask(Exception.__str__(self))  # A KeyError would put its text in quotes.


class VersionNotFoundError(DatasetError):
    """A versioned dataset has no saved version."""


class VersionAlreadyExistsError(DatasetError):
    """Datasets of one catalog were given different save versions."""


class ProjectError(KeelwayError, RuntimeError):
    """A project cannot be found or opened."""


class ContextError(KeelwayError):
    """A project's config, catalog or pipelines cannot be put together."""


class SessionError(KeelwayError):
    """A session was used in a way that it does not allow."""


class RunError(KeelwayError):
    """A run failed for a reason other than a node's own exception."""


class KeelwayWarning(UserWarning):
    """Something works, but probably not as its author meant."""


class KeelwayDeprecationWarning(DeprecationWarning):
    """Something works today and will be removed."""


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a misspelling of."""
    # Only a mistake needs it, and every command loads this module.
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in candidates if candidate != name}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.75)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append to a message, with its leading space, or nothing."""
    match = nearest(name, candidates)
    return f" Did you mean '{match}'?" if match else ""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: quoted, sorted, and cut short where there are many."""
    ordered = sorted(map(str, names))
    shown = ", ".join(f"'{name}'" for name in ordered[:most])
    return shown if len(ordered) <= most else f"{shown} and {len(ordered) - most} more"
