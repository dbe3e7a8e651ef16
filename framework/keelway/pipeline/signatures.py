"""Checks that a node's inputs fit its function."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from keelway.errors import InvalidTypeError


def check_positional(func: Callable[..., Any], names: tuple[str, ...]) -> None:
    # The usual case is settled without a Signature, which costs more than the rest of a node.
    if type(func) is FunctionType:
        code = func.__code__
        if code.co_argcount == len(names) and not code.co_kwonlyargcount:
            return
    _bind(func, names, {})


def in_argument_order(func: Callable[..., Any], names: dict[str, str]) -> tuple[str, ...]:
    bound = _bind(func, (), names)
    return (*bound.args, *bound.kwargs.values()) if bound else tuple(names.values())


def _bind(
    func: Callable[..., Any], args: tuple[str, ...], kwargs: dict[str, str]
) -> inspect.BoundArguments | None:
    try:
        signature = inspect.signature(func, follow_wrapped=False)
    except ValueError:  # Many built-in functions do not publish a signature.
        return None
    try:
        return signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InvalidTypeError(
            f"The inputs {kwargs or list(args)} do not fit the function "
            f"{getattr(func, '__name__', func)}({', '.join(signature.parameters)}): {error}."
        ) from None
