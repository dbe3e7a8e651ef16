"""What the model knows of a node's function, which it never has."""

from collections.abc import Iterable
from typing import Any, NoReturn

from keelway.errors import Position
from keelway.pipeline import Node


class NodeFunction:
    """Stands for the function in a real `Node`, and so survives namespacing and remapping."""

    def __init__(
        self,
        name: str,
        position: Position,
        input_types: list[str | None],
        definitions: Iterable[Position | str] = (),
    ) -> None:
        self.__name__ = name
        self.__module__ = position.path
        self.position = position
        #: For each input, the Pydantic model or dataclass that its argument is annotated with.
        self.input_types = input_types
        #: Where the project defines it and what it wraps. A library's function has a dotted name.
        self.definitions = tuple(definitions)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A node that the gate has read cannot be run.")


def function_of(node: Node) -> NodeFunction:
    assert isinstance(node.func, NodeFunction)
    return node.func


def position_of(node: Node) -> Position:
    return function_of(node).position


def label_of(node: Node) -> str:
    """The name that its author knows it by."""
    return node.given_name or function_of(node).__name__
