"""Keelway's session, with Kedro's store and its reliance on the current project."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, wraps
from traceback import format_tb
from typing import Any, TypeVar

from keelway.compat import current, shared_resolvers
from keelway.compat.api.catalog_mixins import ProjectCatalog
from keelway.compat.api.session_store import BaseSessionStore, facts_about
from keelway.compat.api.startup import project_at
from keelway.io.versions import generate_timestamp
from keelway.masking import mask
from keelway.project import Project
from keelway.runner import AbstractRunner, SequentialRunner
from keelway.runner.failures import log_failure
from keelway.session import Session
from keelway.session.run.request import NO_VERSIONS, RunRequest

FilePath = str | os.PathLike[str]
_Self = TypeVar("_Self", bound="KedroSession")
_OPTIONAL = (
    "from_inputs", "from_nodes", "load_versions", "namespaces", "node_names", "pipeline_names",
    "tags", "to_nodes", "to_outputs",
)  # fmt: skip


class AbstractSession(ABC):
    @classmethod
    @abstractmethod
    def create(cls) -> "AbstractSession": ...

    @abstractmethod
    def run(self) -> dict[str, Any]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


class _MockedRunner(SequentialRunner):
    """A mock passes for a runner, but has none of the workings that a session asks for."""

    def __init__(self, mock: AbstractRunner) -> None:
        super().__init__()
        self._mock = mock

    def run(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        return self._mock.run(*arguments, **options)


class KedroSession(Session, AbstractSession):
    _default_catalog_class = ProjectCatalog
    _is_from_command_line = False

    def __init__(
        self,
        session_id: str,
        package_name: str | None = None,
        project_path: FilePath | Project | None = None,
        save_on_close: bool = False,
        conf_source: FilePath | None = None,
        **options: Any,
    ) -> None:
        """The package is the project's own, so `package_name` is not needed."""
        project = project_path if isinstance(project_path, Project) else project_at(project_path)
        current.bind(project)
        shared_resolvers.start()
        super().__init__(project, conf_source=conf_source, **options)
        self.session_id = self.options.run_id or self.options.save_version or session_id
        self.save_on_close = save_on_close
        # Kedro's names, which subclasses and plugins read.
        self._project_path, self._package_name = project.path, project.package_name
        self._conf_source = self.options.conf_source

    @classmethod
    def create(
        cls: type[_Self],
        project_path: FilePath | Project | None = None,
        save_on_close: bool = True,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        conf_source: FilePath | None = None,
        **options: Any,
    ) -> _Self:
        """`options` are the further ones of `Session.create`, such as `tenant`."""
        # A subclass may have copied Kedro's constructor, which takes neither `env` nor parameters.
        session = cls(
            session_id=generate_timestamp(),
            project_path=project_path,
            save_on_close=save_on_close,
            conf_source=conf_source,
            **options,
        )
        settled = session.options.with_params(runtime_params or {})
        session.options = settled._replace(env=env or settled.env)
        session._is_from_command_line = isinstance(project_path, Project)
        return session

    @wraps(Session.run)
    def run(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        # Plugins pass an empty text for what their user did not give.
        given: dict[str, Any] = {name: None if it == "" else it for name, it in options.items()}
        runner = given.get("runner")
        if isinstance(runner, AbstractRunner) and not issubclass(type(runner), AbstractRunner):
            given["runner"] = _MockedRunner(runner)
        try:
            return super().run(*arguments, **given)
        except Exception as error:  # A node may raise anything.
            if not self._is_from_command_line:
                log_failure(error)
            raise

    def _no_versions(self) -> Mapping[str, str]:
        return {} if self._is_from_command_line else NO_VERSIONS

    def _run_params(self, request: RunRequest, runner: AbstractRunner) -> dict[str, Any]:
        """What a script did not give is None, where the command line has an empty list."""
        params = super()._run_params(request, runner)
        for name in () if self._is_from_command_line else _OPTIONAL:
            params[name] = params[name] or None
        return params

    @property
    def store(self) -> dict[str, Any]:
        return dict(self._store)

    @cached_property
    def _store(self) -> BaseSessionStore:
        settings = self.project.settings
        arguments = {"path": (self._project_path / "sessions").as_posix()}
        arguments |= getattr(settings, "SESSION_STORE_ARGS", {})
        store = (self._store_class or BaseSessionStore)(**arguments, session_id=self.session_id)
        store.update(facts_about(self))
        return store

    @property
    def _store_class(self) -> type[BaseSessionStore] | None:
        return getattr(self.project.settings, "SESSION_STORE_CLASS", None)

    def close(self) -> None:
        # Filling a store asks git, which a run that keeps no store should not wait for.
        if self.save_on_close and self._store_class:
            self._store.save()

    def __exit__(self, *exception: Any) -> None:
        if (error := exception[1]) and self._store_class:
            kind = type(error)
            self._store["exception"] = {
                "type": f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins."),
                "value": mask(str(error)),
                "traceback": list(map(mask, format_tb(error.__traceback__))),
            }
        self.close()
