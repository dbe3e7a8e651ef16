"""Opens a project, in one environment and for one tenant, and runs it once."""

import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from typing import TYPE_CHECKING, Any, TypeVar

from keelway.errors import InvalidTypeError, KeelwayDeprecationWarning, SessionError
from keelway.history.process import commit_of
from keelway.history.recorder import Recorder
from keelway.history.records import Attempt
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.io.versions import generate_timestamp
from keelway.kedro_names import KEDRO_VERSION
from keelway.pipeline import Pipeline
from keelway.planning.fingerprints import digest_of
from keelway.planning.planner import Plan
from keelway.planning.recipes import hook_facts
from keelway.planning.values import Description
from keelway.project import Project, logs
from keelway.project.discovery import being_registered
from keelway.runner import AbstractRunner
from keelway.runner.control import Observer
from keelway.runner.failures import no_early_success
from keelway.session.catalog import CatalogSetup
from keelway.session.context import Context
from keelway.session.hooks import ApprovedHook, approved_hooks, hook_manager_of
from keelway.session.options import FilePath, SessionOptions
from keelway.session.run.execution import Execution, Opened
from keelway.session.run.request import RunRequest
from keelway.session.run.runners import build_runner, name_of
from keelway.session.run.selection import Selection
from keelway.session.workers import WorkerSetup

Names = Iterable[str] | None
_Self = TypeVar("_Self", bound="Session")
if TYPE_CHECKING:
    from keelway.planning.key_states import KeyState

logger = logging.getLogger(__name__)


