"""Why the gate could not check at all, as opposed to what it found."""

from keelway.errors import KeelwayError


class CheckError(KeelwayError):
    """There is no verdict: nothing could be checked."""

    exit_code = 2


class PolicyError(CheckError):
    """A policy cannot be fetched or is not valid."""


class PolicyUnreachableError(PolicyError):
    """The server that holds a policy did not hand it over."""
