"""Deprecated names in Python: in imports, behind attributes, and in strings."""

import ast
import re
from collections.abc import Iterator

from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.names import Successor
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import layout
from keelway_policies.findings import Edit

_DOTTED = re.compile(r"\w+(\.\w+)*")
_RELATIVE = re.compile(r"from\s+(\.[\w.]*)\s+import\b")
_TYPE_KEYS = ("type", "dataset")


def find(code: Code) -> Iterator[Use]:
    for statement in code.file.nodes(ast.ImportFrom):
        yield from _in_from_import(code, statement)
    for plain in code.file.nodes(ast.Import):
        yield from _in_plain_import(code, plain)
    yield from _behind_attributes(code)
    yield from _in_strings(code)


def _mechanical(code: Code, found: Successor | None) -> str:
    """The new name, if a program may put it in."""
    is_loader = found and found.name == "kedro.config.OmegaConfigLoader"
    return found.name if found and (not is_loader or code.surroundings.may_swap_loader) else ""


def _module_of(code: Code, statement: ast.ImportFrom) -> str:
    return code.absolute("." * statement.level + (statement.module or ""))


def _in_from_import(code: Code, statement: ast.ImportFrom) -> Iterator[Use]:
    module = _module_of(code, statement)
    found = {alias: code.successor(f"{module}.{alias.name}") for alias in statement.names}
    if statement.names[0].name == "*":
        yield from _through_star(code, statement)
    if not any(found.values()) or _is_fallback(code, statement):
        return
    targets = {alias: _mechanical(code, each) for alias, each in found.items()}
    modules = {target.rpartition(".")[0] or module for target in targets.values()}
    for alias, each in found.items():
        if each is None:
            continue
        edits: tuple[Edit, ...] = ()
        if targets[alias]:
            edits = _moved_import(code, statement, alias, each.name, together=len(modules) == 1)
        yield code.use(each.deprecation, alias, edits, f"{module}.{alias.name}", each.name)


def _moved_import(
    code: Code, statement: ast.ImportFrom, alias: ast.alias, target: str, together: bool
) -> tuple[Edit, ...]:
    module = target.rpartition(".")[0]
    text, edits = _binding(code, alias, target)
    is_twin = any(each is not alias and code.text(each) == text for each in statement.names)
    without = layout.without_item(code.source, *code.file.span(alias))
    if module == _module_of(code, statement):
        return (without if is_twin else code.replace(alias, text), *edits)
    if not module:
        # A module that is no longer inside a package.
        span = code.file.span(statement)
        if len(statement.names) == 1:
            return (code.source.edit(*span, f"import {text}"), *edits)
        return (without, layout.statement_after(code.source, *span, f"import {text}"), *edits)
    if together:
        moved = _from_other_module(code, statement, module)
        return (*moved, code.replace(alias, text), *edits) if moved else ()
    added = f"from {module} import {text}"
    return (without, layout.statement_after(code.source, *code.file.span(statement), added), *edits)


def _from_other_module(code: Code, statement: ast.ImportFrom, module: str) -> tuple[Edit, ...]:
    """A relative import stays one, if the new module lies in the package that it starts from."""
    if not statement.level:
        return code.rename(statement, statement.module or "", module)
    dots = "." * statement.level
    if f"{module}.".startswith(f"{code.absolute(dots)}."):
        module = dots + module[len(code.absolute(dots)) + 1 :]
    written = _RELATIVE.match(code.source.text, code.file.span(statement)[0])
    return (code.source.edit(*written.span(1), module),) if written else ()


def _binding(code: Code, alias: ast.alias, target: str) -> tuple[str, tuple[Edit, ...]]:
    """How to import the new name, and the edits to its mentions. If in doubt, the old one stays."""
    name, local = target.rpartition(".")[2], alias.asname or alias.name
    if name == local:
        return name, ()
    word = re.compile(rf"\b{local}\b")
    is_known_by_name = (
        code.file.path.endswith("__init__.py")
        or code.surroundings.shares(local)
        or any(word.search(str(string.value)) for string in code.strings if _is_code(string))
        or word.search(code.magics)
    )
    is_sole = len(code.scopes.variable(alias).bindings) == 1
    if not alias.asname and is_sole and not is_known_by_name and _is_free(code, target):
        edits = code.rename_variable(alias, local, name)
        if edits is not None:
            return name, edits
    return f"{name} as {local}", ()


def _is_code(string: ast.Constant) -> bool:
    """Whether a string may name a variable, as in `__all__` or a quoted annotation."""
    return re.fullmatch(r"[\w\[\], |]+", str(string.value)) is not None


def _is_free(code: Code, target: str) -> bool:
    """Whether the last part of a dotted name means nothing else in this file."""
    name = target.rpartition(".")[2]
    if name not in code.scopes.names:
        return True
    arguments = [each for each in code.file.nodes(ast.arg) if each.arg == name]
    mentions = [each for each in code.file.nodes(ast.Name) if each.id == name]
    is_same = all(code.scopes.qualified(each) == target for each in mentions)
    return code.file.imports.get(name) == target and is_same and not arguments


