"""Makes a new project: all of it, or nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from keelway_ci import NO_CI, is_ci_file
from keelway_starters.errors import StarterError
from keelway_starters.layers import variables_of
from keelway_starters.names import NAMES, check_folder_name, check_package_name, check_project_name
from keelway_starters.questions import ask, check_answers
from keelway_starters.record import Record, write_record
from keelway_starters.rendering import files_of, layers_of, record_of, template_of
from keelway_starters.scripts import run_scripts
from keelway_starters.template import File, Template


def create_project(wanted: Record, parent: Path, *, asking: bool) -> Path:
    with tempfile.TemporaryDirectory() as cache:
        layers, revision = layers_of(wanted, Path(cache))
        answers = ask(layers, wanted.answers, wanted.platform_source) if asking else wanted.answers
        if "project_name" in answers:
            check_project_name(str(answers["project_name"]))
        if "ci" in answers and "ci" not in variables_of(layers):
            answers = {"_ci": answers["ci"]} | {k: v for k, v in answers.items() if k != "ci"}
        check_answers(layers, answers)
        record = replace(wanted, answers=answers, revision=revision)
        if answers != wanted.answers:
            # An answer may bring in optional layers.
            layers, _ = layers_of(replace(wanted, answers=answers), Path(cache))
        template = template_of(layers, record)
        check_folder_name(template.folder_name)
        if "python_package" in template.values:
            check_package_name(str(template.values["python_package"]))
        # Recorded though nobody typed them, so that no later starter can rename the project.
        names = {name: template.values[name] for name in NAMES if name in template.values}
        project = parent / template.folder_name
        answers = names | answers | {"_ci": _ci_system(template)}
        _place(template, replace(record, answers=answers), project)
    return project


def _ci_system(template: Template) -> str:
    """It is recorded, so that a later default cannot give a project a second CI system."""
    if "_ci" in template.values:
        return str(template.values["_ci"] or NO_CI).lower()
    return NO_CI if any(map(is_ci_file, template.files())) else "github"


def _place(template: Template, record: Record, project: Path) -> None:
    with new_folder(project) as draft:
        files = files_of(template, record)
        write_files(template, files, draft)
        # Of the files as rendered: to an upgrade, what a script changed is an edit to keep.
        write_record(draft, record_of(template, record, files))


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Gives a path to build at, which becomes `folder` only if all goes well."""
    if folder.exists() or folder.is_symlink():
        raise StarterError(f"{folder} exists already. Choose another name, or move it away.")
    try:
        with tempfile.TemporaryDirectory(prefix=".keelway-new-", dir=folder.parent) as scratch:
            yield (draft := Path(scratch, folder.name))
            draft.rename(folder)
    except OSError as error:
        raise StarterError(f"{folder} cannot be created: {error.strerror}.") from error


def write_files(template: Template, files: dict[str, File], project: Path) -> None:
    project.mkdir()
    run_scripts("pre_gen_project", template, project)
    for path, (content, is_executable) in files.items():
        target = project / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        if is_executable:
            target.chmod(target.stat().st_mode | 0o111)
    run_scripts("post_gen_project", template, project)
