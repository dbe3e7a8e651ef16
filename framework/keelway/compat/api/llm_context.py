"""A node that gathers a language model, its prompts and its tools. It never calls the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from keelway.errors import InvalidValueError
from keelway.pipeline import Node
from keelway.pipeline.names import PARAMETER_PREFIX


@dataclass
class LLMContext:
    context_id: str
    llm: Any
    prompts: dict[str, Any] = field(default_factory=dict)
    tools: dict[str, Any] = field(default_factory=dict)


class Tool(NamedTuple):
    func: Callable[..., Any]
    inputs: list[str]


def tool(func: Callable[..., Any], *inputs: str) -> Tool:
    """`func` builds the tool. It gets each input by name, without any `params:` before it."""
    return Tool(func, list(inputs))


class _ContextBuilder:
    """A class and not a closure, so that the node can be sent to a worker process."""

    def __init__(self, context_id: str, prompts: Sequence[str], tools: Sequence[Tool]) -> None:
        # An unnamed node is named after these two, and `--nodes` must keep finding it.
        self.__name__, self.__module__ = "construct_context", "kedro.pipeline.llm_context"
        self._context_id, self._prompts, self._tools = context_id, prompts, tools

    def __call__(self, /, llm: Any, **data: Any) -> LLMContext:
        built = [
            build(**{name.removeprefix(PARAMETER_PREFIX): data[name] for name in inputs})
            for build, inputs in self._tools
        ]
        prompts = {name: data[name] for name in self._prompts}
        return LLMContext(self._context_id, llm, prompts, {_name_of(item): item for item in built})


def _name_of(built: Any) -> str:
    return str(getattr(built, "name", None) or getattr(built, "__name__", type(built).__name__))


class LLMContextNode(Node):
    """`llm`, `prompts` and the tools' inputs are dataset names. The output is an `LLMContext`."""

    def __init__(
        self,
        *,
        outputs: str,
        llm: str,
        prompts: list[str],
        tools: list[Tool] | None = None,
        name: str | None = None,
        tags: str | Iterable[str] | None = None,
        confirms: str | list[str] | None = None,
        namespace: str | None = None,
        preview_fn: Callable[[], Any] | None = None,
    ) -> None:
        others = [*prompts, *(dataset for item in tools or () for dataset in item.inputs)]
        if "llm" in others:
            raise InvalidValueError("A prompt or a tool's input cannot be named 'llm'. Rename it.")
        super().__init__(
            _ContextBuilder(name or f"llm_context_node__{outputs}", prompts, tools or ()),
            {"llm": llm} | {dataset: dataset for dataset in others},
            outputs,
            name=name,
            tags=tags,
            confirms=confirms,
            namespace=namespace,
            preview_fn=preview_fn,
        )


llm_context_node = LLMContextNode
