import ast
import re
from collections.abc import Iterator

from keelway.config.slips import meant_by
from keelway.errors import nearest
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.hooks import hook_specs, marked_hooks
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "invalid-setting",
    severity=Severity.ERROR,
    example="""
        # settings.py
        HOOK = (AuditHooks(),)  # the setting is HOOKS
    """,
    fix="Correct the name or the value.",
)
def invalid_setting(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Each setting and each hook takes effect.

    A run refuses a name in `settings.py` that is nearly a setting's, and a value of the wrong kind.
    It refuses a hook whose name is misspelt, a class in `HOOKS` that has no `@hook_impl`, and a
    misspelt name in the `metrics` of the mlflow hook. A misspelt hook is only a warning in a class
    that `settings.py` does not use.
    """
    path = f"{project.package_dir}/settings.py"
    source = project.files.read(path) if project.files.exists(path) else None
    if source and (refusal := project.settings.refusal):
        name = refusal.split()[0]
        yield Finding(source.find(rf"^[ \t]*{name}\b"), refusal, subject=name)
    named = set(re.findall(r"\w+", source.text if source else ""))
    yield from _misspelt_hooks(project, named | {it.name for it in project.settings.hook_classes})
    yield from _unmarked_hooks(project)
    yield from _misspelt_metrics(project)


def _misspelt_hooks(project: ProjectModel, used: set[str]) -> Iterator[Finding]:
    for file in project.python_files_with("hook_impl", in_package=True):
        owners = {it: owner.name for owner in file.nodes(ast.ClassDef) for it in owner.body}
        for function, name in marked_hooks(file):
            if name not in hook_specs() and (meant := nearest(name, hook_specs())):
                yield Finding(
                    file.position(function),
                    f"{name} is not a hook, so nothing would call it.",
                    f"Did you mean '{meant}'?",
                    subject=name,
                    severity=Severity.ERROR if owners.get(function) in used else Severity.WARNING,
                )


def _unmarked_hooks(project: ProjectModel) -> Iterator[Finding]:
    for each in project.settings.hook_classes:
        for name, position in each.plain_methods.items() if not each.has_marks else ():
            if name in hook_specs():
                subject = f"{each.name}.{name}"
                message = f"{subject} would never be called."
                yield Finding(position, message, "Put @hook_impl above it.", subject)


def _misspelt_metrics(project: ProjectModel) -> Iterator[Finding]:
    produced = project.pipelines.writers
    if not project.pipelines.is_complete or project.may_add_datasets:
        return
    for catalog in project.catalogs.values():
        options = catalog.environment.approved_hooks.get("mlflow")
        names = options.get("metrics") if isinstance(options, dict) else None
        for name in map(str, names) if isinstance(names, list) else ():
            is_unknown = name not in produced and name not in catalog.datasets
            if is_unknown and (meant := meant_by(name, produced)):
                position = catalog.environment.locate("hooks", "mlflow", "metrics")
                message = f"The mlflow hook's metrics name no dataset '{name}'."
                yield Finding(position, message, f"Did you mean '{meant}'?", name)
