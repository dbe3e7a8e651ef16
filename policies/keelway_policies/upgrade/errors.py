from collections.abc import Iterator
from contextlib import contextmanager

from keelway.errors import KeelwayError


class UpgradeError(KeelwayError):
    """An upgrade was refused or failed, and the working tree is as it was."""

    exit_code = 2


@contextmanager
def refusing() -> Iterator[None]:
    """Exit status 1 means that an upgrade was made, so no failure may end with it."""
    try:
        yield
    except UpgradeError:
        raise
    except KeelwayError as error:
        raise UpgradeError(str(error)) from error
    except OSError as error:
        raise UpgradeError(f"{error.filename} cannot be read: {error.strerror}.") from error
