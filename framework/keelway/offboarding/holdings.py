"""What a look for a tenant's things can find."""

from collections.abc import Callable
from typing import NamedTuple


class Holding(NamedTuple):
    """Something to remove. Removing it again, after a part of it has gone, does no harm."""

    # In the plural, such as "tokens".
    what: str
    where: str
    number: int
    remove: Callable[[], object]


class Left(NamedTuple):
    """Something that stays."""

    where: str
    why: str
    # Whether it should have gone, or could not be looked at.
    is_fault: bool = False
