import ast
import re
from collections.abc import Iterator
from itertools import chain

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_WIRING = re.compile(r"hook_impl|Abstract\w*Data[sS]et")
_IMPORTERS = re.compile(r"importlib\.import_module|__import__|eval|exec|pydoc\.locate|.*\.load_obj")


@rule(
    "no-import-from-config",
    severity=Severity.WARNING,
    example="""
        CONFIG_LOADER_ARGS = {"custom_resolvers": {"load": lambda path: load_obj(path)}}
    """,
    fix="Choose from a dict of the classes that are meant.",
)
def no_import_from_config(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No resolver, hook or dataset imports what a value names.

    It would let anyone who can change config, or pass a parameter, run any installed code.
    """
    paths = (path for path in project.python_paths if path == f"{project.package_dir}/settings.py")
    others = project.python_files_with(
        "hook_impl", "Abstract", matching=_WIRING.search, in_package=True
    )
    for file in chain(filter(None, map(project.files.python, paths)), others):
        for call in file.nodes(ast.Call):
            name = file.qualified(call.func)
            if _IMPORTERS.fullmatch(name) and call.args and not _is_fixed(call.args[0]):
                yield Finding(
                    file.position(call),
                    f"{name.rpartition('.')[2]}() here runs whatever a value names.",
                    "Choose from a dict of the classes that are meant.",
                    subject=name,
                )


def _is_fixed(argument: ast.expr) -> bool:
    """A literal, or text that starts with a literal package."""
    start = (
        argument.values[0] if isinstance(argument, ast.JoinedStr) and argument.values else argument
    )
    return isinstance(start, ast.Constant)
