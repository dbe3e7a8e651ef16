"""`keelway runs rollback` and `keelway runs prune`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Iterable
from typing import Any

import click

from keelway.cli.commands.runs import options
from keelway.cli.options import open_project, open_session, read_params
from keelway.errors import KeelwayError

_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing.")


@click.command()
@click.argument("run_id")
@_dry_run
@click.option(
    "--params",
    "runtime_params",
    multiple=True,
    callback=read_params,
    metavar="K=V,…",
    help="The run's secret parameters, which history does not keep.",
)
@options.history_options
def rollback(run_id: str, dry_run: bool, runtime_params: dict[str, Any], **flags: Any) -> None:
    """Make the earlier version of each of a run's outputs the newest again. Nothing is deleted."""
    from keelway.inspection.rollback import plan_rollback, roll_back

    run = options.open_history(**flags).find_run(run_id)
    session = open_session(runtime_params=runtime_params, **flags)
    session.options = session.options.from_record(run.deciding.arguments)
    with (
        session.options.as_tenant(),
        session.options.history(writes=not dry_run, strict=True) as store,
    ):
        catalog = session.load_context().catalog_for(tuple)
        outcomes = plan_rollback(run, catalog, store)
        due = [it for it in outcomes if it.earlier and not it.is_done]
        if dry_run:
            for it in due:
                click.echo(f"Would restore {it.dataset} from {it.earlier}")
        elif due:
            for it, version in roll_back(run, due, catalog, store, session.options.recorded_env):
                click.echo(f"Restored {it.dataset} from {it.earlier}, as {version}")
    for it in outcomes:
        if it.is_done:
            click.echo(f"Restored {it.dataset} from {it.earlier} already")
        elif it.obstacle:
            click.echo(f"Cannot take back {it.dataset}: {it.obstacle}.")
    if not any(it.earlier for it in outcomes):
        raise KeelwayError(f"No output of run {run_id} can be taken back.")


@click.command()
@click.option("--older-than", metavar="AGE", required=True, help="Such as 12h, 90d or 8w.")
@_dry_run
@options.history_options
def prune(older_than: str, dry_run: bool, **flags: Any) -> None:
    """Remove old runs and their logs, but no data. Without --tenant, those of every tenant."""
    import time

    from keelway.config.ages import seconds_of_age
    from keelway.history.opening import each_store
    from keelway.history.summary import open_failures

    age, runs, logs = seconds_of_age(older_than), 0, 0
    scopes = options.scopes_of(**flags)
    for store in each_store(open_project().state_dir, scopes, writes=not dry_run):
        before = store.now() - age
        old = store.recent_runs(until=before)
        old = [run for run in old if run.last_seen < before and run.status != "running"]
        # Without them, `tenant status` would call a failing tenant well.
        unmended = {run.run_id for run in open_failures(store)} if store.scope.tenant else set()
        old = [run for run in old if run.run_id not in unmended]
        files = [
            it for it in store.folder.glob("logs/*.log") if it.stat().st_mtime < time.time() - age
        ]
        if not dry_run:
            store.prune(old)
            for file in files:
                file.unlink(missing_ok=True)
        runs, logs = runs + len(old), logs + len(files)
    logs += _prune_server((it.tenant or None for it in scopes), time.time() - age, dry_run)
    click.echo(f"{'To remove' if dry_run else 'Removed'}: {runs} runs and {logs} logs.")


def _prune_server(tenants: Iterable[str | None], before: float, dry_run: bool) -> int:
    """The server has a record and a log of its own for each run. Returns how many were old."""
    from contextlib import closing

    from keelway.server.database import Database
    from keelway.server.ledger import Ledger

    if not (open_project().state_dir / "server").is_dir():
        return 0
    with closing(Database(open_project().state_dir)) as database:
        ledger = Ledger(database)
        old = [run for tenant in tenants for run in ledger.ended_before(tenant, before)]
        for run in () if dry_run else old:
            ledger.erase(run)
    return len(old)
