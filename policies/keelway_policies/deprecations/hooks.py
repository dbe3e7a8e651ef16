"""Deprecated arguments of hooks and runners, and keys of `run_params`."""

import ast
from collections.abc import Iterator

from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.receivers import inherited_kind, is_hook
from keelway_policies.deprecations.table import TABLE, Deprecation, Kind, entries
from keelway_policies.deprecations.uses import Use
from keelway_policies.findings import Edit

Function = ast.FunctionDef | ast.AsyncFunctionDef
_OVERRIDES = {entry.old: entry for entry in TABLE if entry.kind is Kind.OVERRIDE}
_HOOKS = {entry.of: entries(Kind.HOOK_ARGUMENT, entry.of) for entry in TABLE}
_MOST_ALIASES = 4


def find(code: Code) -> Iterator[Use]:
    for function in code.file.functions:
        yield from _in_signature(code, function)
        if (entry := _OVERRIDES.get(function.name)) and inherited_kind(code, function) == entry.of:
            yield code.use(entry, function)
    for call in code.file.nodes(ast.Call):
        # As a hook's own tests call it.
        renamed = _HOOKS.get(getattr(call.func, "attr", ""), {})
        for keyword in call.keywords:
            if entry := renamed.get(keyword.arg or ""):
                yield code.use(entry, keyword, code.rename(keyword, entry.old, entry.new))
    if "run_params" in code.source.text:
        yield from _run_parameters(code)


def _in_signature(code: Code, function: Function) -> Iterator[Use]:
    if is_hook(code, function):
        renamed = entries(Kind.HOOK_ARGUMENT, function.name)
    elif function.name == "_run":
        renamed = entries(Kind.HOOK_ARGUMENT, f"{inherited_kind(code, function)}._run")
    else:
        return
    for argument in (*function.args.args, *function.args.kwonlyargs):
        if entry := renamed.get(argument.arg):
            edits = _renamed_argument(code, function, argument, entry)
            yield code.use(entry, argument, edits, f"{function.name}({entry.old})")


def _renamed_argument(
    code: Code, function: Function, argument: ast.arg, entry: Deprecation
) -> tuple[Edit, ...]:
    names = {getattr(node, "id", None) for node in ast.walk(function)}
    names |= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    mentions = code.rename_variable(argument, entry.old, entry.new)
    if mentions is None or names & {entry.new, "locals"}:
        return ()
    return code.rename(argument, entry.old, entry.new) + mentions


def _run_parameters(code: Code) -> Iterator[Use]:
    lookups = [(each.value, each.slice) for each in code.file.nodes(ast.Subscript)]
    for call in code.file.nodes(ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "get" and call.args:
            lookups.append((call.func.value, call.args[0]))
    for test in code.file.nodes(ast.Compare):
        if isinstance(test.ops[0], ast.In | ast.NotIn):
            lookups.append((test.comparators[0], test.left))
    for mapping, key in lookups:
        name = key.value if isinstance(key, ast.Constant) else None
        entry = entries(Kind.RUN_PARAMETER).get(name) if isinstance(name, str) else None
        if entry and _is_run_params(code, mapping, _MOST_ALIASES):
            edits = code.rename(key, entry.old, entry.new) if entry.new else ()
            yield code.use(entry, key, edits, f'run_params["{entry.old}"]')


def _is_run_params(code: Code, node: ast.expr, steps: int) -> bool:
    """A hook's argument, also where a helper is handed it or an attribute keeps it."""
    bindings = code.scopes.variable(node).bindings
    if isinstance(node, ast.Attribute):
        same = (each for each in code.file.nodes(ast.Attribute) if each.attr == node.attr)
        bindings = [each for each in same if isinstance(each.ctx, ast.Store)]
    for binding in bindings[:8] if steps else ():
        parent = code.scopes.parents[binding]
        if isinstance(binding, ast.arg) and binding.arg == "run_params":
            return any(is_hook(code, function) for function in code.file.functions)
        value = parent.value if isinstance(parent, ast.Assign | ast.AnnAssign) else None
        if value and _is_run_params(code, value, steps - 1):
            return True
    return False
