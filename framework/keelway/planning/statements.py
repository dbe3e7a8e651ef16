"""Sorts a module's top-level statements into those that only name something, and the rest.

A definition matters only to code that reaches its name. Any other statement, such as
`numpy.random.seed(1)`, may matter to everything. A statement is a definition only if it is shown
to be one.
"""

import ast
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from keelway.kedro_names import PACKAGE

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_BUILD_A_VALUE = frozenset({
    "Check", "Column", "ConfigDict", "Counter", "DataFrameSchema", "Decimal", "Field", "NewType",
    "Node", "OrderedDict", "ParamSpec", "Path", "Pipeline", "PurePath", "TypeVar", "abspath",
    "auto", "bool", "compile", "date", "datetime", "dedent", "defaultdict", "dict", "dirname",
    "enumerate", "field", "float", "format", "frozenset", "getLogger", "int", "isin", "items",
    "join", "joinpath", "keys", "len", "list", "lower", "max", "min", "namedtuple", "node",
    "partial", "pipeline", "range", "resolve", "set", "sorted", "split", "str", "strip", "sum",
    "timedelta", "tuple", "upper", "values", "with_name", "zip",
})  # fmt: skip
# Decorators that give a function back, and put it nowhere else.
_ONLY_WRAP = frozenset({
    "abstractmethod", "cache", "cached_property", "check", "check_input", "check_io",
    "check_output", "check_types", "classmethod", "computed_field", "contextmanager", "dataclass",
    "dataframe_check", "define", "field_validator", "final", "hook_impl", "jit", "lru_cache",
    "model_validator", "njit", "overload", "override", "pandas_udf", "property", "retry", "setter",
    "staticmethod", "total_ordering", "udf", "unique", "validate_call", "vectorize", "wraps",
})  # fmt: skip
CALLED_TO_REGISTER = ("create_pipeline", "register_pipelines")
_PLAIN_IMPORTS = sys.stdlib_module_names | {PACKAGE, "keelway", "numpy", "pandas", "polars"}
_ONLY_TELL = ("debug", "info", "print", "warn", "warning")
_CHANGE_IN_PLACE = ("add", "append", "extend", "insert", "setdefault", "update")


class Imported(NamedTuple):
    """A name that stands for a module, or for something in one."""

    module: str
    attributes: tuple[str, ...]


class Statements:
    """The top level of one module. Raises SyntaxError or ValueError if the text is not Python."""

    def __init__(self, module: str, is_package: bool, text: bytes) -> None:
        self.package = module if is_package else module.rpartition(".")[0]
        self.tree = parse(text)
        self.docstrings = _remove_docstrings(self.tree)
        # By name. What `from x import *` brings stands under "*".
        self.bindings: dict[str, list[ast.stmt | Imported]] = {}
        self.effects: list[ast.AST] = []
        # Those whose decorators are not known to only wrap them.
        self.decorated: list[Definition] = []
        # Names whose values were worked out at import, from who knows what.
        self.computed: set[str] = set()
        defined = {it.name for it in self.tree.body if isinstance(it, Definition)}
        mentioned = {it.id for it in ast.walk(self.tree) if isinstance(it, ast.Name)}
        for statement in self.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                for name, target in self.imported_by(statement):
                    self.bindings.setdefault(name, []).append(target)
                    top = target.module.partition(".")[0]
                    is_plain = is_package or top in _PLAIN_IMPORTS or module.split(".")[0] == top
                    if name not in mentioned and name != "*" and not is_plain:
                        self.effects.append(ast.Constant(repr(target)))  # There for its effect.
            elif not _is_for_scripts(statement):
                self._add(statement, defined)

    def _add(self, statement: ast.stmt, defined: set[str]) -> None:
        names = set(bound_by(statement))
        for name in names:
            self.bindings.setdefault(name, []).append(statement)
        if not is_inert(statement, defined):
            self.effects.append(statement)
            self.computed |= set() if isinstance(statement, Definition) else names
        elif isinstance(statement, Definition) and unknown_decorators(statement):
            self.decorated.append(statement)
        if isinstance(statement, Function) and statement.name in CALLED_TO_REGISTER:
            self.effects += outward_statements(statement)

    def imported_by(self, statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Imported]]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                top, *inner = alias.name.split(".")
                yield alias.asname or top, Imported(top, tuple(inner) if alias.asname else ())
                continue
            start = self.package.rsplit(".", statement.level - 1)[0] if statement.level else ""
            module = ".".join(filter(None, (start, statement.module)))
            yield alias.asname or alias.name, Imported(module, (alias.name,))

    def imported_modules(self) -> set[str]:
        """Every dotted name that an import anywhere in the module might load."""
        names: set[str] = set()
        for it in ast.walk(self.tree):
            if isinstance(it, ast.Import):
                names.update(alias.name for alias in it.names)
            elif isinstance(it, ast.ImportFrom):
                names.update(f"{m}.{attributes[0]}" for _, (m, attributes) in self.imported_by(it))
        return {name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1)}

    def constants(self) -> set[str]:
        """The names whose present values count, as their source does not settle them."""
        changing = {n for it in ast.walk(self.tree) if isinstance(it, ast.Global) for n in it.names}
        literal = {
            name
            for name, (first, *_) in self.bindings.items()
            if isinstance(getattr(first, "value", None), ast.Constant)
        }
        # Hooks count by what they were built with, and not by what they gather.
        return (self.computed | literal) - changing - {"HOOKS"}

    def order_of_use(self, name: str) -> list[list[str]]:
        """If a name is bound more than once, what each statement that binds or uses it binds."""
        if len(self.bindings[name]) == 1:
            return []
        return [
            sorted(bound)
            for statement in self.tree.body
            if name in (bound := set(bound_by(statement)))
            or any(isinstance(it, ast.Name) and it.id == name for it in at_import(statement))
        ]

    def at_line(self, line: int) -> ast.stmt | None:
        return next((it for it in self.tree.body if line <= (it.end_lineno or 0)), None)


