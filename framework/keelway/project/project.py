import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from keelway.errors import ProjectError
from keelway.pipeline import Pipeline
from keelway.planning import observation
from keelway.project.discovery import DEFAULT, Search, being_registered, pipeline_folders
from keelway.project.metadata import find_root, read_metadata
from keelway.project.settings import Settings


class Project:
    """A project on disk: its settings and its pipelines. Several can be open at once.

    Args:
        path: The project's folder, or any folder inside it. By default the working folder.
        package_name: Give it where the code is an installed package, and `path` only holds config
            and data.

    Raises:
        ProjectError: There is no project there, or its package cannot be found.

    Example:
        >>> sorted(Project("flight-ops").pipelines())
        ['__default__', 'ingest', 'report']
    """

    #: What Kedro's process-wide `settings` and `pipelines` stand for. Keelway itself ignores it.
    last_opened: "ClassVar[Project | None]" = None

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, package_name: str | None = None
    ) -> None:
        start = Path(path or Path.cwd()).expanduser().resolve()
        self.path = start
        self.source_dir: Path | None = None
        self._registered: dict[str, Pipeline] | None = None
        # By name, why `find_pipelines` has left a pipeline out.
        self._left_out: dict[str, ProjectError] = {}
        if package_name is None:
            # A misspelt folder must not open the project that lies around it.
            metadata = read_metadata((start.exists() and find_root(start)) or start)
            self.path, self.source_dir = metadata.path, metadata.source_dir
            self.package_name, self.name = metadata.package_name, metadata.project_name
            self.is_kedro = metadata.is_kedro
            self._make_importable(metadata.source_dir)
        else:
            self.package_name = self.name = package_name
            self.is_kedro = False
            spec = find_spec(package_name.partition(".")[0])
            folders = (spec and spec.submodule_search_locations) or ()
            observation.start(package_name, next(iter(folders), None))
            Project.last_opened = self

    def _make_importable(self, source_dir: Path) -> None:
        folder = source_dir.joinpath(*self.package_name.split("."))
        imported = getattr(sys.modules.get(self.package_name), "__path__", None)
        if imported and folder.is_dir() and folder not in (Path(p).resolve() for p in imported):
            raise ProjectError(
                f"Another package named {self.package_name} is imported already, from "
                f"{next(iter(imported))}. Open {self.path} in a process of its own."
            )
        if str(source_dir) not in sys.path:
            sys.path.insert(0, str(source_dir))
        # At once, so that a second project of this name is refused instead of shadowing this one.
        if find_spec(self.package_name.partition(".")[0]) is None:
            raise ProjectError(f"{folder} is missing. Check package_name in pyproject.toml.")
        observation.start(self.package_name, str(folder))
        Project.last_opened = self
        import_module(self.package_name)

    @cached_property
    def settings(self) -> Settings:
        """The project's `settings.py`, laid over the defaults. It is imported when first used."""
        module = f"{self.package_name}.settings"
        given = vars(import_module(module)) if find_spec(module) else {}
        return Settings(given)

    @property
    def state_dir(self) -> Path:
        """Where run history is kept."""
        return self.path / (os.environ.get("KEELWAY_STATE_DIR") or self.settings.STATE_DIR)

    def pipelines(self, only: Collection[str] | None = None) -> dict[str, Pipeline]:
        """The registered pipelines. With `only`, the others are imported only if need be."""
        if (
            self._registered is None
            and only
            and set(only) <= set(pipeline_folders(self.package_name))
        ):
            # A registry that builds one pipeline from others misses them here, and gets them below.
            with suppress(KeyError):
                some = self._register(only)
                if some.keys() >= set(only):
                    return some
        if self._registered is None:
            self._registered = self._register(None)
        return self._registered

    def imported_pipelines(self) -> list[Pipeline]:
        """Internal: all the registered pipelines if they have been imported, and otherwise none."""
        return list((self._registered or {}).values())

    def require_whole(self, names: Collection[str], registered: Mapping[str, Pipeline]) -> None:
        """Internal: raise if one of these pipelines may lack the nodes of one that could not be
        imported.
        """
        folders = pipeline_folders(self.package_name) if self._left_out else []
        found = {it for name in folders if name in registered for it in registered[name].nodes}
        for broken, problem in self._left_out.items():
            for name in names:
                is_sum = name in registered and found <= set(registered[name].nodes)
                if name in (broken, DEFAULT) or (is_sum and name not in folders):
                    raise problem

    def _register(self, only: Collection[str] | None) -> dict[str, Pipeline]:
        _ = self.settings  # Projects count on settings.py being imported before their pipelines.
        module = f"{self.package_name}.pipeline_registry"
        token = being_registered.set(Search(self.package_name, only, self._left_out))
        try:
            registry = import_module(module) if find_spec(module) else None
            if not hasattr(registry, "register_pipelines"):
                raise ProjectError(f"The project needs {module}, with a register_pipelines().")
            registered = registry.register_pipelines()  # type: ignore[union-attr]
        except KeyError as error:
            if problem := self._left_out.get(str(error).strip("'")):
                raise problem from problem.__cause__
            raise
        finally:
            being_registered.reset(token)
        if not isinstance(registered, dict):
            raise ProjectError(f"{module}.register_pipelines must return pipelines in a dict.")
        # `sum` of no pipelines is 0.
        return {name: Pipeline([]) if item == 0 else item for name, item in registered.items()}
