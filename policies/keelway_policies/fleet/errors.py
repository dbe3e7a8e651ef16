"""What can go wrong for a whole fleet, and for one of its repositories."""

from keelway.errors import KeelwayError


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
