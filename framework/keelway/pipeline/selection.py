"""Picks nodes by dbt-style selectors, and combines registered pipelines by name."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from keelway.errors import InvalidValueError, UnknownPipelineError, did_you_mean, listed, nearest
from keelway.pipeline.names import without_format
from keelway.pipeline.node import Node
from keelway.pipeline.pipeline import Pipeline

__all__ = ["combine", "names_in", "select"]

_METHODS = ("tag", "namespace", "pipeline", "dataset", "changed")
_TERM = re.compile(
    r"(?:(?P<at>@)|(?P<up>\d{0,9})\+)?(?:(?P<method>\w+):)?(?P<value>[^+@][^+]*)"
    r"(?:\+(?P<down>\d{0,9}))?"
)
_OPERATORS = {"+": operator.add, "-": operator.sub, "&": operator.and_}
_MOST_OPERATORS = 200
Changed = Callable[[str], set[Node]]


def select(
    pipeline: Pipeline,
    registered: Mapping[str, Pipeline],
    include: Sequence[str],
    exclude: Sequence[str],
    changed: Changed | None = None,
) -> Pipeline:
    """The nodes that `include` matches (all, if it is empty), less those that `exclude` does.

    `changed` gives the nodes that differ from a git revision. Only with it may none be left.
    """
    if not include and not exclude:
        return pipeline
    selector = _Selector(pipeline, registered, changed)
    chosen = selector.union(include) if include else set(pipeline.wiring.nodes.values())
    chosen -= selector.union(exclude)
    if not chosen and not changed:
        raise InvalidValueError(f"No node is left after excluding {listed(exclude)}. Exclude less.")
    return Pipeline([node for node in pipeline.wiring.nodes.values() if node in chosen])


class _Selector:
    def __init__(
        self, pipeline: Pipeline, registered: Mapping[str, Pipeline], changed: Changed | None
    ) -> None:
        self._changed = changed
        self.wiring = pipeline.wiring
        self._nodes = pipeline.wiring.nodes.values()
        self._registered = registered

    def union(self, expressions: Sequence[str]) -> set[Node]:
        chosen: set[Node] = set()
        for expression in expressions:
            # An unset shell variable must not select every node.
            if not expression.strip():
                raise InvalidValueError(
                    "A selector is empty. Name a node, or leave the option out."
                )
            for word in expression.split():
                chosen |= self._intersection(word)
        return chosen

    def _intersection(self, word: str) -> set[Node]:
        terms = word.split(",")
        common = set.intersection(*map(self._term, terms)) if all(terms) else set()
        if not common and not (all(terms) and "changed:" in word):
            raise InvalidValueError(
                f"No node matches '{word}'. A comma, with no space beside it, keeps the nodes "
                "that match both sides. For the nodes of either side, use a space alone."
            )
        return common

    def _term(self, text: str) -> set[Node]:
        term = _TERM.fullmatch(text)
        if term is None or (term["at"] and term["down"] is not None) or text.endswith(":"):
            raise InvalidValueError(
                f"Cannot read the selector '{text}'. Write a name such as train or tag:daily, with "
                "'+' or '2+' before it for what it needs, or '+' or '+2' after it for what follows."
            )
        matched = self._matching(term["method"], term["value"])
        if term["at"]:
            return _within(_within(matched, self.wiring.children, ""), self.wiring.parents, "")
        above = _within(matched, self.wiring.parents, term["up"])
        return above | _within(matched, self.wiring.children, term["down"])

    def _matching(self, method: str | None, value: str) -> set[Node]:
        if method is not None and method not in _METHODS:
            hint = did_you_mean(method, _METHODS) or f" Use one of {listed(_METHODS)}."
            raise InvalidValueError(f"'{method}:' is not a kind of selector.{hint}")
        if method == "changed":
            if self._changed is None:
                raise InvalidValueError("'changed:' needs a project. Use it in a run or a graph.")
            return self._changed(value)
        if method == "pipeline":
            names = _glob(value, self._registered)
            matched = {node for name in names for node in self._registered[name].nodes}
            matched.intersection_update(self._nodes)
            if names and not matched:
                raise InvalidValueError(
                    f"No node of 'pipeline:{value}' is in the pipeline being selected from. "
                    "Add it with --pipelines."
                )
        else:
            index = self._indexes[method]
            matched = {node for name in _glob(value, index) for node in index[name]}
        if not matched:
            raise self._no_match(method, value)
        return matched

    @cached_property
    def _indexes(self) -> dict[str | None, dict[str, list[Node]]]:
        # A full name hides the same word as another node's short name.
        names = self._index(_short_names) | self._index(lambda node: [node.name])
        # A dataset stands for the node that writes it or, where none does, for its readers.
        datasets = self._index(lambda node: node.input_names + node.reads)
        for name in (*self.wiring.names, *self.wiring.transcoded):
            if writer := self.wiring.producers.get(without_format(name)):
                datasets[name] = [writer]
        return {
            None: names,
            "tag": self._index(lambda node: node.tags),
            "namespace": self._index(lambda node: node.namespace_prefixes),
            "dataset": datasets,
        }

    def _index(self, keys: Callable[[Node], Iterable[str]]) -> dict[str, list[Node]]:
        index: dict[str, list[Node]] = {}
        for node in self._nodes:
            for key in keys(node):
                index.setdefault(key, []).append(node)
        return index

    def _no_match(self, method: str | None, value: str) -> InvalidValueError:
        known: dict[str | None, Collection[str]] = {**self._indexes, "pipeline": self._registered}
        options = [(kind, value) for kind, names in known.items() if value in names]
        for kind in (method, *known):
            if not options and (close := nearest(value, known[kind])):
                options = [(kind, close)]
        if options:
            hint = f"Did you mean {' or '.join(_spelled(*option) for option in options)}?"
        elif known[method]:
            hint = f"The {method or 'node'} names are {listed(known[method])}."
        else:
            hint = f"The pipeline has no {method or 'node'}s."
        return InvalidValueError(f"No node matches {_spelled(method, value)}. {hint}")


def _spelled(method: str | None, value: str) -> str:
    return f"'{method}:{value}'" if method else f"'{value}'"


def _short_names(node: Node) -> list[str]:
    """What a person calls a node: its name or else its function's, with or without namespace."""
    own = node.given_name or node.function_name
    return [own, f"{node.namespace}.{own}"] if node.namespace else [own]


