"""Parameters that a node annotates with a Pydantic model or a dataclass become that model."""

import inspect
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from keelway.errors import KeelwayError, listed
from keelway.pipeline import Node, Pipeline

_PREFIX = "params:"


class ParameterValidationError(KeelwayError):
    """Parameters do not fit the models that nodes ask for."""


class ModelInstantiationError(ParameterValidationError):
    """One parameter does not fit its model."""


class _Wanted(NamedTuple):
    model: type
    optional: bool


class _ForEachNode(dict[Any, Any]):
    """A parameter that nodes annotate with different models, and that fits them all."""


def with_own_models(node: Node, inputs: dict[str, Any]) -> dict[str, Any]:
    """A node's loaded inputs, with its own model for each parameter that has several."""
    if _ForEachNode not in map(type, inputs.values()):
        return inputs
    shared = {name: dict(value) for name, value in inputs.items() if type(value) is _ForEachNode}
    for key, wanted in _bound(node, _model_arguments(node.func)):
        if (name := f"{_PREFIX}{key}") in shared:
            shared[name] = instantiate_model(key, shared[name], wanted.model)
    return inputs | shared


def typed_parameters(parameters: dict[str, Any], pipelines: Iterable[Pipeline]) -> dict[str, Any]:
    """The parameters, with the models that these pipelines ask for in place of dicts.

    Raises:
        ParameterValidationError: Some do not fit. One error reports them all.
    """
    faults = []
    wanted = _wanted_models(pipelines)
    # Inner keys come first, while the way to them still leads through dicts.
    for key in sorted(wanted, key=lambda key: -key.count(".")):
        path = _path_to(parameters, key)
        value: Any = parameters
        for step in path:
            value = value[step]
        # A missing parameter is the runner's to report, with the node that reads it.
        asked = [it.model for it in wanted[key] if not (value is None and it.optional)]
        if path and asked:
            try:
                parameters = _replaced(parameters, path, _as_models(key, value, asked))
            except ParameterValidationError as error:
                faults.append(str(error))
    if faults:
        raise ParameterValidationError("\n".join(["Parameter validation failed.", *faults]))
    return parameters


def _as_models(key: str, value: Any, asked: list[type]) -> Any:
    # A late import, which a run without typed parameters does not pay for.
    from keelway.validation.models import misspelt_keys

    models = [instantiate_model(key, value, model) for model in dict.fromkeys(asked)]
    if slips := [f"- {failure}" for failure in misspelt_keys(models, value)]:
        heading = f"The parameter '{key}' does not fit {asked[0].__name__}:"
        raise ModelInstantiationError("\n  ".join([heading, *slips]))
    if len(models) == 1:
        return models[0]
    if not isinstance(value, Mapping):
        names = listed(type(model).__name__ for model in models)
        raise ParameterValidationError(f"Nodes take the parameter '{key}' as {names}. Choose one.")
    return _ForEachNode(value)


def instantiate_model(param_key: str, raw_value: Any, model_type: type) -> Any:
    """Build a `model_type` from the value of the parameter `param_key`.

    Raises:
        ModelInstantiationError: The value does not fit the model.
    """
    from keelway.validation.models import Misfit, build

    try:
        return build(model_type, raw_value) if is_model(model_type) else raw_value
    except Misfit as misfit:
        lines = [f"- {failure}" for failure in misfit.failures]
        heading = f"The parameter '{param_key}' does not fit {model_type.__name__}:"
        raise ModelInstantiationError("\n  ".join([heading, *lines])) from misfit.__cause__


class TypeExtractor:
    """Finds the models that the nodes of these pipelines annotate their parameters with."""

    def __init__(self, pipelines: dict[str, Pipeline]) -> None:
        self._pipelines = pipelines

    def extract_types_from_pipelines(self) -> dict[str, type]:
        """The model that nodes ask for, by parameter key."""
        return {key: it[-1].model for key, it in _wanted_models(self._pipelines.values()).items()}


