"""Does one job, in the process that was forked for it."""

import logging
import os
import sys
from dataclasses import asdict
from typing import Any

from keelway.config.params import parse_params
from keelway.config.untrusted import refuse_interpolations
from keelway.errors import InvalidValueError, KeelwayError
from keelway.inspection.descriptions import describe_datasets
from keelway.inspection.snapshot import snapshot_of
from keelway.kedro_names import both_spellings
from keelway.masking import mask, remember_secrets_in
from keelway.masking.streams import mask_standard_streams
from keelway.project import Project
from keelway.project.logs import configure_logging
from keelway.runner.failures import failure_of, user_traceback
from keelway.server.jobs import (
    Call,
    Caller,
    Check,
    Job,
    Outcome,
    Pipelines,
    Problem,
    Served,
    Snapshot,
)
from keelway.session import RunRequest, Session
from keelway.tenancy import TenantError, read_tenants
from keelway.tenancy.errors import TenantsFileError

logger = logging.getLogger(__name__)
_LONGEST_MESSAGE = 10_000
_NOT_IN_FORCE = "The server's tenants file does not allow this now. The server's log says why."


def execute(served: Served, preloaded: Project | None, job: Job) -> Outcome:
    try:
        if isinstance(job, Pipelines | Call):
            _log_to(job.log)
        if isinstance(job, Call):
            return Outcome(job.function())
        project = preloaded or Project(served.project_path)
        if isinstance(job, Snapshot):
            return Outcome(_snapshot(served, project, job))
        if isinstance(job, Check):
            _check(served, project)
        else:
            _run(served, project, job)
    except BaseException as error:  # The boundary of a process: the parent reports it.
        if isinstance(error, TenantsFileError) and isinstance(job, Pipelines | Snapshot):
            return _failure(TenantError(_NOT_IN_FORCE), job)._replace(private_cause=str(error))
        return _failure(error, job)
    finally:
        sys.stdout.flush()
    return Outcome()


def _failure(error: BaseException, job: Job) -> Outcome:
    message = mask(str(error))[:_LONGEST_MESSAGE].encode(errors="replace").decode()
    node = failure.node if (failure := failure_of(error)) else None
    if isinstance(job, Pipelines | Call):
        cause = message if isinstance(error, KeelwayError) else user_traceback(error)
        logger.error("%s failed:\n%s", f"Node {node}" if node else "The run", cause)
    return Outcome(problem=Problem(type(error).__name__, message), failed_node=node)


def _run(served: Served, project: Project, job: Pipelines) -> None:
    options = dict(job.request)
    params = options.pop("params", None)
    remember_secrets_in(params)
    configure_logging(project)
    with _session(served, project, job.caller, runtime_params=params, run_id=job.run_id) as session:
        options["runner"] = _runner(project, options.get("runner"))
        options["runner_params"] = {"is_async": True} if options.get("is_async") else {}
        session.execute(RunRequest.from_record(options)._replace(wait_for_others=True))


def _runner(project: Project, name: str | None) -> str:
    """The module is checked before it is imported, since importing runs its code."""
    module, _, attribute = (name or "SequentialRunner").rpartition(".")
    allowed = (project.package_name, *project.settings.RUNNER_MODULE_ALLOWLIST)
    if module in ("", *both_spellings("runner")):
        name = attribute
    elif "__main__" in module or not f"{module}.".startswith(tuple(f"{m}." for m in allowed)):
        raise InvalidValueError(
            f"A request may not take a runner from '{module}'. Name one of Keelway's or the "
            "project's, or add the module to RUNNER_MODULE_ALLOWLIST in settings.py."
        )
    return str(name)


def _snapshot(served: Served, project: Project, job: Snapshot) -> dict[str, Any]:
    params = parse_params(job.params or "")
    refuse_interpolations(params)
    with _session(served, project, job.caller, runtime_params=params) as session:
        return asdict(snapshot_of(session))


def _check(served: Served, project: Project) -> None:
    """One sound tenant is enough: another's broken config must not take the server from it."""
    pipelines = project.pipelines()
    tenants = read_tenants(served.tenants).values() if served.tenants else ()
    *others, last = [Caller(it.name, it.id) for it in tenants] or [Caller()]
    for tenant in [*others, last]:
        try:
            with _session(served, project, tenant) as session:
                describe_datasets(session.load_context().catalog, pipelines)
        except Exception:  # Opening a session runs the project's code.
            if tenant == last:
                raise
        else:
            return


def _session(served: Served, project: Project, caller: Caller, **more: Any) -> Session:
    session = Session.create(
        project,
        env=served.env,
        conf_source=served.conf_source,
        tenant=caller.tenant,
        tenants=served.tenants,
        untrusted_params=True,
        **more,
    )
    if (tenant := session.options.tenant) and tenant.id != caller.tenant_id:
        raise TenantsFileError(f"The name '{tenant.name}' went to a new tenant while a run waited.")
    return session


def _log_to(path: str) -> None:
    with open(path, "ab") as log:
        for number in (1, 2):
            os.dup2(log.fileno(), number)
    sys.stdout, sys.stderr = (
        os.fdopen(number, "w", 1, "utf-8", "backslashreplace", closefd=False) for number in (1, 2)
    )
    # The log is served over HTTP.
    mask_standard_streams()
