"""Turns the flags of `keelway run` into a run, a resumed run or a dry run."""

import inspect
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from keelway.cli.boundary import advise
from keelway.cli.options import open_project, open_session, take_tenants
from keelway.cli.progress import Tally, progress
from keelway.errors import KeelwayDeprecationWarning, KeelwayError, listed
from keelway.history.database import shared_address
from keelway.masking import mask
from keelway.project.logs import configure_logging
from keelway.runner.failures import raise_terminated
from keelway.session import Observer, Plan, RunRequest, Session
from keelway.session.run.runners import build_runner

_SESSION_FLAGS = (
    "env", "runtime_params", "conf_source", "tenant", "tenants", "run_id", "save_version",
    "resume_if_failed",
)  # fmt: skip
_BESIDE_RESUME = {
    "resume", "dry_run", "pdb", "runner", "runner_params", "runtime_params", "tenant", "tenants",
}  # fmt: skip


def execute(flags: dict[str, Any]) -> dict[str, Any] | None:
    _replace_deprecated(flags)
    many = take_tenants(flags)
    if flags["resume"] and any(flags[n] for n in flags.keys() - _BESIDE_RESUME - {*_scope_flags()}):
        raise click.UsageError(
            "--resume repeats the run's own flags. Beside it, give only the choice of tenants, "
            "--runner, --runner-params, --dry-run, --pdb, and --params for secrets."
        )
    if many and flags.get("pdb"):
        raise click.UsageError("--pdb works on one run. Choose one tenant with --tenant.")
    if many:
        from keelway.cli.commands.run.many import run_many  # A run of one tenant needs none of it.

        run_many(run_one, many, flags)
        return None
    return run_one(flags)


def run_one(flags: dict[str, Any]) -> dict[str, Any] | None:
    if flags["dry_run"]:
        sys.dont_write_bytecode = True
    else:
        configure_logging(open_project())
    request = RunRequest.from_record(flags)
    run_id = None if flags["resume"] == "latest" else flags["resume"]
    with _stopping_on_sigterm(), open_session(**{n: flags[n] for n in _SESSION_FLAGS}) as session:
        runner = build_runner(request.runner, request.runner_params)
        if flags["dry_run"]:
            _show_plan(session.plan(request, resume=run_id or bool(flags["resume"])))
            return None
        with _reporting(session, flags) as observers:
            if flags.get("pdb"):
                from keelway.cli.commands.run import debugger  # It imports pdb.

                debugger.require_one_process(runner)
                observers.append(debugger.Debugger())
            if flags["resume"]:
                is_chosen = flags["runner"] or flags["runner_params"]
                return session.resume(run_id, runner if is_chosen else None, observers)
            if getattr(type(session), "run", None) is Session.run:  # A mock's class has none.
                return session.execute(request, runner, observers)
            # The project's own class, whose `run` may take only Kedro's arguments.
            asked = {key: it for key, it in request.to_record().items() if "runner" not in key}
            taken = inspect.signature(session.run).parameters.values()
            if any(it.name == "observers" or it.kind is it.VAR_KEYWORD for it in taken):
                asked["observers"] = observers
            return session.run(runner=runner, **asked)


def _scope_flags() -> tuple[str, ...]:
    """The flags that say whose history a run is in."""
    return ("env", "tenant", "tenants") if shared_address() else ("tenant", "tenants")


def _replace_deprecated(flags: dict[str, Any]) -> None:
    if name := flags.pop("pipeline"):
        if flags["pipeline_names"]:
            raise click.UsageError("Give --pipelines alone; --pipeline is its old name.")
        _deprecated("--pipeline", "--pipelines")
        flags["pipeline_names"] = [name]
    if flags.pop("is_async"):
        _deprecated("--async", "--runner-params is_async=true")
        flags["runner_params"] |= {"is_async": True}


def _deprecated(old: str, new: str) -> None:
    warnings.warn(f"{old} is deprecated. Use {new}.", KeelwayDeprecationWarning, stacklevel=1)


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, raise_terminated)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _reporting(session: Session, flags: dict[str, Any]) -> Iterator[list[Observer]]:
    tally = Tally()
    try:
        with ExitStack() as stack:
            # A progress bar would draw over the debugger's prompt.
            bars = [] if flags.get("pdb") else stack.enter_context(progress())
            yield [tally, *bars]
    except BaseException as error:  # An interrupted run can be resumed too.
        if tally.has_started:
            tenancy = [w for n in _scope_flags() if flags[n] for w in (f"--{n}", flags[n])]
            command = shlex.join(["keelway", "run", "--resume", session.session_id, *tenancy])
            advise(error, f"{tally} To go on from there: {command}")
        raise
    if bars:
        click.echo(f"{tally} Run id: {session.session_id}")


def _show_plan(plan: Plan) -> None:
    width = min(max((len(item.name) for item in plan.reasons), default=0), 40)
    for item, reason in plan.reasons.items():
        click.echo(mask(f"{item.name:<{width}}  {reason}"))
    click.echo(f"{len(plan.reasons)} would run, {len(plan.skipped)} would be skipped.")
    if plan.missing_inputs:
        raise KeelwayError(
            f"There is no data for {listed(plan.missing_inputs)}. Put it where the catalog says, "
            "or select the nodes that make it too."
        )
