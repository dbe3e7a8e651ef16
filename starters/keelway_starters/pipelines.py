"""Adds a pipeline's code, tests and config to a project, and finds them again."""

import shutil
import tempfile
from pathlib import Path

import tomlkit

from keelway.errors import did_you_mean
from keelway.project import Project
from keelway_starters.creation import write_files
from keelway_starters.errors import StarterError
from keelway_starters.layers import stack
from keelway_starters.names import check_module_name
from keelway_starters.packaged import TEMPLATES
from keelway_starters.template import Template


class PipelineFiles:
    def __init__(self, project: Project, name: str, env: str) -> None:
        check_module_name(name, "a pipeline")
        self._project, self._name = project, name
        package = (project.source_dir or project.path).joinpath(*project.package_name.split("."))
        self._code = package / "pipelines" / name
        self._tests = project.path / "tests" / "pipelines" / name
        self._config = project.path / project.settings.CONF_SOURCE / env

    def create(self, template_folder: Path | None, with_config: bool) -> list[Path]:
        """Returns what it wrote. A test or a config file that is there already is kept."""
        if self._code.exists():
            raise StarterError(f"{self._code} exists already. Choose another name.")
        if with_config:
            self._check_environment()
        template = self._template(template_folder)
        places = {"tests": self._tests, "config": self._config if with_config else None}
        written = []
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, self._name)
            write_files(template, template.files(), draft)
            for file in sorted(filter(Path.is_file, draft.rglob("*"))):
                first, *rest = file.relative_to(draft).parts
                place = places.get(first, self._code / first)
                if place and not (target := place.joinpath(*rest)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, target)
                    written.append(target)
        (self._code.parent / "__init__.py").touch()
        return written

    def _template(self, folder: Path | None) -> Template:
        own = self._project.path / "templates" / "pipeline"
        folder = folder or (own if own.is_dir() else TEMPLATES / "parts" / "pipeline")
        pyproject = (self._project.path / "pyproject.toml").read_text(encoding="utf-8-sig")
        answers = {
            "pipeline_name": self._name,
            "python_package": self._project.package_name,
            # A Kedro project goes on importing from kedro, so that it can switch back.
            "framework": "keelway" if "keelway" in tomlkit.parse(pyproject)["tool"] else "kedro",
        }
        return Template(stack(folder, answers, TEMPLATES), answers, platform_source="")

    def existing(self) -> list[Path]:
        self._check_environment()
        config = [
            self._config / f"{kind}{separator}{self._name}{suffix}"
            for kind in ("parameters", "catalog")
            for separator in "_/"
            for suffix in (".yml", ".yaml")
        ]
        found = [path for path in (self._code, self._tests, *config) if path.exists()]
        if not found:
            others = (folder.parent.name for folder in self._code.parent.glob("*/__init__.py"))
            hint = did_you_mean(self._name, others)
            raise StarterError(f"The project has no pipeline '{self._name}'.{hint}")
        return found

    def _check_environment(self) -> None:
        if not self._config.is_dir():
            raise StarterError(f"{self._config} is not a folder. Create it, or give another --env.")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
