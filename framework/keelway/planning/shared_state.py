"""Nodes that affect each other past the catalog, through state that lasts in the process.

That is a module's variable, a seeded generator, the environment or a library's settings. What one
such node leaves there is lost if it is skipped, so they run together.
"""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from keelway.pipeline import Node
from keelway.planning.reach import Reach, chain_of, resolve, with_locals
from keelway.planning.sources import Source
from keelway.planning.statements import Function, last_name
from keelway.planning.values import Root

_RANDOM = "the seeded random numbers"
_ENVIRONMENT = "the environment variables"
_LIBRARY_SETTINGS = frozenset(
    {"options", "rcParams", "set_config", "set_option", "set_style", "set_theme", "style"}
)
_SEEDS = frozenset({"seed", "manual_seed", "set_seed", "set_random_seed", "seed_everything"})
_MAKES_A_GENERATOR = frozenset({"default_rng", "Generator", "Random", "RandomState", "Faker"})
_DRAWS_UNLESS_SEEDED = frozenset({"permutation", "rand", "randn", "sample", "train_test_split"})
_FILLS = frozenset({"clear", "setdefault", "update"})
_ACCUMULATES = frozenset({"add", "append", "extend", "insert", "remove"})


class _Use(NamedTuple):
    """Each piece of state goes by what a reason calls it."""

    changes: set[str]
    reads: set[str]
    seeds: bool


_Side = Callable[[_Use], set[str]]


class _State(NamedTuple):
    """What one dotted name in a function stands for."""

    name: str
    # Whether just to use it changes it, as with `set_option`.
    sets: bool = False
    is_generator: bool = False


class SharedState:
    """Worked out from the source, and only for a run that would skip some nodes and run others."""

    def __init__(
        self,
        nodes: Sequence[Node],
        sources: Mapping[str, Source],
        roots: Callable[[Node], frozenset[Root]],
    ) -> None:
        self._sources = sources
        self._is_seeded = any(
            f"{word}(".encode() in it.text for it in sources.values() for word in _SEEDS
        )
        self._of_function: dict[ast.AST, _Use] = {}
        self._order = nodes
        starts = {node: roots(node) for node in nodes}
        uses = {start: self._use(Reach(sources, start)) for start in set(starts.values())}
        self._uses = {node: uses[start] for node, start in starts.items()}

    def readers_after(self, nodes: Collection[Node]) -> dict[Node, str]:
        """Those that read what one of these nodes leaves, each with its reason."""
        return self._following(self._order, nodes, attrgetter("changes"), attrgetter("reads"))

    def changers_before(self, nodes: Collection[Node]) -> dict[Node, str]:
        """Those that leave what one of these nodes reads, each with its reason."""
        return self._following(self._order[::-1], nodes, attrgetter("reads"), attrgetter("changes"))

    def _following(
        self, order: Sequence[Node], causes: Collection[Node], offers: _Side, takes: _Side
    ) -> dict[Node, str]:
        found: dict[Node, str] = {}
        offered: dict[str, Node] = {}
        for node in order:
            use = self._uses[node]
            if state := min(takes(use) & offered.keys(), default=None):
                found[node] = f"it shares {state} with {offered[state].name}"
            if node in causes:
                offered |= dict.fromkeys(offers(use), node)
        return found

    def _use(self, reach: Reach) -> _Use:
        changes, reads, seeds = set[str](), set[str](), False
        for module, function in reach.functions():
            if function not in self._of_function:
                self._of_function[function] = self._use_in(module, function)
            use = self._of_function[function]
            changes, reads, seeds = changes | use.changes, reads | use.reads, seeds or use.seeds
        reads |= set(map(_settings_of, reach.libraries)) - changes
        # A node that seeds the generator does not depend on what was drawn before it.
        return _Use(changes, reads - {_RANDOM} if seeds else reads, seeds)

    def _use_in(self, module: str, function: Function | ast.Lambda) -> _Use:
        fills, accumulates, reads, seeds = set[str](), set[str](), set[str](), False
        # By the expression that names a container, what is done to it.
        acts: dict[ast.AST, set[str]] = {}
        for part, local in with_locals(function):
            if isinstance(part, ast.AugAssign):
                acts[part.target] = accumulates
            elif isinstance(part, ast.Subscript):
                if part in acts or not isinstance(part.ctx, ast.Load):
                    acts[part.value] = acts.get(part, fills)
            elif isinstance(part, ast.Call) and self._is_seeded:
                seeds |= last_name(part.func) in _SEEDS
                if last_name(part.func) in _SEEDS or self._draws(module, part):
                    accumulates.add(_RANDOM)
                    reads.add(_RANDOM)
            elif isinstance(part, ast.Name | ast.Attribute):
                chain = chain_of(part)
                if chain[0] in local or not (found := self._state(module, chain)):
                    continue
                state, sets, is_generator = found
                if is_generator:
                    accumulates.add(state)
                if chain[-1] in _ACCUMULATES:
                    accumulates.add(state)
                elif (
                    sets
                    or part in acts
                    or chain[-1] in _FILLS
                    or not isinstance(part.ctx, ast.Load)
                ):
                    acts.get(part, fills).add(state)
                else:
                    reads.add(state)
        # A function that fills what it reads is a cache, and gives the same whoever came first.
        return _Use(fills | accumulates, reads - fills, seeds)

    def _draws(self, module: str, call: ast.Call) -> bool:
        """Whether it takes numbers from a generator that the whole process shares."""
        if any(it.arg in ("random_state", "seed", "generator") for it in call.keywords):
            return False
        home, rest, bound = resolve(self._sources, module, chain_of(call.func))
        if bound is None and home not in self._sources:
            *path, name = *home.split("."), *rest
            if "random" in path:
                return name not in _MAKES_A_GENERATOR
        return last_name(call.func) in _DRAWS_UNLESS_SEEDED

    def _state(self, module: str, chain: tuple[str, ...]) -> _State | None:
        """What a dotted name stands for, if that outlasts a node."""
        home, rest, bound = resolve(self._sources, module, chain)
        if home not in self._sources:
            if home == "os" and rest[:1] in (("environ",), ("getenv",)):
                return _State(_ENVIRONMENT)
            is_setting = not _LIBRARY_SETTINGS.isdisjoint(rest)
            return _State(_settings_of(home), sets=True) if is_setting else None
        if not isinstance(bound, ast.Assign | ast.AnnAssign | ast.ClassDef):
            return None
        cls: ast.stmt | None = bound
        is_generator = False
        if isinstance(value := getattr(bound, "value", None), ast.Call):
            is_generator = last_name(value.func) in _MAKES_A_GENERATOR
            cls = resolve(self._sources, home, chain_of(value.func))[2]
        members = cls.body if isinstance(cls, ast.ClassDef) else ()
        sets = any(isinstance(it, Function) and it.name == rest[-1] and _sets(it) for it in members)
        return _State(f"{home}.{rest[0]}", sets, is_generator)


def _settings_of(library: str) -> str:
    top = library.partition(".")[0]
    return f"the settings of {'matplotlib' if top == 'seaborn' else top}"


def _sets(method: Function) -> bool:
    """One that returns something is taken for a reader, even if it keeps what it found."""
    return not any(isinstance(it, ast.Return) and it.value for it in ast.walk(method))
