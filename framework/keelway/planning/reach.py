"""The definitions in own modules that some code can get at."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from keelway.planning.sources import DOCSTRINGS, STAR_IMPORTS, WHOLE, Source
from keelway.planning.statements import (
    CALLED_TO_REGISTER,
    Function,
    Imported,
    Statements,
    at_import,
    hears_of_subclasses,
    last_name,
    locals_of,
    only_wraps,
    outward_statements,
    unknown_decorators,
)
from keelway.planning.values import Root

_FINDS_ANY_CODE = frozenset({
    "__import__", "__subclasses__", "_getframe", "currentframe", "entry_points", "get_objects",
    "import_module", "import_string", "instantiate", "iter_modules", "load_obj", "locate",
    "resolve_name", "run_module", "walk_packages",
})  # fmt: skip
_READS_THE_CLOCK = frozenset({"today", "now", "utcnow", "current_date", "localtime", "gmtime"})
# The settings whose classes stand between every node and its data.
_RUN_EVERY_NODE = ("CONTEXT_CLASS", "DATA_CATALOG_CLASS", "SESSION_CLASS")
_Chain = tuple[str, ...]


class Reach:
    """Follows names through imports and attributes. What cannot be followed reaches everything."""

    def __init__(self, sources: Mapping[str, Source], roots: Iterable[Root]) -> None:
        self.names: set[tuple[str, str]] = set()
        self.libraries: set[str] = set()
        self.texts: set[str] = set()
        self.is_everything = False
        self.reads_the_clock = False
        self._sources = sources
        self._packages = {m.rsplit(".", n)[0] for m in sources for n in range(m.count(".") + 1)}
        self._seen: set[object] = set()
        self._scanned: list[tuple[str, ast.AST]] = []
        self._pending: list[tuple[str, _Chain]] = []
        for module, place in roots:
            if isinstance(place, int):
                self._enter_at(module, place)
            else:
                self._pending.append((module, tuple(filter(None, place.split(".")))))
        self._follow()

    def add_effects(self) -> "Reach":
        """What importing the modules does, and the classes that a run is made of."""
        for name in _RUN_EVERY_NODE:
            self._add_setting(name)
        for module in self._sources:
            parts = self._parts(module)
            for statement in parts.effects if parts else ():
                self._scan(module, statement)
            for it in parts.tree.body if parts else ():
                if isinstance(it, ast.ClassDef) and any(map(_names_a_runner, it.bases)):
                    self._pending.append((module, (it.name,)))
                elif isinstance(it, Function) and it.name in CALLED_TO_REGISTER:
                    self._add_called(module, it)
            for definition in parts.decorated if parts else ():
                for decorator in unknown_decorators(definition):
                    self._scan(module, decorator)
                    if not self._only_wraps(module, chain_of(decorator)):
                        self._pending.append((module, (definition.name,)))
        self._follow()
        return self

    def functions(self) -> Iterator[tuple[str, Function | ast.Lambda]]:
        """The outermost functions among what was reached, each with its module."""
        for module, root in self._scanned:
            parts = at_import(root)
            yield from ((module, it) for it in parts if isinstance(it, Function | ast.Lambda))

    def _add_setting(self, name: str) -> None:
        self._pending += [(it, (name,)) for it in self._sources if it.endswith(".settings")]

    def _parts(self, module: str) -> Statements | None:
        return self._sources[module].statements if module in self._sources else None

    def _follow(self) -> None:
        while self._pending:
            if (wanted := self._pending.pop()) not in self._seen:
                self._seen.add(wanted)
                self._look_up(*wanted)

    def _enter_at(self, module: str, line: int) -> None:
        """A lambda or an inner function reaches what it names, not all that stands around it."""
        parts = self._parts(module)
        if not parts or not (top := parts.at_line(line)):
            self._pending.append((module, ()))
            return
        here = [it for it in ast.walk(top) if _starts_at(it, line)]
        if here and top not in here and not isinstance(top, ast.ClassDef):
            for function in here:
                self._scan(module, function)
        else:
            self._pending += [(module, (n,)) for n, bound in parts.bindings.items() if top in bound]

    def _look_up(self, module: str, chain: _Chain) -> None:
        if module not in self._packages:
            self.libraries.add(module.partition(".")[0])
            return
        parts = self._parts(module)
        if not chain:
            self.names.add((module, WHOLE))
            self._pending += [(module, (name,)) for name in (parts.bindings if parts else ())]
            self._pending += [(it, ()) for it in self._packages if it.startswith(f"{module}.")]
            return
        name, rest = chain[0], chain[1:]
        self.names |= {(module, name), (module, "__getattr__"), (module, STAR_IMPORTS)}
        if f"{module}.{name}" in self._packages:
            self._pending.append((f"{module}.{name}", rest))
        if name == "__dict__":
            self._pending.append((module, ()))
        bindings = parts.bindings if parts else {}
        for bound in bindings.get(name) or bindings.get("__getattr__") or ():
            if isinstance(bound, Imported):
                self._pending.append((bound.module, bound.attributes + rest))
            else:
                self._scan(module, bound)
        for bound in bindings.get("*", ()):
            if isinstance(bound, Imported):
                self._pending.append((bound.module, chain))
            else:
                self._scan(module, bound)

    def _scan(self, module: str, root: ast.AST) -> None:
        if root in self._seen or (parts := self._parts(module)) is None:
            return
        self._seen.add(root)
        self._scanned.append((module, root))
        inner_imports: list[tuple[str, Imported]] = []
        chains: list[tuple[_Chain, bool]] = []
        for part, local in with_locals(root):
            if isinstance(part, ast.Import | ast.ImportFrom):
                inner_imports += parts.imported_by(part)
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                self._scan_text(module, parts, part.value)
            elif isinstance(part, ast.JoinedStr):
                self.texts.add("".join(map(_literal_or_gap, part.values)))
            elif isinstance(part, ast.Name | ast.Attribute):
                chain = chain_of(part)
                self._check_words(module, chain)
                chains.append((chain, chain[0] in local))
            self.is_everything |= hears_of_subclasses(part)
        self._pending += [
            (module, chain) for chain, is_local in chains if chain[0] and not is_local
        ]
        for name, target in inner_imports:
            # An import inside `try` or `if` at the top binds a name that any function may use.
            uses = [chain[1:] for chain, _ in chains if chain[0] == name] or [()]
            attributes = () if name == "*" else target.attributes
            self._pending += [(target.module, attributes + rest) for rest in uses]

    def _check_words(self, module: str, chain: _Chain) -> None:
        is_evaluated = chain[0] in ("eval", "exec") or chain[:2] == ("sys", "modules")
        self.is_everything |= is_evaluated or not _FINDS_ANY_CODE.isdisjoint(chain)
        self.reads_the_clock |= not _READS_THE_CLOCK.isdisjoint(chain)
        self.reads_the_clock |= chain in (("time", "strftime"), ("time", "ctime"))
        if "settings" in chain[:-1]:  # Kedro's `settings` object stands for the project's module.
            self._add_setting(chain[chain.index("settings") + 1])
        if chain[0] in ("globals", "vars") or "__globals__" in chain:
            self._pending.append((module, ()))
        if DOCSTRINGS in chain or "getdoc" in chain:
            self.names.update((it, DOCSTRINGS) for it in self._sources)

    def _scan_text(self, module: str, parts: Statements, text: str) -> None:
        """Queries and formulas name the caller's variables, and dotted paths name any code."""
        self.texts.add(text)
        self.reads_the_clock |= text in ("today", "now")
        for at, word, bracket in re.findall(r"(@?)([^\W\d][\w.:]*)(\(?)", text):
            chain = tuple(re.split("[.:]", word.rstrip(".:")))
            bound = parts.bindings.get(chain[0], ())
            if at or bracket or not any(isinstance(it, Function | Imported) for it in bound):
                self._pending.append((module, chain))
            if len(chain) > 1 and chain[0] in self._packages:
                self._pending.append((chain[0], chain[1:]))

    def _only_wraps(self, module: str, chain: _Chain) -> bool:
        _, rest, bound = resolve(self._sources, module, chain)
        return len(rest) == 1 and isinstance(bound, Function) and only_wraps(bound)

    def _add_called(self, module: str, caller: Function) -> None:
        """A function that is called to build the pipelines may also set something up."""
        parts = (it for statement in caller.body for it in at_import(statement))
        for call in (it for it in parts if isinstance(it, ast.Call)):
            home, _, called = resolve(self._sources, module, chain_of(call.func))
            if isinstance(called, Function) and (home, called) not in self._seen:
                self._seen.add((home, called))
                if called.name not in CALLED_TO_REGISTER:
                    for statement in outward_statements(called):
                        self.names.add((home, called.name))
                        self._scan(home, statement)
                self._add_called(home, called)


