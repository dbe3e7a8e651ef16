import inspect
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.hooks import hook_specs, marked_hooks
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
        for function, hook in marked_hooks(file):
            spec = hook_specs().get(hook)
            positional = [*function.args.posonlyargs, *function.args.args]
            for argument in positional[len(positional) - len(function.args.defaults) :]:
                if spec and argument.arg in inspect.signature(spec).parameters:
                    yield Finding(
                        file.position(argument),
                        f"The hook {function.name} will always get its default for "
                        f"'{argument.arg}', never the run's value.",
                        "Remove the default.",
                        subject=f"{function.name}.{argument.arg}",
                    )
