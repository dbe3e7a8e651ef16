import ast
from collections.abc import Iterator

from keelway.compat import surface
from keelway.errors import did_you_mean
from keelway_policies.deprecations.names import successor
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel, PythonFile
from keelway_policies.model.repository.python_file import BEYOND_PLAIN_IMPORT
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_CATCHES_IT = ("ImportError", "ModuleNotFoundError")


@rule(
    "unknown-import",
    severity=Severity.ERROR,
    minimal=Severity.WARNING,
    kedro=Severity.WARNING,
    example="""
        from kedro.versioning import Journal
    """,
    fix="Remove the import, or use a name that Kedro 1.x documents.",
)
def unknown_import(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every `kedro.*` name that the code uses is one that Keelway has.

    Any other fails when its file is imported, which may be long after the upgrade. A name that has
    a known successor is left to `no-deprecated-api`. An import in a `try` block that catches
    `ImportError`, or one under `if TYPE_CHECKING`, is not reported.
    """
    for file in project.python_files_with("kedro", matching=BEYOND_PLAIN_IMPORT.search):
        reported: set[str] = set()
        for node, dotted in _kedro_names(file):
            missing = surface.first_missing(dotted)
            if missing and missing not in reported and not successor(dotted):
                reported.add(missing)
                if not _is_guarded(file, node):
                    module, _, name = missing.rpartition(".")
                    hint = did_you_mean(name, surface.names(module)).strip()
                    message = f"Keelway has no `{dotted}`."
                    fix = hint or "Remove its use, or replace it."
                    yield Finding(file.position(node), message, fix, dotted)


def _kedro_names(file: PythonFile) -> Iterator[tuple[ast.AST, str]]:
    """Imports come first, so that a name is reported where it is imported."""
    found: list[tuple[ast.AST, str]] = [
        (alias, f"{statement.module}.{alias.name}".removesuffix(".*"))
        for statement in file.nodes(ast.ImportFrom)
        if not statement.level
        for alias in statement.names
    ]
    found += [(alias, alias.name) for each in file.nodes(ast.Import) for alias in each.names]
    # A module's name is a likely one for a variable too, as in `pipeline.nodes`.
    variables = {each.arg for each in file.nodes(ast.arg)}
    variables |= {each.id for each in file.nodes(ast.Name) if isinstance(each.ctx, ast.Store)}
    if any(
        name == "kedro" or (name.startswith("kedro.") and surface.exists(name)) for _, name in found
    ):
        inner = {each.value for each in file.nodes(ast.Attribute)}
        chains = (each for each in file.nodes(ast.Attribute) if each not in inner)
        found += [
            (each, file.qualified(each))
            for each in chains
            if ast.unparse(each).partition(".")[0] not in variables
        ]
    return ((node, name) for node, name in found if name.startswith("kedro."))


def _is_guarded(file: PythonFile, node: ast.AST) -> bool:
    guards: list[ast.AST] = [
        each for each in file.nodes(ast.If) if "TYPE_CHECKING" in ast.unparse(each.test)
    ]
    for block in file.nodes(ast.Try):
        caught = (ast.unparse(each.type) if each.type else "ImportError" for each in block.handlers)
        guards += [block] * any(name in text for text in caught for name in _CATCHES_IT)
    return any(node in ast.walk(guard) for guard in guards)
