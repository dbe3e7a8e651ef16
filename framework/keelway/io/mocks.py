"""Takes a test's mock of a class of kedro-datasets to the dataset that stands in for that class.

Passing over the mock would read, or overwrite, the real data that the test means to spare.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from inspect import isfunction
from typing import Any

from keelway.io.dataset_types import stands_in_for

#: The classes of kedro-datasets that have been imported, by name.
THEIRS: dict[str, list[type]] = {}
_as_written: dict[type, dict[str, Any]] = {}
_in_mock: ContextVar[object] = ContextVar("in_mock", default=None)


def watch(other: type) -> None:
    """Note a class of kedro-datasets and its methods, before a test can replace any."""
    THEIRS.setdefault(other.__name__, []).append(other)
    for name in vars(other).keys() & {"confirm", "_exists"}:
        setattr(other, name, _handing_back(name, vars(other)[name]))
    _as_written[other] = dict(vars(other))


def _handing_back(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """A spy calls their method with our dataset. `load` and `save` have wrappers that see it."""

    @wraps(method)
    def theirs_or_ours(dataset: object, *arguments: Any, **options: Any) -> Any:
        call = getattr(dataset, name) if _in_mock.get() is dataset else partial(method, dataset)
        return call(*arguments, **options)

    return theirs_or_ours


def replacement(dataset: object, owner: type, name: str) -> Callable[..., Any] | None:
    """What to call in place of `owner`'s method of this name, if anything."""
    if _in_mock.get() is dataset:
        # A spy passes the call on to their method, which does not fit our dataset.
        return None if owner in type(dataset).__mro__ else getattr(dataset, name)
    for other in THEIRS.get(type(dataset).__name__, ()):
        method = vars(other).get(name)
        is_written = method is None or method is _as_written[other].get(name)
        is_replaced = not is_written and getattr(method, "reports_errors", None) is not True
        if is_replaced and stands_in_for(type(dataset), other):
            return partial(_call, method, dataset)
    return None


def _call(method: Any, dataset: object, *arguments: Any) -> Any:
    token = _in_mock.set(dataset)
    try:
        return method(dataset, *arguments) if isfunction(method) else method(*arguments)
    finally:
        _in_mock.reset(token)
