"""Renames a pipeline's datasets and parameters so that it can be used more than once."""

from collections.abc import Callable, Iterable

from keelway.errors import PipelineError, did_you_mean, listed
from keelway.pipeline.names import (
    ALL_PARAMETERS,
    PARAMETER_PREFIX,
    PARTITION_KEY,
    is_parameter,
    without_format,
)
from keelway.pipeline.node import Node
from keelway.pipeline.results import Names
from keelway.pipeline.wiring import Wiring

Renames = str | Iterable[str] | dict[str, str] | None


def remap(
    wiring: Wiring,
    inputs: Renames,
    outputs: Renames,
    parameters: Renames,
    namespace: str | None,
    prefix_datasets: bool,
) -> list[Node]:
    input_names, output_names = _as_mapping(inputs), _as_mapping(outputs)
    parameter_names = {
        _as_parameter(old): _as_parameter(new) for old, new in _as_mapping(parameters).items()
    }
    renames = input_names | output_names | parameter_names
    _check(wiring, renames, input_names, output_names)
    prefix = f"{namespace}." if namespace and prefix_datasets else ""

    def rename(name: str) -> str:
        if name in (ALL_PARAMETERS, PARTITION_KEY):
            return name
        if name in renames:
            return renames[name]
        dataset, at, data_format = name.partition("@")
        if dataset in renames:
            return f"{renames[dataset]}{at}{data_format}"
        if name.startswith(PARAMETER_PREFIX):
            return f"{PARAMETER_PREFIX}{prefix}{name.removeprefix(PARAMETER_PREFIX)}"
        return prefix + name

    return [
        node.replace(
            inputs=_renamed(node.declared_inputs, rename),
            outputs=_renamed(node.declared_outputs, rename),
            confirms=_renamed(node.confirms or None, rename),
            namespace=".".join(filter(None, (namespace, node.namespace))) or None,
            each=[rename(name) for name in node.each],
        )
        for node in wiring.nodes.values()
    ]


def _check(
    wiring: Wiring, renames: Iterable[str], inputs: Iterable[str], outputs: Iterable[str]
) -> None:
    known = wiring.names | wiring.transcoded
    for name in renames:
        if without_format(name) not in known:
            raise PipelineError(
                f"Cannot remap '{name}': no node of the pipeline uses it."
                f"{did_you_mean(name, known)}"
            )
    if wrong := [name for name in inputs if is_parameter(name)]:
        raise PipelineError(f"Move {listed(wrong)} from `inputs` to `parameters`.")
    if wrong := [name for name in inputs if without_format(name) in wiring.producers]:
        raise PipelineError(f"The pipeline produces {listed(wrong)}. Remap it under `outputs`.")
    if wrong := [name for name in outputs if without_format(name) not in wiring.producers]:
        raise PipelineError(f"The pipeline only reads {listed(wrong)}. Remap it under `inputs`.")


def _as_mapping(renames: Renames) -> dict[str, str]:
    if isinstance(renames, dict):
        return renames
    return {name: name for name in ([renames] if isinstance(renames, str) else renames or ())}


def _as_parameter(name: str) -> str:
    return name if is_parameter(name) else PARAMETER_PREFIX + name


def _renamed(names: Names, rename: Callable[[str], str]) -> Names:
    if isinstance(names, dict):
        return {key: rename(name) for key, name in names.items()}
    if isinstance(names, list):
        return [rename(name) for name in names]
    return rename(names) if names else None
