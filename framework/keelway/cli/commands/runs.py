"""`keelway runs`"""

import time
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import open_project, tenant_options
from keelway.cli.printing import echo_table

if TYPE_CHECKING:
    from keelway.history.runs import Run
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
    from keelway.history.runs import recent_runs

    found = recent_runs(open_history(**tenancy), limit)
    if as_json or form == "json":
        _echo_json({"runs": [_summary(run) for run in found]})
        return
    rows = [
        (
            run.run_id,
            run.status,
            _started(run),
            _seconds(run.seconds),
            ",".join(run.arguments.get("pipeline_names", ["__default__"])),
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
    """Show the nodes of one run, by default the latest."""
    from keelway.history.runs import find_run, nodes_of

    store = open_history(**tenancy)
    run = find_run(store, run_id)
    nodes = nodes_of(store, run.run_id).values()
    if as_json or form == "json":
        _echo_json(_summary(run) | {"nodes": [node._asdict() for node in nodes]})
        return
    click.echo(f"Run {run.run_id}: {run.status}, started {_started(run)}, {_seconds(run.seconds)}")
    for name, value in run.arguments.items():
        click.echo(f"  {name}: {value}")
    rows = [(n.name, n.status, _seconds(n.seconds), ", ".join(n.outputs.values())) for n in nodes]
    echo_table(("node", "status", "time", "saved to"), rows)
    errors = [f"{node.name}: {node.error}" for node in nodes if node.error]
    for error in errors or filter(None, [run.error]):
        click.echo(error)


def open_history(tenant: str | None, tenants: str | None) -> "Store":
    from keelway.history.store import Store
    from keelway.session.options import state_dir_of, tenant_of

    store = Store(state_dir_of(open_project(), tenant_of(tenant, tenants)), create=False)
    click.get_current_context().call_on_close(store.close)
    return store


def _summary(run: "Run") -> dict[str, Any]:
    fields = {key: value for key, value in run._asdict().items() if key not in ("code", "config")}
    return fields | {"started": _started(run)}


def _started(run: "Run") -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started))


def _seconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.2f} s"


def _echo_json(data: dict[str, Any]) -> None:
    import json

    click.echo(json.dumps({"version": 1, **data}, indent=2))
