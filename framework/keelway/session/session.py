"""Opens a project, in one environment and for one tenant, and runs it once."""

import logging
import os
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from keelway.errors import InvalidTypeError, KeelwayDeprecationWarning, SessionError
from keelway.history.recorder import Recorder
from keelway.history.store import Store
from keelway.hooks import create_hook_manager
from keelway.io.versions import check_version, generate_timestamp
from keelway.masking import remember_secrets_in
from keelway.plugins.setup import SETUP_STEPS
from keelway.project import Project, logs
from keelway.runner import AbstractRunner
from keelway.runner.control import Observer
from keelway.session import options as opening
from keelway.session.context import Context
from keelway.session.hooks import ApprovedHook, approved_hooks, project_hooks
from keelway.session.run.execution import Run
from keelway.session.run.request import Request
from keelway.session.run.runners import build_runner, name_of
from keelway.session.run.selection import Selection
from keelway.session.workers import WorkerSetup

if TYPE_CHECKING:
    from keelway.history.runs import Run as EarlierRun
    from keelway.session.dry_run import Plan
    from keelway.session.seal import Seal

FilePath = str | os.PathLike[str]
Names = Iterable[str] | None
_Self = TypeVar("_Self", bound="Session")
logger = logging.getLogger(__name__)


class Session:
    """Make one with `Session.create`."""

    def __init__(
        self,
        project: Project,
        *,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        conf_source: FilePath | None = None,
        tenant: str | None = None,
        tenants: FilePath | None = None,
        run_id: str | None = None,
        save_version: str | None = None,
        untrusted_params: bool = False,
    ) -> None:
        self.session_id = run_id or save_version or generate_timestamp()
        self._project = project
        self._project_path = project.path
        self._package_name = project.package_name
        self._tenant = opening.tenant_of(tenant, tenants)
        self._env = env or os.getenv("KEELWAY_ENV") or os.getenv("KEDRO_ENV") or None
        self._runtime_params = deepcopy(runtime_params or {})
        self._untrusted_params = untrusted_params
        self._given_run_id, self._given_version = run_id, save_version
        self._has_run = False
        self._is_in_new_process = False
        self._observers: list[Observer] = []
        self._approved_hooks: list[ApprovedHook] = []
        if save_version:
            check_version(save_version)
        remember_secrets_in(self._runtime_params)
        with self._credentials():
            for step in SETUP_STEPS:
                step(project)
            self._conf_source = opening.conf_source_of(project, self._tenant, conf_source)
            self._hook_manager = create_hook_manager()
            for name, hook in project_hooks(project.settings):
                if not (
                    self._hook_manager.is_registered(hook) or self._hook_manager.has_plugin(name)
                ):
                    self._hook_manager.register(hook, name)

    @classmethod
    def create(
        cls: type[_Self],
        project_path: FilePath | Project | None = None,
        *,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        conf_source: FilePath | None = None,
        tenant: str | None = None,
        tenants: FilePath | None = None,
        run_id: str | None = None,
        save_version: str | None = None,
        untrusted_params: bool = False,
    ) -> _Self:
        """Open the project that holds `project_path`, or the working directory.

        The tasks of one orchestrated run share a `run_id` and a `save_version`.
        `untrusted_params` keeps runtime parameters from choosing a class or reaching a resolver.
        """
        return cls(
            project_path if isinstance(project_path, Project) else cls._open(project_path),
            env=env,
            runtime_params=runtime_params,
            conf_source=conf_source,
            tenant=tenant,
            tenants=tenants,
            run_id=run_id,
            save_version=save_version,
            untrusted_params=untrusted_params,
        )

    @classmethod
    def _open(cls, project_path: FilePath | None) -> Project:
        return Project(project_path)

    def load_context(self) -> Context:
        """The project's config and catalog, to look at without a run."""
        return self._load_context(Selection(), every_pipeline=True)

    def _load_context(self, selection: Selection, *, every_pipeline: bool = False) -> Context:
        with self._credentials():
            loader, manager = self._get_config_loader(), self._hook_manager
            for hook in self._approved_hooks:
                manager.unregister(name=hook.registered_name)
            self._approved_hooks = approved_hooks(loader)
            for hook in self._approved_hooks:
                if self._tenant:
                    self._tenant.check_hook(hook.name, hook.options, self._project.path)
                manager.register(hook.build(), hook.registered_name)
            context: Context = (self._project.settings.CONTEXT_CLASS or Context)(
                project_path=self._project.path,
                config_loader=loader,
                env=self._env,
                package_name=self._package_name,
                hook_manager=manager,
                runtime_params=deepcopy(self._runtime_params),
            )
            context.tenant, context._settings = self._tenant, self._project.settings
            context._annotated = opening.annotated(self._project, selection, every_pipeline)
            manager.hook.after_context_created(context=context)
        return context

    def _get_config_loader(self) -> Any:
        return opening.config_loader(
            self._project,
            self._tenant,
            self._conf_source,
            self._env,
            self._runtime_params,
            untrusted_params=self._untrusted_params,
        )

    def run(
        self,
        pipeline_name: str | None = None,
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
        *,
        select: Names = None,
        exclude: Names = None,
        stale_only: bool = False,
        keep_going: bool = False,
    ) -> dict[str, Any]:
        """Run the nodes that pass every filter. Returns the dataset of each final output."""
        if pipeline_name:
            message = "Use pipeline_names=[…] in place of pipeline_name."
            warnings.warn(message, KeelwayDeprecationWarning, stacklevel=2)
        if not isinstance(runner, AbstractRunner | None):
            raise InvalidTypeError("The runner must be an instance, as in SequentialRunner().")
        runner = runner or build_runner("SequentialRunner", {})
        filters = (tags, node_names, from_nodes, to_nodes, from_inputs, to_outputs, namespaces)
        selection = Selection(
            *map(_as_list, (pipeline_names or pipeline_name, *filters, select, exclude))
        )
        flags = only_missing_outputs, stale_only, keep_going
        params = runner._built_with
        return self._run(
            Request(selection, name_of(runner), params, load_versions or {}, *flags), runner
        )

    def resume(
        self, run_id: str | None = None, runner: AbstractRunner | None = None
    ) -> dict[str, Any]:
        """Go on with a run that failed or was killed, by default the latest, as it was asked."""
        earlier, request = self._take_over(run_id)
        if earlier.status == "succeeded":
            logger.warning("Run %s succeeded, so there is nothing to resume.", earlier.run_id)
            return {}
        runner = runner or build_runner(request.runner, request.runner_params)
        return self._run(request, runner, earlier)

    def _take_over(self, run_id: str | None) -> tuple["EarlierRun", Request]:
        from keelway.history.runs import find_run
        from keelway.session.resuming import runtime_params_of

        with closing(Store(self._state_dir, create=False)) as store:
            earlier = find_run(store, run_id)
        if earlier.status == "running":
            raise SessionError(f"Run {earlier.run_id} is still going. Wait for it, or stop it.")
        self.session_id = self._given_run_id = earlier.run_id
        self._given_version = earlier.save_version
        self._env = earlier.arguments.get("env")
        self._runtime_params = runtime_params_of(earlier, self._runtime_params)
        self._untrusted_params = earlier.arguments.get("untrusted_params", False)
        source = earlier.arguments.get("conf_source")
        self._conf_source = opening.conf_source_of(self._project, self._tenant, source)
        return earlier, Request.from_arguments(earlier.arguments)

    def _plan(self, request: Request, earlier: "EarlierRun | None" = None) -> "Plan":
        version = self._given_version or generate_timestamp()
        with self._credentials(), closing(Store(self._state_dir, create=False)) as store:
            context = self._load_context(request.selection)
            return Run(self._project, context, request, store, version, earlier).plan()

    def _run(
        self, request: Request, runner: AbstractRunner, earlier: "EarlierRun | None" = None
    ) -> dict[str, Any]:
        if self._has_run:
            raise SessionError("A session runs once, and this one has. Create another.")
        with self._credentials(), closing(Store(self._state_dir, create=True)) as store:
            recorder = Recorder(store)
            self.session_id, version = recorder.begin(
                self._arguments() | request.as_arguments(),
                self._given_run_id,
                self._given_version
                or (generate_timestamp() if self._given_run_id else self.session_id),
                claim=not self._given_version,
            )
            logs.label_logs(self.session_id, self._tenant.name if self._tenant else None)
            try:
                context = self._context_for(request.selection)
                seal = None if earlier else self._seal(context, request, store)
                result = seal.end_run([recorder, *self._observers]) if seal else None
                if result is None:
                    result = Run(self._project, context, request, store, version, earlier).execute(
                        runner,
                        self._run_params(request, runner),
                        recorder,
                        self._observers,
                        self._worker_setup().enter,
                        # A task that is tried again may find its own earlier save.
                        replaces_versions=bool(self._given_run_id and self._given_version),
                        seal=seal,
                    )
            except BaseException as error:
                recorder.end(error)
                raise
            recorder.end(None)
        self._has_run = True
        return result

    def _seal(self, context: Context, request: Request, store: Store) -> "Seal | None":
        # Hooks are handed the pipeline. And code that a notebook imported may not be its source.
        if not (request.stale_only and self._is_in_new_process) or request.only_missing_outputs:
            return None
        if self._hook_manager.get_plugins():
            return None
        from keelway.session.seal import Seal

        return Seal(self._package_name, context, request, store)

    def _context_for(self, selection: Selection) -> Context:
        is_replaced = type(self).load_context is not Session.load_context
        return self.load_context() if is_replaced else self._load_context(selection)

    def _arguments(self) -> dict[str, Any]:
        is_default = self._conf_source == opening.conf_source_of(self._project, self._tenant, None)
        arguments = {
            "env": self._env,
            "runtime_params": self._runtime_params,
            "conf_source": None if is_default else self._conf_source,
            "untrusted_params": self._untrusted_params,
        }
        return {key: value for key, value in arguments.items() if value}

    def _run_params(self, request: Request, runner: AbstractRunner) -> dict[str, Any]:
        selection = request.selection._asdict()
        return {
            "run_id": self.session_id,
            "project_path": self._project.path.as_posix(),
            "env": self._env,
            "kedro_version": "1.7.0",
            **{
                key: list(names)
                for key, names in selection.items()
                if key not in ("select", "exclude")
            },
            "tags": tuple(selection["tags"]),
            "node_names": tuple(selection["node_names"]),
            "load_versions": request.load_versions,
            "runtime_params": self._runtime_params,
            "runner": str(runner),
            "only_missing_outputs": request.only_missing_outputs,
        }

    def _worker_setup(self) -> WorkerSetup:
        return WorkerSetup(
            str(self._project.path),
            self._package_name,
            self._project.source_dir is None,
            list(SETUP_STEPS),
            self._tenant,
            self._approved_hooks,
            self.session_id,
            logs.is_configured(),
        )

    @property
    def _state_dir(self) -> Path:
        return opening.state_dir_of(self._project, self._tenant)

    def _credentials(self) -> AbstractContextManager[None]:
        return self._tenant.credentials() if self._tenant else nullcontext()

    def close(self) -> None:
        """A session holds nothing open between calls; a subclass may."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


def _as_list(names: Iterable[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
