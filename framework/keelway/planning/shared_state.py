"""Nodes that affect each other past the catalog, through a module's variable or a seeded generator.

What one such node leaves in the process is lost if it is skipped, so they run together.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from keelway.pipeline import Node
from keelway.planning.reach import Reach, chain_of, with_locals
from keelway.planning.sources import Source
from keelway.planning.statements import Function, Imported, last_name
from keelway.planning.values import Root

_RANDOM = "the seeded random numbers"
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


class SharedState:
    """Worked out from the source, and only for a run that would skip some nodes and run others."""

    def __init__(
        self,
        nodes: Iterable[Node],
        sources: Mapping[str, Source],
        roots: Callable[[Node], frozenset[Root]],
    ) -> None:
        self._sources = sources
        self._is_seeded = any(
            f"{word}(".encode() in it.text for it in sources.values() for word in _SEEDS
        )
        self._of_function: dict[ast.AST, _Use] = {}
        self._changers: dict[str, list[Node]] = defaultdict(list)
        self._readers: dict[str, list[Node]] = defaultdict(list)
        uses: dict[frozenset[Root], _Use] = {}
        for node in nodes:
            if (start := roots(node)) not in uses:
                uses[start] = self._use(Reach(sources, start))
            for state in uses[start].changes:
                self._changers[state].append(node)
            for state in uses[start].reads:
                self._readers[state].append(node)

    def tied_to(self, changed: Collection[Node], running: Collection[Node]) -> dict[Node, str]:
        """Those that read what a changed node leaves, or leave what a running one reads."""
        tied: dict[Node, str] = {}
        for state in sorted(self._changers.keys() & self._readers.keys()):
            changers, readers = self._changers[state], self._readers[state]
            for these, among, those in (changers, changed, readers), (readers, running, changers):
                causes = [it for it in these if it in among][:2]
                for node in those:
                    if cause := next((it for it in causes if it is not node), None):
                        tied.setdefault(node, f"it shares {state} with {cause.name}")
        return tied

    def _use(self, reach: Reach) -> _Use:
        changes, reads, seeds = set[str](), set[str](), False
        for module, function in reach.functions():
            if function not in self._of_function:
                self._of_function[function] = self._use_in(module, function)
            use = self._of_function[function]
            changes, reads, seeds = changes | use.changes, reads | use.reads, seeds or use.seeds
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
                if chain[0] in local or not (found := self._variable(module, chain)):
                    continue
                state, is_generator = found
                if is_generator:
                    accumulates.add(state)
                if chain[-1] in _ACCUMULATES:
                    accumulates.add(state)
                elif part in acts or chain[-1] in _FILLS or not isinstance(part.ctx, ast.Load):
                    acts.get(part, fills).add(state)
                else:
                    reads.add(state)
        # A function that fills what it reads is a cache, and gives the same whoever came first.
        return _Use(fills | accumulates, reads - fills, seeds)

    def _draws(self, module: str, call: ast.Call) -> bool:
        """Whether it takes numbers from a generator that the whole process shares."""
        chain = chain_of(call.func)
        if any(it.arg in ("random_state", "seed", "generator") for it in call.keywords):
            return False
        if isinstance(bound := self._bound(module, chain[0]), Imported):
            chain = (*bound.module.split("."), *bound.attributes, *chain[1:])
            if "random" in chain[:-1]:
                return chain[-1] not in _MAKES_A_GENERATOR
        return chain[-1] in _DRAWS_UNLESS_SEEDED

    def _variable(self, module: str, chain: tuple[str, ...]) -> tuple[str, bool] | None:
        """The own variable or class that a dotted name starts in, and whether it is a generator."""
        for _ in range(20):  # Imports can go round in a circle.
            if not chain:
                break
            if f"{module}.{chain[0]}" in self._sources:
                module, chain = f"{module}.{chain[0]}", chain[1:]
            elif isinstance(bound := self._bound(module, chain[0]), Imported):
                module, chain = bound.module, bound.attributes + chain[1:]
            elif isinstance(bound, ast.Assign | ast.AnnAssign | ast.ClassDef):
                made_by = getattr(getattr(bound, "value", None), "func", None)
                is_generator = made_by is not None and last_name(made_by) in _MAKES_A_GENERATOR
                return f"{module}.{chain[0]}", is_generator
            else:
                break
        return None

    def _bound(self, module: str, name: str) -> ast.stmt | Imported | None:
        parts = self._sources[module].statements if module in self._sources else None
        return parts.bindings[name][-1] if parts and name in parts.bindings else None