class ParameterValidator:
    """Checks parameters against the models that the nodes of these pipelines ask for."""

    def __init__(self, pipelines: dict[str, Pipeline]) -> None:
        self._pipelines = pipelines

    def validate_raw_params(self, raw_params: dict[str, Any]) -> dict[str, Any]:
        """The parameters with models in place of dicts. Raises `ParameterValidationError`."""
        return typed_parameters(raw_params, self._pipelines.values())


def _wanted_models(pipelines: Iterable[Pipeline]) -> dict[str, list[_Wanted]]:
    found: dict[str, list[_Wanted]] = {}
    by_function: dict[int, dict[str, _Wanted]] = {}
    for pipeline in pipelines:
        for node in pipeline.nodes:
            if not any(name.startswith(_PREFIX) for name in node.input_names):
                continue
            if id(node.func) not in by_function:
                by_function[id(node.func)] = _model_arguments(node.func)
            for key, wanted in _bound(node, by_function[id(node.func)]):
                found.setdefault(key, []).append(wanted)
    return found


def _bound(node: Node, arguments: dict[str, _Wanted]) -> Iterator[tuple[str, _Wanted]]:
    if not arguments:
        return
    inputs = node.declared_inputs
    if not isinstance(inputs, dict):
        inputs = inspect.signature(node.func).bind_partial(*node.argument_names).arguments
    for argument, name in inputs.items():
        if argument in arguments and isinstance(name, str) and name.startswith(_PREFIX):
            yield name.removeprefix(_PREFIX), arguments[argument]


def _model_arguments(func: Any) -> dict[str, _Wanted]:
    func = inspect.unwrap(func)
    while isinstance(func, partial):
        func = inspect.unwrap(func.func)
    if not inspect.isroutine(func):
        kind, method = (func, "__init__") if isinstance(func, type) else (type(func), "__call__")
        func = getattr(kind, method)
    scope = getattr(func, "__globals__", {})
    hints = getattr(func, "__annotations__", {})
    return {name: it for name, hint in hints.items() if (it := _model_in(hint, scope))}


def _model_in(hint: Any, scope: dict[str, Any]) -> _Wanted | None:
    hint = getattr(hint, "__forward_arg__", hint)
    if isinstance(hint, str):
        # One at a time: another argument's type may be imported only for type checkers.
        try:
            return _model_in(eval(hint, scope), scope)
        except Exception:  # An annotation is any expression.
            return None
    if get_origin(hint) is Annotated:
        return _model_in(get_args(hint)[0], scope)
    if get_origin(hint) in (Union, types.UnionType):
        choices = [choice for choice in get_args(hint) if choice is not type(None)]
        wanted = _model_in(choices[0], scope) if len(choices) == 1 else None
        return wanted and _Wanted(wanted.model, optional=True)
    return _Wanted(hint, optional=False) if is_model(hint) else None


def is_model(hint: Any) -> bool:
    return is_pydantic_model(hint) or (
        isinstance(hint, type) and hasattr(hint, "__dataclass_fields__")
    )


def is_pydantic_model(hint: Any) -> bool:
    # Whoever defined a model has imported Pydantic already.
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    return base in getattr(hint, "__mro__", ()) and hasattr(hint, "model_validate")


def _path_to(parameters: Any, key: str) -> list[Any]:
    """The keys that lead to `a.b.c`, of which any may itself hold dots or be a number."""
    for name in parameters if isinstance(parameters, Mapping) and key not in parameters else ():
        if str(name) == key:
            return [name]
        if key.startswith(f"{name}.") and (
            rest := _path_to(parameters[name], key.removeprefix(f"{name}."))
        ):
            return [name, *rest]
    return [key] if isinstance(parameters, Mapping) and key in parameters else []


def _replaced(parameters: Mapping[Any, Any], path: list[Any], value: Any) -> dict[Any, Any]:
    first, *rest = path
    return {**parameters, first: _replaced(parameters[first], rest, value) if rest else value}
