"""A session that runs many times, also at once, each time with runtime parameters of its own."""

import uuid
from collections.abc import Iterable
from copy import copy
from typing import Any

from keelway.compat.api.session import FilePath, KedroSession
from keelway.hooks import create_hook_manager
from keelway.io.versions import generate_timestamp
from keelway.project import Project
from keelway.project.discovery import DEFAULT
from keelway.runner import AbstractRunner
from keelway.runner.control import ALWAYS_REBUILT
from keelway.session import Context, Session
from keelway.session.run.request import RunRequest

Names = Iterable[str] | None


class KedroServiceSession(KedroSession):
    def __init__(
        self,
        session_id: str,
        package_name: str | None = None,
        project_path: FilePath | Project | None = None,
        conf_source: FilePath | None = None,
        env: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(session_id, None, project_path, False, conf_source, env=env, **options)
        self._service_id = session_id

    @classmethod
    def create(  # type: ignore[override]
        cls,
        session_id: str | None = None,
        project_path: FilePath | Project | None = None,
        env: str | None = None,
        conf_source: FilePath | None = None,
        serving_mode: bool = False,
        **options: Any,
    ) -> "KedroServiceSession":
        """`serving_mode` imports every pipeline now, as runs in several threads need."""
        session = cls(
            session_id or str(uuid.uuid4()), None, project_path, conf_source, env, **options
        )
        if serving_mode:
            session.project.pipelines()
        return session

    def load_context(self, runtime_params: dict[str, Any] | None = None) -> Context:
        return Session.load_context(self._with(runtime_params) if runtime_params else self)

    def run(  # type: ignore[override]
        self,
        run_id: str | None = None,
        pipeline_names: Names = None,
        tags: Names = None,
        runner: AbstractRunner | None = None,
        node_names: Names = None,
        from_nodes: Names = None,
        to_nodes: Names = None,
        from_inputs: Names = None,
        to_outputs: Names = None,
        load_versions: dict[str, str] | None = None,
        namespaces: Names = None,
        only_missing_outputs: bool = False,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        one = self._with(runtime_params)
        one.options = one.options._replace(run_id=run_id or self.options.run_id)
        one.session_id = one.options.run_id or self.options.save_version or generate_timestamp()
        slices = node_names, from_nodes, to_nodes, from_inputs, to_outputs
        rest = load_versions, namespaces, only_missing_outputs
        names = pipeline_names or [DEFAULT]
        return Session.run(one, None, names, tags, runner, *slices, *rest, **options)

    def _with(self, runtime_params: dict[str, Any] | None) -> "KedroServiceSession":
        """A copy that shares this session's hooks, and nothing that a run changes."""
        one: KedroServiceSession = copy(self)
        manager = create_hook_manager()
        for name, hook in self._hook_manager.list_name_plugin():
            if hook is not None and not name.startswith(ALWAYS_REBUILT):
                manager.register(hook, name)
        one._hook_manager, one._approved_hooks = manager, []
        one.options = self.options.with_params(runtime_params or {})
        return one

    def _run_params(self, request: RunRequest, runner: AbstractRunner) -> dict[str, Any]:
        return {"session_id": self._service_id, **super()._run_params(request, runner)}