def resolve(
    sources: Mapping[str, Source], module: str, chain: _Chain
) -> tuple[str, _Chain, ast.stmt | None]:
    """Where imports lead a dotted name: the module, the rest of the name, and its own statement."""
    for _ in range(20):  # Imports can go round in a circle.
        parts = sources[module].statements if module in sources else None
        bound = (
            parts.bindings[chain[0]][-1] if parts and chain and chain[0] in parts.bindings else None
        )
        if isinstance(bound, ast.stmt):
            return module, chain, bound
        if chain and f"{module}.{chain[0]}" in sources:
            module, chain = f"{module}.{chain[0]}", chain[1:]
        elif bound:
            module, chain = bound.module, bound.attributes + chain[1:]
        else:
            break
    return module, chain, None


def chain_of(expression: ast.expr) -> _Chain:
    """`("a", "b", "c")` for `a.b.c`. The first is empty if it does not start with a name."""
    names = []
    while isinstance(expression, ast.Attribute):
        names.append(expression.attr)
        expression = expression.value
    return (expression.id if isinstance(expression, ast.Name) else "", *reversed(names))


def with_locals(root: ast.AST) -> Iterator[tuple[ast.AST, frozenset[str]]]:
    """Every part, with the names that are local there. Of `a.b.c`, only the whole."""
    pending = [(root, frozenset[str]())]
    while pending:
        part, local = pending.pop()
        yield part, local
        if isinstance(part, ast.Attribute):
            while isinstance(part, ast.Attribute):
                part = part.value
            pending += [] if isinstance(part, ast.Name) else [(part, local)]
        elif isinstance(part, Function | ast.Lambda):
            body = part.body if isinstance(part.body, list) else [part.body]
            inside = local | locals_of(part)
            pending += [(it, inside if it in body else local) for it in ast.iter_child_nodes(part)]
        else:
            pending += [(it, local) for it in ast.iter_child_nodes(part)]


def _names_a_runner(base: ast.expr) -> bool:
    return (last_name(base) or "").endswith("Runner")


def _literal_or_gap(part: ast.expr) -> str:
    return str(part.value) if isinstance(part, ast.Constant) else "{}"


def _starts_at(part: ast.AST, line: int) -> bool:
    if isinstance(part, Function):
        return line in (part.lineno, *(it.lineno for it in part.decorator_list))
    return isinstance(part, ast.Lambda) and part.lineno == line
