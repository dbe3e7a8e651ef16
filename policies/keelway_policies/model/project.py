"""Everything that rules can ask about a project. Each part is read when first asked for."""

import ast
import os
import posixpath
import re
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from keelway.errors import Position
from keelway_ci import is_ci_file
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.config.catalog import Catalog, Dataset
from keelway_policies.model.config.environments import Environment, read_environments
from keelway_policies.model.config.folder import ConfigFile, ConfigFolder
from keelway_policies.model.python.evaluator.machine import Machine
from keelway_policies.model.python.pipelines import Pipelines, evaluate_pipelines
from keelway_policies.model.python.settings import Settings, read_settings
from keelway_policies.model.repository import commands
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.notebooks import Notebook
from keelway_policies.model.repository.python_file import PythonFile
from keelway_policies.model.repository.requirements import Requirement, read_requirements, table
from keelway_policies.model.repository.scripts import is_script, repository_ci_files
from keelway_policies.model.repository.tracking import Repository, repository_root

STRUCTURED = (".yml", ".yaml", ".json")
_HIDDEN = re.compile(r"/\.[^./]")
_CATALOG_HOOK = re.compile(r"def (after_(catalog|context)_created|before_pipeline_run)\b")
_ADDITION = re.compile(r"catalog\.add|catalog\[.{1,200}\]\s*=[^=]|config_loader\[.(catalog|param)")


