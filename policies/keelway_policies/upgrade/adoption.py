"""Brings a project under a starter that it was not made from."""

from collections.abc import Mapping

from keelway_policies.model import ProjectModel
from keelway_policies.upgrade.plan import Item, Plan
from keelway_starters.template import File

# A starter's example in these would join the team's pipelines and catalog, and change their runs.
_EXAMPLE_FOLDERS = ("conf", "data", "notebooks", "src", "tests")


def answers_of(project: ProjectModel) -> dict[str, str]:
    package = project.package_name
    return {
        "project_name": str(project.metadata.get("project_name", package)),
        # Not the folder's name, which differs from one clone to the next.
        "repo_name": project.distribution_name,
        "python_package": package,
    }


def add_missing_files(plan: Plan, files: Mapping[str, File]) -> None:
    project = plan.draft.model()
    own = (*_EXAMPLE_FOLDERS, project.settings.conf_source, project.package_dir)
    for path, file in sorted(files.items()):
        is_example = any(path.startswith(f"{folder}/") for folder in own)
        is_second_list = path == "requirements.txt" and bool(project.requirements)
        if is_example or is_second_list:
            continue
        if not plan.draft.exists(path) and not plan.draft.obstacle(path):
            plan.draft.put(path, file)
            plan.changes.append(Item(path, 0, "added by the starter"))
        elif plan.draft.get(path) != file:
            plan.notes.append(Item(path, 0, "Yours stays, though the starter has its own."))