def parse(text: bytes) -> ast.Module:
    with warnings.catch_warnings():  # The import has shown them.
        warnings.simplefilter("ignore")
        return ast.parse(text)


def at_import(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run when it does: not its functions' bodies or decorators."""
    pending = [node]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Function | ast.Lambda):
            pending += [*part.args.defaults, *filter(None, part.args.kw_defaults)]
        elif isinstance(part, ast.ClassDef):
            pending += [*part.bases, *part.keywords, *part.body]
        else:
            pending += ast.iter_child_nodes(part)


def is_inert(statement: ast.AST, defined: set[str]) -> bool:
    """Whether running it does nothing but bind names. `defined` has the module's own callables."""
    for part in at_import(statement):
        if isinstance(part, ast.Call):
            called = last_name(part.func)
            is_own = isinstance(part.func, ast.Name) and called in defined
            if is_own or called not in _BUILD_A_VALUE:
                return False
        elif isinstance(part, ast.Attribute | ast.Subscript):
            if not isinstance(part.ctx, ast.Load):
                return False
        elif isinstance(part, Definition):
            is_nested_and_unknown = part is not statement and unknown_decorators(part)
            if is_nested_and_unknown or hears_of_subclasses(part):
                return False
        elif isinstance(part, ast.AugAssign) or _is_bare_call(part):
            return False
    return True


def hears_of_subclasses(part: ast.AST) -> bool:
    if isinstance(part, ast.ClassDef):
        named = (last_name(it.value) for it in part.keywords if it.arg == "metaclass")
        return any(name != "ABCMeta" for name in named)
    return isinstance(part, Function) and part.name == "__init_subclass__"


def unknown_decorators(definition: Definition) -> list[ast.expr]:
    named = (it.func if isinstance(it, ast.Call) else it for it in definition.decorator_list)
    return [it for it in named if last_name(it) not in _ONLY_WRAP]


def only_wraps(decorator: Function) -> bool:
    """Whether an own decorator does no more than build a wrapper, perhaps in two steps."""
    arguments = {it.arg for it in ast.walk(decorator.args) if isinstance(it, ast.arg)}
    if not all(is_inert(it, arguments) and not isinstance(it, ast.Global) for it in decorator.body):
        return False
    inner = [it for it in decorator.body if isinstance(it, Function)]
    return all(only_wraps(it) for it in inner if len(it.args.args) == 1 and not it.decorator_list)


def last_name(expression: ast.expr) -> str | None:
    return getattr(expression, "attr", None) or getattr(expression, "id", None)


