"""A migration's renamed files and folders, and the code that refers to them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from keelway_policies.deprecations import own_modules
from keelway_policies.model import ProjectModel
from keelway_policies.upgrade.plan import Item
from keelway_starters.migrations import Migration, Renames

_REFERRING = (".py", ".ipynb", ".toml", ".cfg", ".ini", ".yml", ".yaml", ".json")


def moved(path: str, renames: Renames) -> str:
    """Where a file goes, by its own name or by a folder's."""
    for old, new in renames.items():
        is_done = f"{path}/".startswith(f"{new}/") and new.startswith(old)
        if f"{path}/".startswith(f"{old}/") and not is_done:
            return new + path.removeprefix(old)
    return path


def with_modules(migration: Migration, project: ProjectModel) -> Migration:
    """A file that moves within the package renames a module too."""
    package = f"{project.package_name}."
    pairs = (
        [own_modules.module_name(project, path) for path in pair]
        for pair in migration.files.items()
    )
    modules = {
        old: new for old, new in pairs if old.startswith(package) and new.startswith(package)
    }
    return replace(migration, names={**modules, **migration.names})


def references(migration: Migration, project: ProjectModel) -> Iterator[Item]:
    """The lines that name an old path, or import a module that has left the package."""
    renamed = with_modules(migration, project).names
    for old, new in migration.files.items():
        if not project.files.exists(new):
            continue
        # In code, a bare word such as `sql` is a path only if a slash follows it.
        end = r"(?![\w-])" if re.search("[/.]", old) else "/"
        in_code, module = re.escape(old) + end, own_modules.module_name(project, old)
        if "." in module and module not in renamed:
            in_code += rf"|{re.escape(module)}\b"
        paths = (it for it in project.paths if it.endswith(_REFERRING) and it[0] != ".")
        searched = dict.fromkeys(filter(None, map(project.files.peek, paths)), in_code)
        searched |= dict.fromkeys(project.scripts, re.escape(old) + r"(?![\w-])")
        for source, pattern in searched.items():
            is_mentioned = old in source.text or (module and module in source.text)
            for number, line in enumerate(source.lines, 1) if is_mentioned else ():
                rest = line if new in old else line.replace(new, "")
                if re.search(rf"(?<![\w-])(?:{pattern})", rest):
                    text = f"`{old}` is now `{new}` (migration {migration.name})."
                    yield Item(source.path, number, text, is_blocking=True)


def broken_imports(project: ProjectModel, path: str) -> Iterator[Item]:
    """The relative imports of a file in another package than before, that lead nowhere now."""
    file = project.files.python(path) if path.endswith(".py") else None
    for statement in file.nodes(ast.ImportFrom) if file else ():
        written = "." * statement.level + (statement.module or statement.names[0].name)
        module = own_modules.absolute(project, path, written)
        if statement.level and (module[0] == "." or not own_modules.module_path(project, module)):
            text = f"This file has moved, so `{written}` is not where it was. Correct the import."
            yield Item(path, statement.lineno, text, is_blocking=True)
