"""Keelway's session, with Kedro's store and its reliance on the current project."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, TypeVar

from keelway.compat.session_store import BaseSessionStore, facts_about
from keelway.compat.startup import project_at
from keelway.masking import mask
from keelway.project import Project
from keelway.session import Session

FilePath = str | os.PathLike[str]
_Self = TypeVar("_Self", bound="KedroSession")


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


class KedroSession(Session, AbstractSession):
    save_on_close = False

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
        session = super().create(
            project_path, env=env, runtime_params=runtime_params, conf_source=conf_source, **options
        )
        session.save_on_close = save_on_close
        return session

    @classmethod
    def _open(cls, project_path: FilePath | None) -> Project:
        return project_at(project_path)

    @property
    def store(self) -> dict[str, Any]:
        return dict(self._store)

    @cached_property
    def _store(self) -> BaseSessionStore:
        settings = self._project.settings
        arguments = {"path": (self._project_path / "sessions").as_posix()}
        arguments |= getattr(settings, "SESSION_STORE_ARGS", {})
        store = (self._store_class or BaseSessionStore)(**arguments, session_id=self.session_id)
        store.update(facts_about(self))
        return store

    @property
    def _store_class(self) -> type[BaseSessionStore] | None:
        return getattr(self._project.settings, "SESSION_STORE_CLASS", None)

    def close(self) -> None:
        # Filling a store asks git, which a run that keeps no store should not wait for.
        if self.save_on_close and self._store_class:
            self._store.save()

    def __exit__(self, *exception: Any) -> None:
        if (error := exception[1]) and self._store_class:
            from traceback import format_tb

            kind = type(error)
            self._store["exception"] = {
                "type": f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins."),
                "value": mask(str(error)),
                "traceback": list(map(mask, format_tb(error.__traceback__))),
            }
        self.close()