def bound_by(statement: ast.AST) -> Iterator[str]:
    """The names that a statement binds in its own scope."""
    pending = [statement]
    while pending:
        part = pending.pop()
        if isinstance(part, Definition):
            yield part.name
        elif isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            yield part.id
        elif isinstance(part, ast.alias):
            yield part.asname or part.name.partition(".")[0]
        elif isinstance(part, ast.comprehension):
            pending += [part.iter, *part.ifs]
        elif not isinstance(part, ast.Lambda):
            pending += ast.iter_child_nodes(part)


def locals_of(function: Function | ast.Lambda) -> set[str]:
    body: list[ast.AST] = [*function.body] if isinstance(function.body, list) else []
    names = {it.arg for it in ast.walk(function.args) if isinstance(it, ast.arg)}
    names.update(name for statement in body for name in bound_by(statement))
    outer = (it for it in ast.walk(function) if isinstance(it, ast.Global | ast.Nonlocal))
    return names.difference(*(it.names for it in outer))


def keeping_state_at(text: bytes, line: int) -> str | None:
    """The name of the top-level function or class at a line, if it may act as a cache."""
    top = next((it for it in parse(text).body if line <= (it.end_lineno or 0)), None)
    if not isinstance(top, Definition):
        return None
    for function in (it for it in ast.walk(top) if isinstance(it, Function)):
        named = (it.func if isinstance(it, ast.Call) else it for it in function.decorator_list)
        is_cached = any(word in str(last_name(it)) for it in named for word in ("cache", "memo"))
        lasting = (it for it in ast.walk(function) if isinstance(it, ast.Global | ast.Nonlocal))
        local = locals_of(function) - {"self", "cls"}
        changed = {_root_name(target) for target in _changed_in_place(function)}
        if is_cached or any(lasting) or changed - local - {None}:
            return top.name
    return None


def _changed_in_place(node: ast.AST) -> Iterator[ast.expr]:
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute | ast.Subscript) and (
            not isinstance(part.ctx, ast.Load) or last_name(part) in _CHANGE_IN_PLACE
        ):
            yield part


def outward_statements(function: Function) -> list[ast.AST]:
    """What a function that builds pipelines does besides, such as seeding a generator."""
    local = locals_of(function) - {
        name for it in ast.walk(function) if isinstance(it, ast.alias) for name in bound_by(it)
    }
    found: list[ast.AST] = []
    for part in (it for statement in function.body for it in at_import(statement)):
        if isinstance(part, ast.Global):
            return [function]
        stored = [it for it in getattr(part, "targets", ()) if not isinstance(it, ast.Name)]
        acted_on = [part.value] if isinstance(part, ast.Expr) and _is_bare_call(part) else stored
        is_message = any(last_name(getattr(it, "func", it)) in _ONLY_TELL for it in acted_on)
        if not is_message and {_root_name(it) for it in acted_on} - local - {None}:
            found.append(part)
    return found


def _root_name(expression: ast.AST) -> str | None:
    while isinstance(expression, ast.Attribute | ast.Subscript | ast.Call):
        expression = expression.func if isinstance(expression, ast.Call) else expression.value
    return expression.id if isinstance(expression, ast.Name) else None


def _is_bare_call(part: ast.AST) -> bool:
    return isinstance(part, ast.Expr) and isinstance(part.value, ast.Call)


def _is_for_scripts(statement: ast.stmt) -> bool:
    is_plain_if = isinstance(statement, ast.If) and not statement.orelse
    return is_plain_if and ast.unparse(statement.test) == "__name__ == '__main__'"  # type: ignore[attr-defined]


def _remove_docstrings(tree: ast.Module) -> list[str]:
    """Except those that a decorator or a base class is given, and may use."""
    removed = []
    for part in ast.walk(tree):
        if isinstance(part, ast.Module | Definition) and (text := ast.get_docstring(part)):
            is_handed_on = not isinstance(part, ast.Module) and (
                unknown_decorators(part) or "Model" in str(list(map(last_name, _bases(part))))
            )
            if not is_handed_on:
                removed.append(text)
                del part.body[0]
    return removed


def _bases(part: Definition) -> list[ast.expr]:
    return part.bases if isinstance(part, ast.ClassDef) else []
