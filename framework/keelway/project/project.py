import os
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from keelway.errors import ProjectError
from keelway.pipeline import Pipeline
from keelway.project.discovery import being_registered, pipeline_folders
from keelway.project.metadata import find_root, read_metadata
from keelway.project.settings import Settings


class Project:
    """The project that holds `path`, or the working directory. Several can be open at once.

    With `package_name`, the code is an installed package and `path` only holds config and data.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, package_name: str | None = None
    ) -> None:
        start = Path(path or Path.cwd()).expanduser().resolve()
        self.path = start
        self.source_dir: Path | None = None
        if package_name is None:
            metadata = read_metadata(find_root(start) or start)
            self.path, self.source_dir = metadata.path, metadata.source_dir
            self.package_name, self.name = metadata.package_name, metadata.project_name
            self._make_importable(metadata.source_dir)
        else:
            self.package_name = self.name = package_name
        # For a higher layer to fill, before the settings are read.
        self.default_settings: dict[str, Any] = {}
        self._registered: dict[str, Pipeline] | None = None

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
        import_module(self.package_name)

    @cached_property
    def settings(self) -> Settings:
        module = f"{self.package_name}.settings"
        given = vars(import_module(module)) if find_spec(module) else {}
        return Settings(self.default_settings | given)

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

    def _register(self, only: Collection[str] | None) -> dict[str, Pipeline]:
        _ = self.settings  # Projects count on settings.py being imported before their pipelines.
        module = f"{self.package_name}.pipeline_registry"
        token = being_registered.set((self.package_name, only))
        try:
            registry = import_module(module) if find_spec(module) else None
            if not hasattr(registry, "register_pipelines"):
                raise ProjectError(f"The project needs {module}, with a register_pipelines().")
            registered = registry.register_pipelines()  # type: ignore[union-attr]
        finally:
            being_registered.reset(token)
        if not isinstance(registered, dict):
            raise ProjectError(f"{module}.register_pipelines must return pipelines in a dict.")
        # `sum` of no pipelines is 0.
        return {name: Pipeline([]) if item == 0 else item for name, item in registered.items()}
