"""Tells a catalog, session, context, runner or pipeline from the project's own objects."""

import ast
import re

from keelway_policies.deprecations.code import Code

_CLASSES = {
    r"(Kedro|SharedMemory)?DataCatalog|CatalogProtocol": ("DataCatalog", "catalog"),
    r"(Kedro)?Session": ("Session", "session"),
    r"(Kedro)?Context": ("Context", "context"),
    r"\w*Runner": ("Runner", "runner"),
    r"\w*ConfigLoader": ("ConfigLoader", "config_loader"),
    r"[Pp]ipeline": ("pipeline", "pipeline"),
}
_RESULTS = {
    "Session.create": "session",
    "DataCatalog.from_config": "catalog",
    "session.load_context": "context",
    "context.catalog": "catalog",
    "context._get_catalog": "catalog",
    "context.config_loader": "config_loader",
    "pipeline.filter": "pipeline",
}
# What hooks and fixtures call their arguments, and what a notebook's kernel defines.
_USUAL_NAMES = {"catalog", "config_loader", "context", "pipeline", "runner", "session"}
_MOST_STEPS = 12


def callee(code: Code, function: ast.expr, steps: int = _MOST_STEPS) -> str:
    """What is called, as the table has it: `Session.create`, `catalog.list`, `DataCatalog`."""
    if name := _framework_class(code, function)[0]:
        return name
    if not isinstance(function, ast.Attribute):
        return ""
    owner = _framework_class(code, function.value)[0] or kind_of(code, function.value, steps)
    return owner and f"{owner}.{function.attr}"


def kind_of(code: Code, node: ast.expr, steps: int = _MOST_STEPS) -> str:
    """`catalog`, `session` and so on, or nothing where it cannot be told."""
    if (steps := steps - 1) < 0:
        return ""
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            return inherited_kind(code, node)
        made = _framework_class(code, node.func)[1]
        return made or _RESULTS.get(callee(code, node.func, steps), "")
    if isinstance(node, ast.Subscript):
        is_registry = code.scopes.qualified(node.value).endswith(".project.pipelines")
        return "pipeline" if is_registry else ""
    if isinstance(node, ast.Attribute):
        if found := _RESULTS.get(f"{kind_of(code, node.value, steps)}.{node.attr}"):
            return found
        text = code.text(node)
        stores = (each for each in code.file.nodes(ast.Attribute) if each.attr == node.attr)
        return _common_kind(
            code, [e for e in stores if _is_store(e) and code.text(e) == text], steps
        )
    if not isinstance(node, ast.Name):
        return ""
    bindings = code.scopes.variable(node).bindings
    if not bindings:
        return node.id if code.is_notebook and node.id in _USUAL_NAMES else ""
    return inherited_kind(code, node) if node.id == "self" else _common_kind(code, bindings, steps)


def inherited_kind(code: Code, node: ast.AST) -> str:
    """That of `self` in the class around a node."""
    classes = [each for each in code.scopes.enclosing(node) if isinstance(each, ast.ClassDef)]
    kinds = (_framework_class(code, base)[1] for each in classes[:1] for base in each.bases)
    return next(filter(None, kinds), "")


def is_hook(code: Code, function: ast.AST) -> bool:
    decorators = getattr(function, "decorator_list", ())
    named = (each.func if isinstance(each, ast.Call) else each for each in decorators)
    return any(code.file.qualified(each).endswith("hook_impl") for each in named)


def _is_store(node: ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store)


def _framework_class(code: Code, node: ast.expr) -> tuple[str, str]:
    return _names_for(code.scopes.qualified(node))


def _names_for(dotted: str) -> tuple[str, str]:
    """The table's names for a class and for its instances."""
    if dotted.startswith(("kedro.", "keelway.")):
        for pattern, names in _CLASSES.items():
            if re.fullmatch(pattern, dotted.rpartition(".")[2]):
                return names
    return "", ""


def _common_kind(code: Code, bindings: list[ast.AST], steps: int) -> str:
    # Each binding may lead to all the others, so the steps left are shared among them.
    share = steps if len(bindings) < 3 else steps // 2
    kinds = {_bound_kind(code, binding, share) for binding in bindings[:8]} - {None}
    return (kinds.pop() or "") if len(kinds) == 1 else ""


def _bound_kind(code: Code, binding: ast.AST, steps: int) -> str | None:
    """None for a binding that says nothing, such as `self.catalog = None`."""
    parent = code.scopes.parents[binding]
    if isinstance(binding, ast.arg):
        if binding.annotation and not code.text(binding.annotation).endswith("Any"):
            return _annotated_kind(code, binding.annotation)
        return binding.arg if binding.arg in _USUAL_NAMES and code.uses_framework else ""
    if isinstance(parent, ast.AnnAssign):
        return _annotated_kind(code, parent.annotation)
    if isinstance(parent, ast.withitem):
        return kind_of(code, parent.context_expr, steps)
    if not isinstance(parent, ast.Assign | ast.NamedExpr):
        return ""
    value = parent.value
    if isinstance(value, ast.Constant) and value.value is None:
        return None
    # `pipeline = pipeline.filter(...)` leaves it what it was.
    called = value.func if isinstance(value, ast.Call) else None
    if isinstance(called, ast.Attribute) and isinstance(binding, ast.Name):
        is_own = isinstance(called.value, ast.Name) and called.value.id == binding.id
        if is_own:
            return None
    return kind_of(code, value, steps)


def _annotated_kind(code: Code, annotation: ast.expr) -> str:
    words = re.findall(r"[\w.]+", code.text(annotation))
    words = [word for word in words if not word.endswith(("None", "Optional"))]
    root, dot, rest = words[0].partition(".") if len(words) == 1 else ("", "", "")
    dotted = code.file.imports.get(root, root) + dot + rest
    return _names_for(dotted)[1]
