"""`keelway run` for many tenants."""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import click

from keelway.cli import many_tenants
from keelway.cli.commands.runs.options import scopes_for
from keelway.cli.options import ManyTenants, open_project
from keelway.errors import KeelwayError, SessionError
from keelway.history import summary
from keelway.history.database import HistoryError, shared_address
from keelway.history.records import RunRecord
from keelway.history.store import Store
from keelway.io.versions import generate_timestamp
from keelway.masking import remember_secrets_in
from keelway.session import RunRequest
from keelway.session.options import SessionOptions
from keelway.session.run import asked_runs
from keelway.tenancy import Tenant, read_tenants
from keelway.tenancy.tenants_file import tenant_named

RunOne = Callable[[dict[str, Any]], object]


def run_many(run_one: RunOne, many: ManyTenants, flags: dict[str, Any]) -> None:
    again = _resuming_command(many, flags)
    tenants = many_tenants.chosen_tenants(many, flags)
    if flags["resume"]:
        scopes_for(tenants, flags["env"])  # It refuses to pass over another environment's runs.
    if flags["dry_run"]:
        sys.dont_write_bytecode = True
        return many_tenants.print_for_each(partial(_plan, run_one), many, flags)
    remember_secrets_in(flags["runtime_params"])
    folder, logs, log_name = open_project().state_dir, {}, f"{generate_timestamp()}.log"
    for tenant in tenants:
        logs[tenant.name] = asked_runs.log_folder(folder, tenant.name) / log_name
    if not flags["resume"]:
        asked = [_options(tenant, flags) for tenant in tenants]
        asked_runs.note(folder, asked, RunRequest.from_record(flags))
    work = partial(_resume if flags["resume"] else _run, run_one)
    endings, stopped_by = many_tenants.work_for_each(work, logs, many.jobs, flags)
    for log in logs.values():
        if log.exists() and not log.stat().st_size:
            log.unlink()
    where = os.path.relpath(folder / "tenants" / "NAME" / "logs" / log_name)
    advice = f"Each tenant's log is {where}.", f"To go on with just those: {again}"
    return many_tenants.conclude(endings, stopped_by, advice)


def _resuming_command(many: ManyTenants, flags: dict[str, Any]) -> str:
    words = [word for it in many.selectors for word in ("--tenant", it)] or ["--all-tenants"]
    for name in ("tenants", "env") if shared_address() else ("tenants",):
        words += [f"--{name}", flags[name]] if flags[name] else []
    return shlex.join(["keelway", "run", "--resume", *words])


def _options(tenant: Tenant, flags: dict[str, Any]) -> SessionOptions:
    return SessionOptions.unchecked(open_project(), tenant, env=flags["env"])._replace(
        runtime_params=flags["runtime_params"] or {},
        given_conf_source=flags["conf_source"],
        run_id=flags["run_id"],
        save_version=flags["save_version"],
    )


def _own_options(flags: dict[str, Any]) -> SessionOptions:
    path = flags["tenants"]
    return _options(tenant_named(flags["tenant"], read_tenants(path), path), flags)


def _run(run_one: RunOne, flags: dict[str, Any]) -> str:
    try:
        run_one(flags)
    except BaseException as error:  # `tenant status` must see a run that could not even begin.
        with suppress(KeelwayError):
            asked_runs.record_if_unrecorded(_own_options(flags), error)
        raise
    with suppress(HistoryError):  # The run is on record, which already outdates the note.
        asked_runs.forget(_own_options(flags))
    return "succeeded"


def _resume(run_one: RunOne, flags: dict[str, Any]) -> str:
    options = _own_options(flags)
    asked_runs.record_if_unrecorded(options, KeyboardInterrupt("It was never started."))
    return "succeeded" if _go_on(run_one, options, flags) else "skipped"


def _plan(run_one: RunOne, flags: dict[str, Any]) -> str:
    if flags["resume"]:
        options = _own_options(flags)
        if asked_runs.unrecorded(options) is not None:
            click.echo("Its run was never started, so all of it would run.")
            return "planned"
        return "planned" if _go_on(run_one, options, flags) else "skipped"
    run_one(flags)
    return "planned"


def _go_on(run_one: RunOne, options: SessionOptions, flags: dict[str, Any]) -> bool:
    """With each of the tenant's unfinished runs. Returns whether it had any."""
    with options.history() as store:
        due, overtaken = _unfinished_runs(store, flags["resume"])
    for run in due:
        run_one(flags | {"resume": run.run_id})
    if overtaken and due and not flags["dry_run"]:
        with options.history() as store:
            _, overtaken = _unfinished_runs(store, flags["resume"])
    if overtaken:
        raise SessionError(
            f"Run {overtaken[0].run_id} failed, and a later run did some of its nodes. Start a new "
            "run or, to replace those results, give its id after --resume."
        )
    return bool(due)


def _unfinished_runs(store: Store, run_id: str) -> tuple[list[RunRecord], list[RunRecord]]:
    """Those to go on with, oldest first, and those that would save over a later run's results.

    One counts even if it started no node: a missing input is a failure to go on from.
    """
    if run_id != "latest":
        return [run for run in [store.find_run(run_id)] if run.status != "succeeded"], []
    latest = [run for run in store.recent_runs(20) if not run.rollback_of][:1]
    unfinished = [run for run in latest if run.status != "succeeded"]
    if any(run.status == "running" for run in unfinished):
        return unfinished, []
    earlier = [
        run
        for run in reversed(summary.open_failures(store))
        if not run.rollback_of and run not in unfinished
    ]
    overtaken = [run for run in earlier if _is_overtaken(store, run)]
    return [run for run in earlier if run not in overtaken] + unfinished, overtaken


def _is_overtaken(store: Store, failure: RunRecord) -> bool:
    nodes = summary.node_names(store, failure)
    return any(
        not nodes.isdisjoint(summary.node_names(store, run))
        for run in store.recent_runs(since=failure.last_seen)
        if run.run_id != failure.run_id and run.deciding.env == failure.deciding.env
    )
