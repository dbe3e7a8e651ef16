"""`keelway runs`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import time
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import open_project, tenant_options
from keelway.cli.printing import echo_table
from keelway.masking import mask

if TYPE_CHECKING:
    from keelway.history.records import Attempt, RunRecord, Step
    from keelway.history.store import Store

_format = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
_json = click.option("--json", "as_json", is_flag=True, help="Short for --format json.")


@click.group()
def runs() -> None:
    """Show the history of runs."""


@runs.command("list")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@_format
@_json
@tenant_options
def list_runs(limit: int, form: str, as_json: bool, **tenancy: Any) -> None:
    """List the latest runs, newest first."""
    from keelway.history.summary import status_text

    store = open_history(**tenancy)
    found = store.recent_runs(limit)
    if as_json or form == "json":
        _echo_json({"runs": [_summary(store, run) for run in found]})
        return
    rows = [
        (
            run.run_id,
            status_text(store, run),
            _moment(run.attempts[0].started),
            _seconds(run.seconds),
            mask(",".join(run.deciding.arguments.get("pipeline_names", ["__default__"]))),
        )
        for run in found
    ]
    echo_table(("run", "status", "started", "time", "pipelines"), rows)


@runs.command()
@click.argument("run_id", required=False)
@_format
@_json
@tenant_options
def show(run_id: str | None, form: str, as_json: bool, **tenancy: Any) -> None:
    """Show the nodes and the attempts of one run, by default the latest."""
    from keelway.history.summary import nodes_of, status_text

    store = open_history(**tenancy)
    run = store.find_run(run_id)
    nodes = nodes_of(store, run)
    numbers = {attempt.id: number for number, attempt in enumerate(run.attempts, 1)}
    if as_json or form == "json":
        listed = [it._asdict() | {"tries": [_try(s, numbers) for s in it.tries]} for it in nodes]
        _echo_json(_summary(store, run) | {"nodes": listed})
        return
    started, status = _moment(run.attempts[0].started), status_text(store, run)
    click.echo(f"Run {run.run_id}: {status}, started {started}, {_seconds(run.seconds)}")
    for name, value in _arguments(run).items():
        click.echo(f"  {name}: {value}")
    rows = [(n.name, n.status, _seconds(n.seconds), ", ".join(n.outputs.values())) for n in nodes]
    echo_table(("node", "status", "time", "saved to"), rows)
    if len(run.attempts) > 1:
        attempts = [(str(numbers[it.id]), _attempt(it)) for it in run.attempts]
        rows = [(n, it["status"], it["started"], _seconds(it["seconds"])) for n, it in attempts]
        click.echo()
        echo_table(("attempt", "status", "started", "time"), rows)
    for attempt in run.attempts:
        label = f"Attempt {numbers[attempt.id]}, " if len(run.attempts) > 1 else ""
        failed = [(it.name, step) for it in nodes for step in it.tries if step.error]
        errors = [f"{name}: {step.error}" for name, step in failed if step.attempt == attempt.id]
        for error in errors or filter(None, [attempt.error]):
            click.echo(f"{label}{error}")


def open_history(tenant: str | None, tenants: str | None) -> "Store":
    from keelway.session.options import SessionOptions

    store = SessionOptions.settle(open_project(), tenant=tenant, tenants=tenants).history()
    click.get_current_context().call_on_close(store.close)
    return store


def _summary(store: "Store", run: "RunRecord") -> dict[str, Any]:
    from keelway.history.summary import coverage

    last, part = run.deciding, coverage(store, run)
    return {
        "run_id": run.run_id,
        "status": run.status,
        "partial": part and {"selected_nodes": part[0], "pipeline_nodes": part[1]},
        "started": _moment(run.attempts[0].started),
        "seconds": run.seconds,
        "arguments": _arguments(run),
        "save_version": last.save_version,
        "load_versions": dict(last.details.load_versions),
        "error": last.error,
        "attempts": list(map(_attempt, run.attempts)),
    }


def _arguments(run: "RunRecord") -> dict[str, Any]:
    return {key: it for key, it in run.deciding.arguments.items() if key != "typed_params"}


def _attempt(attempt: "Attempt") -> dict[str, Any]:
    return {
        "status": attempt.status,
        "started": _moment(attempt.started),
        "seconds": attempt.ended and attempt.ended - attempt.started,
        "host": attempt.host,
        "error": attempt.error,
    }


def _try(step: "Step", numbers: dict[int, int]) -> dict[str, Any]:
    times = {"started": _moment(step.started or 0), "seconds": step.seconds}
    return {"attempt": numbers[step.attempt], "status": step.status, **times, "error": step.error}


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _seconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.2f} s"


def _echo_json(data: dict[str, Any]) -> None:
    import json

    click.echo(json.dumps({"version": 1, **data}, indent=2))
