from keelway.errors import KeelwayError


class StarterError(KeelwayError):
    """A starter cannot be found, read or rendered."""


class SourceUnavailableError(StarterError):
    """A starter's source, or one revision of it, cannot be had."""