class Session:
    """One run of a project, as `keelway run` does it: with its config, hooks and history.

    Make one with `Session.create`, which describes the arguments.

    Attributes:
        session_id: The run's id, as `keelway runs` shows it and `resume` takes it.
        project: The project that is open.

    Example:
        >>> with Session.create("flight-ops", env="prod", runtime_params={"year": 2013}) as session:
        ...     outputs = session.run(pipeline_names=["report"])
        >>> outputs["carrier_delays"].load()
    """

    _default_catalog_class = DataCatalog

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
        resume_if_failed: bool = False,
    ) -> None:
        self.project = project
        self.options = SessionOptions.settle(
            project,
            env=env,
            runtime_params=runtime_params,
            conf_source=conf_source,
            tenant=tenant,
            tenants=tenants,
            run_id=run_id,
            save_version=save_version,
            untrusted_params=untrusted_params,
        )._replace(resume_if_failed=resume_if_failed)
        if resume_if_failed and not run_id:
            raise SessionError("--resume-if-failed needs a --run-id that each retry gives again.")
        self.session_id = run_id or save_version or generate_timestamp()
        self._has_run = False
        self._approved_hooks: list[ApprovedHook] = []
        with self.options.as_tenant():
            self._hook_manager = hook_manager_of(project.settings)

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
        resume_if_failed: bool = False,
    ) -> _Self:
        """Open a project.

        The session is of the class that you call this on. Only the command line looks at the
        setting `SESSION_CLASS`. A project that imports `kedro` needs `keelway compat enable` first.

        Args:
            project_path: The project, or any folder inside it. By default the working folder.
            env: The config environment to lay over `base`. By default `KEELWAY_ENV`, or `local`.
            runtime_params: Parameters to lay over those of the config. Nest them as the file
                does: `{"model": {"depth": 3}}`.
            conf_source: A folder, archive or URL to read config from, in place of `conf`.
            tenant: The tenant to work for. By default `KEELWAY_TENANT`.
            tenants: The tenants file. By default `KEELWAY_TENANTS`.
            run_id: An id for the tasks of one orchestrated run to share.
            save_version: The version that versioned datasets save under. Such tasks share it too.
            untrusted_params: Keep runtime parameters from choosing a class or leaving a path.
            resume_if_failed: If the last attempt with this `run_id` and the same nodes failed or
                was killed, go on from there. For a task that an orchestrator may try again.

        Raises:
            ProjectError: There is no project there, or its settings are wrong.
            TenantError: The tenant is not in the tenants file.
        """
        return cls(
            project_path if isinstance(project_path, Project) else Project(project_path),
            env=env,
            runtime_params=runtime_params,
            conf_source=conf_source,
            tenant=tenant,
            tenants=tenants,
            run_id=run_id,
            save_version=save_version,
            untrusted_params=untrusted_params,
            # A project's own class may not take it.
            **({"resume_if_failed": True} if resume_if_failed else {}),
        )

    def load_context(self) -> Context:
        """The project's config and catalog, to look at without a run.

        Raises:
            ConfigError: The config cannot be read.
        """
        return self._load_context(lambda: self.project.pipelines().values())

    def catalog_in(
        self, env: str, pipelines: Callable[[], Iterable[Pipeline]] = tuple
    ) -> DataCatalog:
        """Internal: another environment's catalog, with that environment's credentials.

        Ask for it before the session's own, so that a hook which keeps what it is shown is left
        with the session's own.
        """
        other = copy(self)
        return other._move_to(env, pipelines)  # noqa: SLF001

    def _move_to(self, env: str, pipelines: Callable[[], Iterable[Pipeline]]) -> DataCatalog:
        self.options, self._approved_hooks = self.options._replace(env=env), []
        with self.options.as_tenant():
            self._hook_manager = hook_manager_of(self.project.settings)
            # Its other hooks would report this run as one of that environment's.
            return self._load_context(pipelines, only_hook="secrets").catalog_for(pipelines)

    def _load_context(
        self, pipelines: Callable[[], Iterable[Pipeline]], only_hook: str | None = None
    ) -> Context:
        options, project, manager = self.options, self.project, self._hook_manager
        with options.as_tenant():
            loader = self._get_config_loader()
            for hook in self._approved_hooks:
                manager.unregister(name=hook.registered_name)
            wanted = approved_hooks(loader)
            self._approved_hooks = [it for it in wanted if only_hook in (None, it.name)]
            for hook in self._approved_hooks:
                if options.tenant:
                    options.tenant.check_hook(hook.name, hook.options, project.path)
                manager.register(hook.build(), hook.registered_name)
            setup = CatalogSetup(
                project.settings,
                options.tenant,
                # A registry may read the parameters to build its pipelines from them.
                lambda: () if being_registered.get(None) else pipelines(),
                self._default_catalog_class,
            )
            context: Context = (project.settings.CONTEXT_CLASS or Context).with_setup(
                setup,
                project_path=project.path,
                config_loader=loader,
                env=options.env,
                package_name=project.package_name,
                hook_manager=manager,
                runtime_params=deepcopy(dict(options.runtime_params)),
            )
            manager.hook.after_context_created(context=context)
        return context

    def _get_config_loader(self) -> Any:
        return self.options.config_loader()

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
        partitions: Names = None,
        defer: str | None = None,
        observers: Sequence[Observer] = (),
    ) -> dict[str, Any]:
        """Run the nodes that pass every filter. The arguments are the flags of `keelway run`.

        Args:
            pipeline_name: Kedro's older spelling of `pipeline_names`, for one name.
            pipeline_names: Registered pipelines. By default `__default__`.
            tags: Only nodes with any of these tags.
            runner: An instance, such as `ThreadRunner()`. By default a `SequentialRunner`.
            node_names: Only these nodes.
            from_nodes: These nodes and all that follow them.
            to_nodes: These nodes and all that they need.
            from_inputs: All that follows from these datasets.
            to_outputs: All that these datasets need.
            load_versions: By dataset, a version to load in place of the newest.
            namespaces: Only nodes in these namespaces.
            only_missing_outputs: Skip nodes whose outputs are stored.
            select: Selectors, such as `+report` or `tag:daily`.
            exclude: Selectors of nodes to leave out.
            stale_only: Skip nodes that would give the same result as before.
            keep_going: After a failure, finish all that does not depend on it.
            partitions: Only these keys of the nodes with `each`: keys, globs, or ranges such as
                `2013-03-01..2013-03-31`.
            defer: An environment from which to read what this run does not make. Nothing is
                written there.
            observers: Told as each node starts and ends.

        Returns:
            The dataset of each final output, by name.

        Raises:
            SessionError: This session has run already.
            KeelwayError: The run was refused, or a dataset failed. A node's own exception reaches
                the caller as it is.
        """
        if pipeline_name:
            message = "Use pipeline_names=[…] in place of pipeline_name."
            warnings.warn(message, KeelwayDeprecationWarning, stacklevel=2)
        if not isinstance(runner, AbstractRunner | None):
            raise InvalidTypeError("The runner must be an instance, as in SequentialRunner().")
        filters = (tags, node_names, from_nodes, to_nodes, from_inputs, to_outputs, namespaces)
        names = (pipeline_names or pipeline_name, *filters, select, exclude)
        request = RunRequest(
            Selection.of(*names),
            name_of(runner) if runner else RunRequest().runner,
            runner.arguments if runner else {},
            self._no_versions() if load_versions is None else load_versions,
            only_missing_outputs,
            stale_only,
            keep_going,
            partitions=[partitions] if isinstance(partitions, str) else list(partitions or ()),
            defer=defer,
        )
        return self.execute(request, runner, observers)

    def execute(
        self,
        request: RunRequest,
        runner: AbstractRunner | None = None,
        observers: Sequence[Observer] = (),
    ) -> dict[str, Any]:
        """As `run`, with the arguments in one object. Without a `runner`, the request names it."""
        request = request._replace(selection=Selection.of(*request.selection))
        return self._execute(request, runner, observers, None)

    def resume(
        self,
        run_id: str | None = None,
        runner: AbstractRunner | None = None,
        observers: Sequence[Observer] = (),
    ) -> dict[str, Any]:
        """Go on with a run that failed or was killed. Whatever has changed since runs again.

        Args:
            run_id: By default the latest run that started a node.
            runner: By default the one that the run had. Give it again if it was built in Python
                with arguments of its own.
            observers: Told as each node starts and ends.

        Returns:
            The dataset of each final output, by name. Nothing if the run had succeeded.

        Raises:
            SessionError: The run is still going, or had a secret parameter that was not given.
            RunError: Going on would double or mix the rows of an append.
        """
        request, earlier = self._take_over(run_id)
        if earlier.status == "succeeded":
            logger.warning("Run %s succeeded, so there is nothing to resume.", earlier.run_id)
            return {}
        if runner:
            request = request._replace(runner=name_of(runner), runner_params=runner.arguments)
        return self._execute(request, runner, observers, earlier)

    def plan(self, request: RunRequest | None = None, *, resume: str | bool = False) -> Plan:
        """What a run would do, and why, as `--dry-run` shows it. Nothing is run or written.

        Args:
            request: By default a plain run of `__default__`.
            resume: In place of a request, the id of a run to resume, or True for the latest.

        Example:
            >>> plan = Session.create().plan(RunRequest(stale_only=True))
            >>> {item.name: reason for item, reason in plan.reasons.items()}
            {'report': "the parameter 'year' changed"}
        """
        request, earlier = request or RunRequest(), None
        request = request._replace(selection=Selection.of(*request.selection))
        if resume:
            request, earlier = self._take_over(resume if isinstance(resume, str) else None)
            if earlier.status == "succeeded":
                return Plan({}, [], [])
        with self.options.as_tenant(), self.options.history() as store:
            opened = self._open(request, earlier or self._retried(request, store))
            return Execution(opened, store, self.options.save_version or self.session_id).plan()

    def key_states(self, name: str, pipeline_names: Names = None) -> "dict[str, KeyState]":
        """Internal: how each key of a dataset stands. Nothing is run or written."""
        request = RunRequest(Selection.of(pipeline_names), stale_only=True)
        with self.options.as_tenant(), self.options.history() as store:
            return Execution(self._open(request, None), store, self.session_id).key_states(name)

    def _take_over(self, run_id: str | None) -> tuple[RunRequest, Attempt]:
        from keelway.session.run.resumption import resumed_run  # Few runs are resumed.

        earlier, self.options, request = resumed_run(self.options, run_id)
        self.session_id = earlier.run_id
        return request, earlier

    def _retried(self, request: RunRequest, store: Store) -> Attempt | None:
        """With `resume_if_failed`, the attempt to go on from."""
        if not (self.options.resume_if_failed and self.options.run_id):
            return None
        from keelway.session.run.resumption import unfinished_attempt  # Few runs are retried.

        earlier = unfinished_attempt(store, self.options.run_id, _selection_digest(request))
        if earlier and not self.options.save_version:
            self.options = self.options._replace(save_version=earlier.save_version)
        return earlier

    def _open(self, request: RunRequest, earlier: Attempt | None) -> Opened:
        manager = self._hook_manager
        approved = {hook.registered_name for hook in self._approved_hooks}
        own = [(n, hook) for n, hook in manager.list_name_plugin() if hook and n not in approved]
        facts = hook_facts(own, str(self.project.path))

        def pipelines() -> list[Pipeline]:
            return [request.selection.pipelines(self.project)]

        deferred = self.catalog_in(request.defer, pipelines) if request.defer else None
        if type(self).load_context is Session.load_context:
            context = self._load_context(pipelines)
        else:
            context = self.load_context()
        for hook in self._approved_hooks:
            facts.settings[f"the hook {hook.name}"] = Description(hook.options).digest
        return Opened(self.options, request, context, manager, facts, earlier, deferred)

    def _execute(
        self,
        request: RunRequest,
        runner: AbstractRunner | None,
        observers: Sequence[Observer],
        earlier: Attempt | None,
    ) -> dict[str, Any]:
        if self._has_run:
            raise SessionError("A session runs once, and this one has. Create another.")
        options = self.options
        runner = runner or build_runner(request.runner, request.runner_params)
        with no_early_success(), options.as_tenant(), options.history(writes=True) as store:
            earlier = earlier or self._retried(request, store)
            options = self.options
            kept = request._replace(selection=request.selection.with_commits(self.project))
            recorder = Recorder(
                store,
                options.to_record() | kept.to_record(),
                _selection_digest(request),
                *(options.run_id, options.save_version, self.session_id, earlier),
                env=options.recorded_env,
                commit=commit_of(self.project.path),
                alone=options.resume_if_failed,
            )
            self.session_id = recorder.run_id
            logs.label_logs(self.session_id, options.tenant.name if options.tenant else None)
            try:
                result = self._run_opened(self._open(request, earlier), runner, recorder, observers)
            except BaseException as error:  # History records an interrupt too.
                recorder.end(error)
                raise
            recorder.end(None)
        self._has_run = True
        return result

    def _run_opened(
        self,
        opened: Opened,
        runner: AbstractRunner,
        recorder: Recorder,
        observers: Sequence[Observer],
    ) -> dict[str, Any]:
        run_params, shortcut = self._run_params(opened.request, runner), None
        # What a revision or another environment holds is not in the shortcut's note.
        looks_elsewhere = opened.request.defer or opened.request.selection.names_a_revision
        if opened.request.stale_only and not (opened.resumed or looks_elsewhere):
            from keelway.session.run.shortcut import Shortcut  # A plain run has no use for it.

            shortcut = Shortcut(opened, recorder)
            if (result := shortcut.take(run_params, observers)) is not None:
                return result
        workers = WorkerSetup(
            str(self.project.path),
            self.project.package_name,
            self.project.source_dir is None,
            opened.options.tenant,
            self._approved_hooks,
            self.session_id,
            logs.is_configured(),
        )
        execution = Execution(opened, recorder.store, recorder.save_version)
        if execution.is_empty:
            recorder.describe(selected_nodes=0, pipeline_nodes=len(execution.whole.wiring.nodes))
            return {}
        result, supervision = execution.run(runner, run_params, recorder, observers, workers.enter)
        if shortcut:
            shortcut.renew(supervision, len(execution.whole.wiring.nodes))
        return result

    def _no_versions(self) -> Mapping[str, str]:
        return {}

    def _run_params(self, request: RunRequest, runner: AbstractRunner) -> dict[str, Any]:
        """What pipeline hooks are given. Its keys and their types are Kedro's."""
        selection = request.selection._asdict()
        del selection["select"], selection["exclude"]
        return {
            "run_id": self.session_id,
            "project_path": self.project.path.as_posix(),
            "env": self.options.env,
            "kedro_version": KEDRO_VERSION,
            **{key: list(names) for key, names in selection.items()},
            "tags": tuple(selection["tags"]),
            "node_names": tuple(selection["node_names"]),
            "load_versions": dict(request.load_versions),
            "runtime_params": dict(self.options.runtime_params),
            "runner": str(runner),
            "only_missing_outputs": request.only_missing_outputs,
        }

    def close(self) -> None:
        """End the session. It holds nothing open between calls, but a subclass may."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


def _selection_digest(request: RunRequest) -> str:
    deferred = [("defer", request.defer)] if request.defer else []
    return digest_of([*map(list, request.selection), *request.partitions, *deferred])
