"""Builds the runner that `--runner` names."""

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from keelway.errors import InvalidTypeError, InvalidValueError, did_you_mean
from keelway.runner import AbstractRunner

_BUILT_IN = ("SequentialRunner", "ThreadRunner", "ParallelRunner", "DaskRunner")


def build_runner(name: str, params: Mapping[str, Any]) -> AbstractRunner:
    if not isinstance(name, str):
        raise InvalidTypeError(
            'A request names its runner, as in runner="ThreadRunner". '
            "Give an instance to Session.execute, beside the request."
        )
    module, _, attribute = name.rpartition(".")
    module = module or "keelway.runner"
    try:
        cls = getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        cls = None
    if not (isinstance(cls, type) and issubclass(cls, AbstractRunner)):
        hint = did_you_mean(name, _BUILT_IN) or f" Use {', '.join(_BUILT_IN)} or a dotted path."
        raise InvalidValueError(f"'{name}' is not a runner.{hint}")
    signature = inspect.signature(cls)
    try:
        signature.bind(**params)
    except TypeError as error:
        takes = ", ".join(signature.parameters)
        raise InvalidValueError(f"--runner-params: {error}. {attribute} takes {takes}.") from None
    runner = cls(**params)
    runner.arguments = dict(params)
    return runner


def name_of(runner: AbstractRunner) -> str:
    cls = type(runner)
    is_built_in = cls.__module__.startswith("keelway.")
    return cls.__name__ if is_built_in else f"{cls.__module__}.{cls.__qualname__}"
