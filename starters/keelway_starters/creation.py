"""Makes a new project: all of it, or nothing."""

import tempfile
from dataclasses import replace
from pathlib import Path

from keelway_starters.errors import StarterError
from keelway_starters.names import NAMES, check_folder_name, check_package_name, check_project_name
from keelway_starters.questions import ask, check_answers
from keelway_starters.record import Record, write_record
from keelway_starters.rendering import files_of, hashes_of, layers_of
from keelway_starters.scripts import run_scripts
from keelway_starters.template import File, Template


def create_project(wanted: Record, parent: Path, *, asking: bool) -> Path:
    with tempfile.TemporaryDirectory() as cache:
        layers, revision = layers_of(wanted, Path(cache))
        answers = ask(layers, wanted.answers, wanted.platform_source) if asking else wanted.answers
        if "project_name" in answers:
            check_project_name(str(answers["project_name"]))
        check_answers(layers, answers)
        record = replace(wanted, answers=answers, revision=revision)
        if answers != wanted.answers:
            # An answer may bring in optional layers.
            layers, _ = layers_of(replace(wanted, answers=answers), Path(cache))
        template = Template(layers, answers, wanted.platform_source)
        check_folder_name(template.folder_name)
        if "python_package" in template.values:
            check_package_name(str(template.values["python_package"]))
        # Recorded though nobody typed them, so that no later starter can rename the project.
        names = {name: template.values[name] for name in NAMES if name in template.values}
        project = parent / template.folder_name
        _place(template, replace(record, answers=names | answers), project)
    return project


def _place(template: Template, record: Record, project: Path) -> None:
    if project.exists() or project.is_symlink():
        raise StarterError(f"{project} exists already. Choose another name, or move it away.")
    files = files_of(template, record)
    try:
        with tempfile.TemporaryDirectory(prefix=".keelway-new-", dir=project.parent) as scratch:
            draft = Path(scratch, project.name)
            write_files(template, files, draft)
            # Of the files as rendered: to an upgrade, what a script changed is an edit to keep.
            write_record(draft, replace(record, files=hashes_of(files)))
            draft.rename(project)
    except OSError as error:
        raise StarterError(f"{project} cannot be created: {error.strerror}.") from error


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