class ProjectModel:
    """A project as the gate has read it, without running any of its code.

    Each part is read when first asked for. Every path is relative to `root`.

    Attributes:
        root: The folder that holds `pyproject.toml`.
    """

    def __init__(self, root: Path, boundary: Path | None = None, deep: float | None = None):
        """Nothing outside `boundary` is read. `deep` is the seconds that importing may take."""
        self.root = root.resolve()
        self.deep = deep
        self.files = Files(self.root, boundary or repository_root(self.root) or self.root)
        self.repository = Repository(self.root)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The `[tool.keelway]` or `[tool.kedro]` table."""
        tools = table(self.files.toml("pyproject.toml"), "tool")
        return table(tools, "keelway") or table(tools, "kedro")

    @cached_property
    def is_kedro(self) -> bool:
        """Whether it has yet to adopt Keelway."""
        has_table = bool(table(self.files.toml("pyproject.toml"), "tool", "keelway"))
        return not has_table and all(each.name != "keelway" for each in self.requirements)

    @cached_property
    def package_name(self) -> str:
        """The name of its Python package, or an empty text if `pyproject.toml` gives none."""
        name = self.metadata.get("package_name")
        if isinstance(name, str) and all(part.isidentifier() for part in name.split(".")):
            return name
        self.files.report(self.metadata_position("package_name"), "it gives no valid package_name")
        return ""

    @property
    def distribution_name(self) -> str:
        """The name that it is installed under, in the normalised spelling."""
        name = table(self.files.toml("pyproject.toml"), "project").get("name", self.package_name)
        return canonicalize_name(str(name))

    @property
    def source_dir(self) -> str:
        """The folder that holds its package, such as `src`."""
        return posixpath.normpath(str(self.metadata.get("source_dir", "src")).replace("\\", "/"))

    @property
    def package_dir(self) -> str:
        """The folder of its package, such as `src/churn`."""
        return posixpath.normpath(posixpath.join(self.source_dir, *self.package_name.split(".")))

    def absolute_name(self, name: str, path: str) -> str:
        """Internal: a dotted name from the file at `path`, with any leading dots worked out."""
        if not (level := len(name) - len(name.lstrip("."))):
            return name
        package = posixpath.relpath(path, self.source_dir).split("/")[:-level]
        return ".".join([*package, name[level:]])

    def metadata_position(self, key: str) -> Position:
        """Where a key of `metadata` stands in `pyproject.toml`."""
        source = self.files.read("pyproject.toml")
        return source.find(rf"^[ \t]*{key}\s*=") if source else Position("pyproject.toml", 1)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What it requires, from `pyproject.toml` and its requirements files."""
        return read_requirements(self.files)

    @cached_property
    def paths(self) -> list[str]:
        """The files that could be committed: the package's, and others that git does not ignore."""
        own = f"{self.package_dir}/"
        found = {p for p in self.files.paths if p.startswith(own) or not self.repository.ignores(p)}
        # The package may lie in, or hold, a folder that is not searched.
        tracked = (p for p in self.repository.tracked - found if p.startswith(own))
        return sorted(found.union(p for p in tracked if p.endswith(".py") and self.files.exists(p)))

    @cached_property
    def python_paths(self) -> list[str]:
        """The Python files among `paths`."""
        return [path for path in self.paths if path.endswith(".py")]

    @property
    def python_files(self) -> Iterator[PythonFile]:
        """Every Python file. Each pass may parse them anew, so prefer `python_files_with`."""
        return self.python_files_with("")

    def python_files_with(
        self,
        *words: str,
        matching: Callable[[str], object] = lambda text: True,
        in_package: bool = False,
    ) -> Iterator[PythonFile]:
        """The Python files whose text has one of the words, and passes the test `matching`.

        Only those are parsed. With `in_package`, tests, scripts and DAGs are left out.
        """
        folder = f"{self.package_dir}/" if in_package else ""
        for path in self.python_paths:
            source = self.files.peek(path) if path.startswith(folder) else None
            if source is None or not any(map(source.text.__contains__, words)):
                continue
            if matching(source.text) and (file := self.files.python(path)):
                yield file

    @cached_property
    def notebooks(self) -> list[Notebook]:
        """The Jupyter notebooks among `paths` that could be read."""
        return [n for p in self.paths if p.endswith(".ipynb") and (n := self.files.notebook(p))]

    @cached_property
    def ci_files(self) -> list[SourceFile]:
        """Its own, and those of the repository that it lies in, whose paths start with `../`."""
        paths = [*filter(is_ci_file, self.paths), *repository_ci_files(self.files)]
        return [source for path in paths if (source := self.files.read(path))]

    @cached_property
    def scripts(self) -> list[SourceFile]:
        """Shell scripts, Makefiles, Dockerfiles, CI files, and other YAML outside the config."""
        conf = f"{self.settings.conf_source}/"
        paths = [p for p in self.paths if not p.startswith(conf) and is_script(p, self.files)]
        read = [source for path in paths if (source := self.files.read(path))]
        return list(dict.fromkeys([*read, *self.ci_files]))

    @cached_property
    def command_lines(self) -> list[commands.CommandLine]:
        """Every call of `keelway` or `kedro` in scripts, config, Python files and notebooks."""
        found = [line for book in self.notebooks for line in commands.in_notebook(book)]
        for source in (*self.scripts, *(file.source for file in self.config_files)):
            if commands.MENTION.search(source.text):
                found += commands.in_script(source)
        names = ("kedro", "keelway", "KEDRO", "KEELWAY")
        for file in self.python_files_with(*names, matching=commands.MENTION_IN_PYTHON.search):
            found += commands.in_python(file)
        return sorted(found, key=lambda line: line.position)

    @cached_property
    def settings(self) -> Settings:
        """Internal: what `settings.py` sets, as far as that can be told without running it."""
        return read_settings(self._machine, self.files, f"{self.package_dir}/settings.py")

    @property
    def has_config_within(self) -> bool:
        """Internal: whether its config folder is in the repository, and so may be read."""
        folder = self.settings.conf_source
        real = Path(os.path.realpath(self.root / folder))
        return "://" not in folder and real.is_relative_to(self.files.boundary)

    @cached_property
    def config_paths(self) -> list[str]:
        """Every file in the config folder, but for hidden ones that git ignores."""
        folder = self.settings.conf_source
        if not self.has_config_within:
            position = Position(f"{self.package_dir}/settings.py", 1)
            self.files.report(position, "its CONF_SOURCE lies outside the repository")
            return []
        paths = self.paths if folder == "." else self.files.under(folder)
        return [p for p in paths if not (_HIDDEN.search(p) and self.repository.ignores(p))]

    @cached_property
    def config_files(self) -> list[ConfigFile]:
        """The YAML and JSON files among `config_paths` that could be read."""
        found = []
        for path in self.config_paths:
            if path.lower().endswith(STRUCTURED) and not _HIDDEN.search(path):
                source, document = self.files.read(path), self.files.yaml(path)
                if source and document:
                    found.append(ConfigFile(source, document, self.environment_of(path)))
        return found

    def environment_of(self, path: str) -> str:
        """The environment that a config file is in, or an empty text if it is in none."""
        folder, slash, _ = posixpath.relpath(path, self.settings.conf_source).partition("/")
        return folder if slash else ""

    @cached_property
    def environments(self) -> dict[str, Environment]:
        """Internal: the config of each environment, by name."""
        folder = ConfigFolder(
            self.files, self.settings, self.config_paths, self.config_files, self.has_config_within
        )
        return read_environments(folder, self.repository)

    @cached_property
    def catalogs(self) -> dict[str, Catalog]:
        """Internal: the datasets of each environment, by its name."""
        return {name: Catalog(each, self.pipelines) for name, each in self.environments.items()}

    def catalogs_but(self, environments: Container[str]) -> list[Catalog]:
        """Internal: all of them if none would be left, since a project must be judged somewhere."""
        others = [catalog for name, catalog in self.catalogs.items() if name not in environments]
        return others or list(self.catalogs.values())

    @cached_property
    def may_add_datasets(self) -> bool:
        """Internal: whether its own code may put datasets or parameters in the catalog during a
        run.
        """
        classes = self.settings.values
        if classes.keys() & {"DATA_CATALOG_CLASS", "CONTEXT_CLASS"} or self.settings.has_own_loader:
            return True
        hooks = self.python_files_with(
            "_created", "_run", matching=_CATALOG_HOOK.search, in_package=True
        )
        return any(_ADDITION.search(file.source.text) for file in hooks)

    @property
    def datasets(self) -> list[Dataset]:
        """Once for each environment: its catalog entries, and what factories give to nodes."""
        return [each for catalog in self.catalogs.values() for each in catalog.datasets.values()]

    @property
    def registry_position(self) -> Position:
        """Where `register_pipelines` is defined, to report a fault of a whole pipeline at."""
        path = f"{self.package_dir}/pipeline_registry.py"
        source = self.files.read(path) if self.files.exists(path) else None
        if source is None:
            return self.metadata_position("package_name")
        return source.find(r"^def register_pipelines")

    @cached_property
    def uses_find_pipelines(self) -> bool:
        """Whether its package calls `find_pipelines`."""
        files = self.python_files_with("find_pipelines", in_package=True)
        calls = (file.qualified(call.func) for file in files for call in file.nodes(ast.Call))
        return any(name.endswith(".find_pipelines") for name in calls)

    @cached_property
    def pipelines(self) -> Pipelines:
        """Its registered pipelines, as far as they can be told."""
        if not self.package_name:
            return Pipelines(is_hidden=True)
        static = evaluate_pipelines(self._machine, self.registry_position)
        if self.deep is None:
            return static
        from keelway_policies.model.python.deep import import_pipelines  # Only `--deep` needs it.

        return import_pipelines(self.root, self.deep, static, self.registry_position)

    @property
    def unexported_packages(self) -> list[str]:
        """Internal: the folders in which `find_pipelines` finds no `create_pipeline`."""
        _ = self.pipelines
        paths = (posixpath.join(self.source_dir, *it.split(".")) for it in self._machine.unexported)
        return sorted(map(posixpath.normpath, paths))

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self.files, self.source_dir, self.package_name)
