"""A node: one function, with names for what goes in and what comes out."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial, total_ordering
from hashlib import sha256
from types import MappingProxyType
from typing import Any

from keelway.errors import InvalidValueError, KeelwayWarning, did_you_mean, listed
from keelway.pipeline.names import PARTITION_KEY, is_parameter, without_format
from keelway.pipeline.results import Names, name_results
from keelway.pipeline.signatures import check_positional, in_argument_order

_is_label = re.compile(r"[\w.-]+").fullmatch
_NO_TAGS: frozenset[str] = frozenset()


@total_ordering
class Node:
    """A function with named inputs and outputs. `node` is another name for this class.

    Args:
        func: What the node calls.
        inputs: A dataset's name, a list of names by position, a dict of names by argument, or
            None. `params:alpha` names a parameter.
        outputs: A name, a list of names for a returned sequence, a dict of names by key of a
            returned dict, or None.
        name: What selectors, logs and history call it: letters, digits, `-`, `_` and `.`.
        tags: Labels to select it by.
        confirms: Incremental datasets to confirm once the node has succeeded.
        namespace: A prefix for its name. Prefer the `namespace` of a `Pipeline`.
        preview_fn: Returns a preview of the node, for tools that draw a pipeline.
        each: One or more inputs that are partitioned datasets or mappings. The function is then
            called once for each key, with that key's data, and the input `partition:key` gives
            the key.

    Raises:
        InvalidValueError: It has neither an input nor an output, writes what it reads, or has a
            name or tag with other characters.
        InvalidTypeError: The function cannot take these inputs.

    Example:
        Node(train, ["features", "params:alpha"], "model", name="train")
        Node(clean, ["raw", "partition:key"], "clean", each="raw")
    """

    #: The inputs that it takes one key at a time.
    each: tuple[str, ...] = ()
    #: Internal: outputs that it is not given but must wait for, since a query of its reads them.
    follows: tuple[str, ...] = ()
    #: Internal: by dataset, the quarantine that is among its outputs, though `func` returns none.
    quarantines: Mapping[str, str] = MappingProxyType({})

    def __init__(
        self,
        func: Callable[..., Any],
        inputs: Names,
        outputs: Names,
        *,
        name: str | None = None,
        tags: str | Iterable[str] | None = None,
        confirms: str | list[str] | None = None,
        namespace: str | None = None,
        preview_fn: Callable[[], Any] | None = None,
        each: str | list[str] | None = None,
    ) -> None:
        if not callable(func):
            raise InvalidValueError(f"A node needs a function first, not {type(func).__name__}.")
        if not inputs and not outputs:
            raise InvalidValueError(f"The node for {func!r} needs an input or an output.")
        if name and not _is_label(name):
            raise _bad_label("name", name)
        if preview_fn is not None and not callable(preview_fn):
            raise InvalidValueError(f"preview_fn must be a function, not {preview_fn!r}.")
        self._func = func
        self._name = name
        self._tags = as_tags(tags) if tags else _NO_TAGS
        self._preview_fn = preview_fn
        if each:
            self.each = _flatten("each", each)
        self._wire(inputs, outputs, confirms, namespace)
        if "." in "".join(self.output_names):
            self._warn_of_invented_dots()

    def _wire(
        self, inputs: Names, outputs: Names, confirms: str | list[str] | None, namespace: str | None
    ) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._confirms, self._namespace = confirms, namespace
        reads, writes = _flatten("inputs", inputs), _flatten("outputs", outputs)
        if isinstance(inputs, dict):
            reads = in_argument_order(self._func, inputs)
        else:
            check_positional(self._func, reads)
        self.argument_names = reads
        if PARTITION_KEY in reads:
            reads = tuple(name for name in reads if name != PARTITION_KEY)
        self.input_names, self.output_names = reads, writes
        if "@" in "".join(reads + writes):
            reads, writes = tuple(map(without_format, reads)), tuple(map(without_format, writes))
        self.reads, self.writes = reads, writes

        # Eight hex digits collide among 100,000 nodes, so a pipeline goes by `identity` instead.
        label = identity = self._name
        if not label or not identity:
            prefix, function = _origin(self._func)
            identity = f"{prefix}{function}|{self.inputs}|{self.outputs}"
            label = f"{function}__{sha256(identity.encode()).hexdigest()[:8]}"
        self._full_name = f"{namespace}.{label}" if namespace else label
        self.identity = f"{namespace}.{identity}" if namespace else identity

        if len(writes) > 1 and len(set(self.output_names)) < len(writes):
            raise InvalidValueError(f"Node {self} names an output twice. Give each its own name.")
        if not set(writes).isdisjoint(reads):
            raise InvalidValueError(
                f"Node {self} reads and writes {listed(set(writes) & set(reads))}. "
                "Give the output its own name."
            )
        if self.each or self.argument_names is not self.input_names:
            self._check_each()

    def _check_each(self) -> None:
        if not self.each:
            raise InvalidValueError(
                f"Node {self} takes '{PARTITION_KEY}', but is not called for each key. Name its "
                "partitioned input with each=."
            )
        for name in (name for name in self.each if name not in self.input_names):
            raise InvalidValueError(
                f"Node {self} has each='{name}', which is none of its inputs."
                f"{did_you_mean(name, self.input_names) or ' Name one of them.'}"
            )
        if self._confirms:
            raise InvalidValueError(
                f"Node {self} has both each= and confirms=. Remove confirms=, and let "
                "--stale-only find the new keys."
            )

    def _warn_of_invented_dots(self) -> None:
        """Outputs only, since an input with a dot may well be another namespace's output."""
        prefix = f"{self._namespace.partition('.')[0]}." if self._namespace else None
        for name in self.output_names:
            if "." in name and not is_parameter(name) and not (prefix and name.startswith(prefix)):
                warnings.warn(
                    "A dot in a dataset name stands for a namespace. Where none is meant, use '_'.",
                    KeelwayWarning,
                    stacklevel=3,
                )
                return

    def replace(self, **changes: Any) -> "Node":
        """Internal: a copy of this node in which these arguments of the constructor are changed."""
        copy: Node = object.__new__(type(self))
        vars(copy).update(vars(self))
        if "tags" in changes:
            copy._tags = as_tags(changes.pop("tags"))
        if changes:
            copy._func = changes.pop("func", self._func)
            copy._name = changes.pop("name", self._name)
            if "each" in changes:
                copy.each = _flatten("each", changes.pop("each"))
            wiring = ("inputs", "outputs", "confirms", "namespace")
            copy._wire(**{key: getattr(self, f"_{key}") for key in wiring} | changes)
        return copy

    _copy = replace  # Kedro's name for it, which plugins call.

    def setting_aside(self, name: str, quarantine: str) -> "Node":
        """Internal: a copy that also saves the bad rows of one of its datasets."""
        node = self.following(self.follows)
        node.quarantines = {**self.quarantines, name: quarantine}
        node.output_names += (quarantine,)
        node.writes += (without_format(quarantine),)
        return node

    def following(self, datasets: tuple[str, ...]) -> "Node":
        """Internal: a copy of this node with these as its `follows`."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), follows=datasets)
        return copy

    @property
    def func(self) -> Callable[..., Any]:
        """The function that the node calls. A hook may assign another."""
        return self._func

    @func.setter
    def func(self, func: Callable[..., Any]) -> None:
        self._func = func

    @property
    def function_name(self) -> str:
        """Internal: the function's own name, or that of its type if it has none."""
        unnamed = "<partial>" if isinstance(self._func, partial) else type(self._func).__name__
        return getattr(self._func, "__name__", unnamed)

    _func_name = function_name  # Kedro's name for it, which plugins read.

    @property
    def given_name(self) -> str | None:
        """Internal: the `name` that the node was built with, without its namespace."""
        return self._name

    @property
    def declared_inputs(self) -> Names:
        """Internal: `inputs` in the form that they were given in: a name, a list, a dict or
        None.
        """
        return self._inputs

    @property
    def declared_outputs(self) -> Names:
        """Internal: `outputs` in the form that they were given in."""
        return self._outputs

    @property
    def name(self) -> str:
        """The given name, or the function's with a hash of the wiring; the namespace leads."""
        return self._full_name

    @property
    def short_name(self) -> str:
        """The given name without its namespace, or the function's name as a title."""
        return self._name or self.function_name.replace("_", " ").title()

    @property
    def namespace(self) -> str | None:
        """The namespace, with dots between its levels, or None."""
        return self._namespace

    @property
    def namespace_prefixes(self) -> list[str]:
        """`["a", "a.b"]` for the namespace `a.b`."""
        parts = self._namespace.split(".") if self._namespace else []
        return [".".join(parts[: end + 1]) for end in range(len(parts))]

    @property
    def inputs(self) -> list[str]:
        """The names of what it reads, in the order of the function's arguments."""
        return list(self.input_names)

    @property
    def outputs(self) -> list[str]:
        """The names of what it writes."""
        return list(self.output_names)

    @property
    def confirms(self) -> list[str]:
        """The names of the datasets that are confirmed once it has succeeded."""
        return list(_flatten("confirms", self._confirms)) if self._confirms else []

    @property
    def tags(self) -> set[str]:
        """Its tags, with those of the pipelines that it was put in."""
        return set(self._tags)

    def tag(self, tags: str | Iterable[str]) -> "Node":
        """A copy of this node with more tags."""
        return self.replace(tags=self._tags | as_tags(tags))

    def preview(self) -> Any:
        """What `preview_fn` returns, or None if the node has none.

        Raises:
            InvalidValueError: The result is not a preview.
        """
        if self._preview_fn is None:
            return None
        preview = self._preview_fn()
        if not hasattr(preview, "to_dict") or not hasattr(preview, "kind"):
            raise InvalidValueError(
                f"The preview_fn of node {self.name} returned a {type(preview).__name__}. "
                "Return a TextPreview, MermaidPreview, ImagePreview or CustomPreview."
            )
        return preview

    def run(self, inputs: dict[str, Any] | None = None) -> dict[str, Any]:
        """Call the function on data keyed by input name, and key its result by output name.

        Raises:
            InvalidValueError: The keys are not the node's inputs, or the result does not fit its
                outputs.

        Example:
            Node(len, "rows", "count").run({"rows": [1, 2]})  # {"count": 2}
        """
        given = {} if inputs is None else inputs
        names = self.argument_names
        if self.each and isinstance(given, dict) and PARTITION_KEY not in names:
            given = {name: it for name, it in given.items() if name != PARTITION_KEY}
        if not isinstance(given, dict) or given.keys() != set(names):
            found = list(given) if isinstance(given, dict) else type(given).__name__
            raise InvalidValueError(f"Node {self} takes a dict of {list(names)}, not {found}.")
        if isinstance(self._inputs, dict):
            result = self._func(**{key: given[name] for key, name in self._inputs.items()})
        else:
            result = self._func(*[given[name] for name in names])
        return name_results(self, self._outputs, result)

    def __call__(self, **inputs: Any) -> dict[str, Any]:
        return self.run(inputs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        mine = self._full_name, self._inputs, self._outputs
        theirs = other.name, other.declared_inputs, other.declared_outputs
        return mine == theirs and self.each == other.each

    def __lt__(self, other: "Node") -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        return (self._full_name, self.identity) < (other._full_name, other.identity)

    def __hash__(self) -> int:
        return hash(self._full_name)

    def __str__(self) -> str:
        inputs = f"[{';'.join(self.input_names)}]" if self._inputs else "None"
        outputs = f"[{';'.join(self.output_names)}]" if self._outputs else "None"
        return (
            f"{f'{self._name}: ' if self._name else ''}{self.function_name}({inputs}) -> {outputs}"
        )

    def __repr__(self) -> str:
        wiring = f"{self._inputs!r}, {self._outputs!r}, {self._name!r}"
        each = f", each={list(self.each)}" if self.each else ""
        return f"Node({self.function_name}, {wiring}{each})"


node = Node
"""Another name for `Node`."""


def as_tags(tags: str | Iterable[str] | None) -> frozenset[str]:
    labels = frozenset([tags] if isinstance(tags, str) else tags or ())
    for label in labels:
        if not isinstance(label, str) or not _is_label(label):
            raise _bad_label("tag", label)
    return labels


def _bad_label(kind: str, label: object) -> InvalidValueError:
    return InvalidValueError(
        f"{label!r} cannot be a node's {kind}. Use letters, digits, '-', '_' and '.'."
    )


def _flatten(role: str, names: Names) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    if not names:
        return ()
    if isinstance(names, list | dict):
        flat = tuple(names.values() if isinstance(names, dict) else names)
        if all(isinstance(name, str) for name in flat):
            return flat
    raise InvalidValueError(
        f"A node's {role} are dataset names: a string, a list or dict of strings, or None. "
        f"Got {names!r:.80}."
    )


def _origin(func: Callable[..., Any]) -> tuple[str, str]:
    if isinstance(func, partial):
        return "", f"partial({_origin(func.func)[1]})"
    return f"{getattr(func, '__module__', None)}.", getattr(func, "__name__", type(func).__name__)
