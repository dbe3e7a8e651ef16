"""Tells which of a library's functions or classes an expression stands for."""

import ast

from keelway_policies.deprecations import own_modules
from keelway_policies.deprecations.code import Code

_MOST_STEPS = 5


def names_of(code: Code, node: ast.expr, steps: int = _MOST_STEPS) -> set[str]:
    """Each dotted name that it may have. The empty name stands for any that cannot be told."""
    if dotted := code.scopes.qualified(node):
        return {_origin(code, dotted)}
    if isinstance(node, ast.Attribute):
        if node.attr == "__init__" and ast.unparse(node.value).startswith("super("):
            around = (it for it in code.scopes.enclosing(node) if isinstance(it, ast.ClassDef))
            return _bases(code, next(around, None), steps)
        if node.attr == "__init__":
            return names_of(code, node.value, steps)
        owner = class_of(code, node.value)
        return {owner and f"{owner}.{node.attr}"}
    if not isinstance(node, ast.Name) or not steps:
        return {""}
    if bindings := code.scopes.variable(node).bindings:
        return {name for each in bindings for name in _bound(code, each, steps - 1)}
    stars = (each for each in code.file.nodes(ast.ImportFrom) if each.names[0].name == "*")
    return {_origin(code, code.scopes.imported(it.names[0])[:-1] + node.id) for it in stars}


def class_of(code: Code, node: ast.expr) -> str:
    """The imported class that an object is made from or annotated with. Empty if not plain."""
    if isinstance(node, ast.Call):
        made = _origin(code, code.scopes.qualified(node.func))
        return made if made.rpartition(".")[2][:1].isupper() else ""
    classes = set()
    for binding in code.scopes.variable(node).bindings:
        parent = code.scopes.parents[binding]
        annotation = getattr(
            binding if isinstance(binding, ast.arg) else parent, "annotation", None
        )
        value = getattr(parent, "value", None) or getattr(parent, "context_expr", None)
        if annotation:
            classes.add(_origin(code, code.scopes.qualified(annotation)))
        else:
            classes.add(class_of(code, value) if isinstance(value, ast.Call) else "")
    return classes.pop() if len(classes) == 1 else ""


def _origin(code: Code, dotted: str) -> str:
    return own_modules.origin(code.surroundings.project, code.file.path, dotted)


def _bound(code: Code, binding: ast.AST, steps: int) -> set[str]:
    if isinstance(binding, ast.alias):
        return {_origin(code, code.scopes.imported(binding))}
    if isinstance(binding, ast.ClassDef):
        has_own = any(getattr(each, "name", "") == "__init__" for each in binding.body)
        return {""} if has_own else _bases(code, binding, steps)
    parent = code.scopes.parents[binding]
    if not isinstance(parent, ast.Assign):
        return {""}
    # `None` stands in for an import that failed, and is never called.
    return set() if ast.unparse(parent.value) == "None" else names_of(code, parent.value, steps)


def _bases(code: Code, subclass: ast.ClassDef | None, steps: int) -> set[str]:
    bases = subclass.bases if subclass else []
    return {name for base in bases for name in names_of(code, base, steps)} or {""}
