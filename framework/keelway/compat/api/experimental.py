"""Kedro's mark for what may still change."""

import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

from keelway.errors import KeelwayWarning

Marked = TypeVar("Marked", bound=Callable[..., Any])


class KedroExperimentalWarning(KeelwayWarning):
    """Something that is marked as experimental was used."""


class KedroPythonVersionWarning(KeelwayWarning):
    """Keelway never gives this. It is here for the warning filters that name it."""


def experimental(obj: Marked) -> Marked:
    """Make a function warn when it is first called, or a class when it is first instantiated."""
    marked: Any = obj
    action = marked.__init__ if isinstance(obj, type) else obj

    @cache
    def warn_once() -> None:
        message = f"{marked.__name__} is experimental, so a later release may change it."
        warnings.warn(message, KedroExperimentalWarning, stacklevel=3)

    @wraps(action)
    def warning_first(*args: Any, **kwargs: Any) -> Any:
        warn_once()
        return action(*args, **kwargs)

    if isinstance(obj, type):
        marked.__init__ = warning_first
    result: Marked = obj if isinstance(obj, type) else warning_first  # type: ignore[assignment]
    result.__kedro_experimental__ = True  # type: ignore[attr-defined]
    return result
