"""Which import, argument or assignment a Python name refers to."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(eq=False)
class Variable:
    #: Each `alias`, `arg`, definition or assigned `Name` that gives it a value.
    bindings: list[ast.AST] = field(default_factory=list)
    #: Each `Name` that reads, assigns or deletes it.
    mentions: list[ast.Name] = field(default_factory=list)


@dataclass(eq=False)
class _Scope:
    outer: "_Scope | None"
    is_class: bool = False
    variables: dict[str, Variable] = field(default_factory=lambda: defaultdict(Variable))


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        #: Every name that the code binds or reads, in any scope.
        self.names: set[str] = set()
        #: Names in `global` and `nonlocal` statements, which are never safe to rename.
        self.redirected: set[str] = set()
        self._variables: dict[ast.AST, Variable] = {}
        mentions: list[tuple[ast.Name, _Scope]] = []
        pending: list[tuple[ast.AST, _Scope]] = [(tree, _Scope(None))]
        while pending:
            node, scope = pending.pop()
            if isinstance(node, ast.Global | ast.Nonlocal):
                self.redirected.update(node.names)
            if isinstance(node, ast.Name):
                mentions.append((node, scope))
            if name := _bound_name(node):
                self.names.add(name)
                scope.variables[name].bindings.append(node)
                self._variables[node] = scope.variables[name]
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            pending += self._children(node, scope)
        for mention, scope in mentions:
            self.names.add(mention.id)
            self._variables[mention] = variable = _look_up(mention.id, scope)
            variable.mentions.append(mention)

    def variable(self, node: ast.AST) -> Variable:
        """That of a `Name`, or the one that an `alias` or `arg` binds."""
        return self._variables.get(node) or Variable()

    def imported(self, alias: ast.alias) -> str:
        """The dotted name that an import gives to its variable."""
        statement = self.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            return "." * statement.level + ".".join(filter(None, (statement.module, alias.name)))
        return alias.name if alias.asname else alias.name.partition(".")[0]

    def qualified(self, node: ast.expr) -> str:
        """The dotted name behind an expression. Empty unless it starts from an import."""
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        bindings = self.variable(node).bindings
        roots = {self.imported(each) if isinstance(each, ast.alias) else "" for each in bindings}
        return ".".join([*roots, *attributes]) if len(roots) == 1 and all(roots) else ""

    def enclosing(self, node: ast.AST) -> list[ast.AST]:
        """Innermost first."""
        found = []
        while node in self.parents:
            found.append(node := self.parents[node])
        return found

    def _children(self, node: ast.AST, scope: _Scope) -> list[tuple[ast.AST, _Scope]]:
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.arg):
            # An annotation is read outside the function whose argument it describes.
            return [(child, scope.outer or scope) for child in children]
        if isinstance(node, ast.arguments):
            outer = scope.outer or scope
            return [(child, scope if isinstance(child, ast.arg) else outer) for child in children]
        if not isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
            return [(child, scope) for child in children]
        inner = _Scope(scope, isinstance(node, ast.ClassDef))
        outside = [*getattr(node, "decorator_list", ()), getattr(node, "returns", None)]
        outside += [*getattr(node, "bases", ()), *getattr(node, "keywords", ())]
        return [(child, scope if child in outside else inner) for child in children]


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    # Definitions, `except ... as name`, and the captures of `match`.
    name = getattr(node, "name", None)
    return name if isinstance(name, str) else None


def _look_up(name: str, start: _Scope) -> Variable:
    scope = start
    while scope.outer and (name not in scope.variables or (scope.is_class and scope is not start)):
        scope = scope.outer
    return scope.variables[name]
