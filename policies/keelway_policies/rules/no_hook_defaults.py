import ast
import inspect
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-hook-defaults",
    severity=Severity.ERROR,
    example="""
        @hook_impl
        def before_node_run(self, node, inputs=None): ...
    """,
    fix="Remove the default.",
)
def no_hook_defaults(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A hook's parameters have no defaults.

    pluggy passes nothing to a parameter that has one, so the hook runs on the default.
    """
    for file in project.python_files_with("hook_impl"):
        for function in file.functions:
            marks = (
                mark.func if isinstance(mark, ast.Call) else mark
                for mark in function.decorator_list
            )
            if not any(file.qualified(mark).endswith("hook_impl") for mark in marks):
                continue
            positional = [*function.args.posonlyargs, *function.args.args]
            for argument in positional[len(positional) - len(function.args.defaults) :]:
                if argument.arg in _arguments_of(function.name):
                    yield Finding(
                        file.position(argument),
                        f"The hook {function.name} will always get its default for "
                        f"'{argument.arg}', never the run's value.",
                        "Remove the default.",
                        subject=f"{function.name}.{argument.arg}",
                    )


def _arguments_of(hook: str) -> set[str]:
    from keelway.hooks import specs

    classes = (each for each in vars(specs).values() if isinstance(each, type))
    found = (getattr(each, hook) for each in classes if hook in vars(each))
    return {name for spec in found for name in inspect.signature(spec).parameters}
