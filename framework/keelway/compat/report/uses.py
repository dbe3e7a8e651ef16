"""Finds the names of Kedro's that Python files use and Keelway lacks."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from keelway.compat import surface

# Private attributes of Kedro's classes that Keelway's lack, where the name alone is telling.
PRIVATE_ATTRIBUTES = frozenset(
    """
    _add_from_config _clear_version_cache _dataset_patterns _default_runtime_patterns
    _destructive_merge _fetch_latest_save_version
    _get_globals_value _get_runtime_value _globals_oc _lazy_datasets _nodes_by_input _nodes_by_name
    _nodes_by_output _register_globals_resolver _register_runtime_params_resolver _release_datasets
    _resolve_credentials _resolve_environment_variables _resolved_configs _runtime_params_oc
    _set_manager_datasets _soft_merge _suggest_resume_scenario _toposorted_groups _toposorted_nodes
    _user_catch_all_pattern _validate_catalog _validate_nodes
    """.split()  # noqa: SIM905
)
_NOT_SOURCE = ("__pycache__", "node_modules", "site-packages")
_CATCHES_IMPORT = r"\b(ImportError|ModuleNotFoundError|Exception)\b"


class Lack(NamedTuple):
    path: Path
    line: int
    cause: str


def files_under(folder: Path, *suffixes: str) -> Iterator[Path]:
    """Without hidden folders and virtual environments."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name[0] == "." or name in _NOT_SOURCE)
            and not any(Path(parent, name, it).exists() for it in ("pyvenv.cfg", "conda-meta"))
        )
        yield from (Path(parent, name) for name in sorted(files) if name.endswith(suffixes))


def lacks_in(paths: Iterable[Path]) -> list[Lack]:
    """Of the files of one project or plugin. One that cannot be read is a finding too."""
    lacks, private, defined = [], [], set()
    for path in paths:
        try:
            source = path.read_bytes()
            if b"kedro" not in source and not any(
                it.encode() in source for it in PRIVATE_ATTRIBUTES
            ):
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # About escapes in other people's strings.
                tree = ast.parse(source)
        except (OSError, SyntaxError, ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None) or 1
            lacks.append(Lack(path, line, f"It cannot be read ({type(error).__name__})."))
            continue
        lines: dict[str, int] = {}
        for line, name in sorted(_kedro_names(tree)):
            lines.setdefault(surface.first_missing(name), line)
        lacks += [Lack(path, line, f"Keelway has no {it}.") for it, line in lines.items() if it]
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                defined.add(node.name)
            elif isinstance(node, ast.Attribute) and node.attr in PRIVATE_ATTRIBUTES:
                if isinstance(node.ctx, ast.Store):
                    defined.add(node.attr)
                private.append((path, node))
    return lacks + [
        Lack(
            path, node.lineno, f"Keelway's classes have no {node.attr}, which is private to Kedro."
        )
        for path, node in private
        if node.attr not in defined
    ]


def _kedro_names(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Dotted names with their lines: those imported, reached through an import, or patched."""
    nodes = list(_running(tree))
    imported: dict[str, str] = {}
    for node in nodes:
        for local, name, bound in _imports(node):
            imported[local] = bound
            yield node.lineno, name  # type: ignore[attr-defined]
    # A module's name is a likely one for a variable too, as in `pipeline.nodes`.
    variables = {it.arg for it in nodes if isinstance(it, ast.arg)}
    variables |= {it.id for it in nodes if isinstance(it, ast.Name) and type(it.ctx) is ast.Store}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first: ast.expr = node.value
            rest = [node.attr]
            while isinstance(first, ast.Attribute):
                rest.insert(0, first.attr)
                first = first.value
            if isinstance(first, ast.Name) and first.id in imported.keys() - variables:
                home = imported[first.id]
                if surface.exists(home) and not _is_also_a_name(home):
                    yield node.lineno, ".".join([home, *rest])
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            name = str(node.args[0].value)
            if called in ("patch", "setattr", "import_module") and name.startswith("kedro."):
                yield node.lineno, name


def _is_also_a_name(module: str) -> bool:
    parent, _, name = module.rpartition(".")
    return name in surface.names(parent)


def _imports(node: ast.AST) -> list[tuple[str, str, str]]:
    """For each import from Kedro: the local name, what is imported, and what the name holds."""
    found = []
    for it in node.names if isinstance(node, ast.Import) else ():
        top = it.name.partition(".")[0]
        found.append((it.asname or top, it.name, it.name if it.asname else top))
    if isinstance(node, ast.ImportFrom) and not node.level:
        for it in node.names:
            name = f"{node.module}.{it.name}".removesuffix(".*")
            found.append((it.asname or it.name, name, name))
    return [item for item in found if item[1].partition(".")[0] == "kedro"]


def _running(tree: ast.AST) -> Iterator[ast.AST]:
    """Without code for type checkers. Of a guarded import, only the branch that Keelway takes."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            children = [*node.orelse]
        elif isinstance(node, ast.Try):
            caught = (ast.unparse(it.type) if it.type else "Exception" for it in node.handlers)
            tried = [name for statement in node.body for _, name, _ in _imports(statement)]
            if tried and re.search(_CATCHES_IMPORT, " ".join(caught)):
                fails = any(map(surface.first_missing, tried))
                children = [*(node.handlers if fails else node.body + node.orelse), *node.finalbody]
        pending += reversed(children)