def _glob(pattern: str, names: Collection[str]) -> list[str]:
    return [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]


def _within(
    start: set[Node], neighbours: Callable[[Node], list[Node]], steps: str | None
) -> set[Node]:
    """`start` and what lies up to `steps` away: nothing more for None, everything for ''."""
    reached, frontier = set(start), start
    remaining = 0 if steps is None else int(steps or -1)
    while frontier and remaining:
        frontier = {other for node in frontier for other in neighbours(node)} - reached
        reached |= frontier
        remaining -= 1
    return reached


def names_in(expression: str) -> set[str]:
    """Every name that the expression might refer to, since names may hold operator signs too."""
    parts = _parts(expression)
    spans = ((a, b) for a in range(0, len(parts), 2) for b in range(a, len(parts), 2))
    return {expression, *(_name(parts, first, last) for first, last in spans)} - {""}


def combine(expression: str, registered: Mapping[str, Pipeline]) -> Pipeline:
    """Evaluate `a+b`, `a-b` and `a&b` from left to right. The longest registered name wins."""
    if expression in registered:
        return registered[expression]
    parts = _parts(expression)
    # For each part from which the rest can be read: the last part of the name that starts there.
    ends: dict[int, int] = {len(parts) + 1: -1}
    for first in range(len(parts) - 1, -1, -2):
        for last in range(first, len(parts), 2):
            if last + 2 in ends and _name(parts, first, last) in registered:
                ends[first] = last
    if 0 not in ends:
        raise _unknown_name(expression, parts, registered)
    result = registered[_name(parts, 0, ends[0])]
    first = ends[0] + 2
    while first < len(parts):
        other = registered[_name(parts, first, ends[first])]
        result = _OPERATORS[parts[first - 1]](result, other)
        first = ends[first] + 2
    if not result.wiring.nodes:
        raise InvalidValueError(f"'{expression}' leaves no nodes. It is read from left to right.")
    return result


def _parts(expression: str) -> list[str]:
    """Texts at the even places, and the operators between them at the odd ones."""
    parts = re.split(r"([+&-])", expression)
    if len(parts) // 2 > _MOST_OPERATORS:
        raise InvalidValueError(
            f"A pipeline expression may hold {_MOST_OPERATORS} operators at most. "
            "Register the combination under a name instead."
        )
    return parts


def _name(parts: list[str], first: int, last: int) -> str:
    return "".join(parts[first : last + 1]).strip()


def _unknown_name(
    expression: str, parts: list[str], known: Collection[str]
) -> UnknownPipelineError:
    places = range(0, len(parts), 2)
    starts = {0}
    for first in places:
        if first in starts:
            starts |= {b + 2 for b in places if b >= first and _name(parts, first, b) in known}
    stuck = max(starts)
    # A hyphen is as likely to be inside the misspelt name as to end it.
    readings = [_name(parts, stuck, stuck), re.split("[+&]", "".join(parts[stuck:]))[0].strip()]
    name = max(readings, key=lambda text: (nearest(text, known) is not None, len(text)))
    if not name:
        return UnknownPipelineError(f"A pipeline name is missing in '{expression}'.")
    hint = did_you_mean(name, known) or f" The registered ones are {listed(known)}."
    return UnknownPipelineError(f"No pipeline is registered as '{name}'.{hint}")