def _is_fallback(code: Code, statement: ast.stmt) -> bool:
    """An import under `except ImportError` is there for old versions on purpose."""
    parent = code.scopes.parents[statement]
    caught = (
        ast.unparse(parent.type) if isinstance(parent, ast.ExceptHandler) and parent.type else ""
    )
    return "ImportError" in caught or "ModuleNotFoundError" in caught


def _through_star(code: Code, statement: ast.ImportFrom) -> Iterator[Use]:
    if code.successor(module := _module_of(code, statement)):
        return
    for name in code.file.nodes(ast.Name):
        old = f"{module}.{name.id}"
        if (found := code.successor(old)) and not code.scopes.variable(name).bindings:
            edits = _by_new_import(code, statement, name, _mechanical(code, found))
            yield code.use(found.deprecation, name, edits, old, found.name)


def _in_plain_import(code: Code, statement: ast.Import) -> Iterator[Use]:
    for alias in statement.names:
        if (found := code.successor(alias.name)) and not _is_fallback(code, statement):
            edits = _renamed_module(code, alias, found.name) if found.name else ()
            yield code.use(found.deprecation, alias, edits, alias.name, found.name)


def _renamed_module(code: Code, alias: ast.alias, new: str) -> tuple[Edit, ...]:
    """Without `as`, the statement binds the top package, which other code may go on using."""
    root = alias.name.partition(".")[0]
    if alias.asname or new.startswith(f"{root}."):
        return code.rename(alias, alias.name, new)
    if not (moved := code.successor(root)):
        return code.rename(alias, alias.name, root)
    variable = code.scopes.variable(alias)
    is_imported = all(isinstance(each, ast.alias) for each in variable.bindings)
    if not is_imported or moved.name.partition(".")[0] in code.scopes.names:
        return ()
    mentions = (code.replace(each, moved.name) for each in variable.mentions)
    return (*code.rename(alias, alias.name, new), *mentions)


def _behind_attributes(code: Code) -> Iterator[Use]:
    inner = {attribute.value for attribute in code.file.nodes(ast.Attribute)}
    for chain in code.file.nodes(ast.Attribute):
        if chain in inner or not code.successor(code.file.qualified(chain)):
            continue
        links: list[ast.expr] = [chain]
        while isinstance(links[0], ast.Attribute):
            links.insert(0, links[0].value)
        # The class or the renamed function that the chain passes through, or else its end.
        node = next(
            (
                each
                for each in links
                if _is_class(code, each) or (each is not links[0] and _is_renamed(code, each))
            ),
            chain,
        )
        root, old = (code.absolute(code.scopes.qualified(each)) for each in (links[0], node))
        found, moved_root = code.successor(old), code.successor(root)
        new_root = moved_root.name if moved_root else root
        if not found or not new_root or found.name == new_root + old.removeprefix(root):
            continue
        target = _mechanical(code, found)
        if target.startswith(f"{new_root}.") and not code.surroundings.names.needs_import(
            old, target
        ):
            start, end = code.file.span(links[0])[1], code.file.span(node)[1]
            is_plain = code.source.text[start:end] == old.removeprefix(root)
            edits = (code.source.edit(start, end, target.removeprefix(new_root)),) * is_plain
        else:
            statement = code.scopes.parents[code.scopes.variable(links[0]).bindings[0]]
            assert isinstance(statement, ast.stmt)
            edits = _by_new_import(code, statement, node, target)
        yield code.use(found.deprecation, node, edits, old, found.name)


def _is_class(code: Code, node: ast.expr) -> bool:
    return code.file.qualified(node).rpartition(".")[2][:1].isupper()


def _is_renamed(code: Code, node: ast.expr) -> bool:
    """Kedro's renamed modules are left to the end of the chain, which its packages offer."""
    old = code.absolute(code.file.qualified(node))
    found = None if old.startswith("kedro") else code.successor(old)
    return found is not None and found.deprecation.old == old and "." in found.name


def _by_new_import(code: Code, near: ast.stmt, node: ast.expr, target: str) -> tuple[Edit, ...]:
    if "." not in target or not _is_free(code, target) or not _DOTTED.fullmatch(code.text(node)):
        return ()
    module, _, name = target.rpartition(".")
    if name in code.scopes.names:
        return (code.replace(node, name),)
    added = f"from {module} import {name}"
    return code.replace(node, name), layout.statement_after(
        code.source, *code.file.span(near), added
    )


def _in_strings(code: Code) -> Iterator[Use]:
    """A dataset's type in a dict or a call, and any full name, as `mock.patch` takes."""
    types = {each.value for each in code.file.nodes(ast.keyword) if each.arg in _TYPE_KEYS}
    for mapping in code.file.nodes(ast.Dict):
        pairs = zip(mapping.keys, mapping.values, strict=True)
        types.update(value for key, value in pairs if getattr(key, "value", None) in _TYPE_KEYS)
    for string in code.strings:
        old = str(string.value)
        if len(old) > 200 or not _DOTTED.fullmatch(old):
            continue
        is_type = string in types and ("." in old or code.uses_framework)
        names, package = code.surroundings.names, code.surroundings.project.package_name
        if found := names.of_type(old, package) if is_type else names.in_text(old):
            edits = code.rename(string, old, found.name) if _mechanical(code, found) else ()
            yield code.use(found.deprecation, string, edits, old, found.name)
