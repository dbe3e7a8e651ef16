"""`keelway runs show` and `keelway runs diff`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.commands.runs import options, wording
from keelway.cli.commands.runs.wording import cell, duration, moment, size
from keelway.cli.printing import echo_table

if TYPE_CHECKING:
    from keelway.history.figures import Measures
    from keelway.history.records import RunRecord, Step
    from keelway.history.summary import NodeRecord


@click.command()
@click.argument("run_id", required=False)
@options.format_options
@options.history_options
def show(run_id: str | None, form: str, as_json: bool, **flags: Any) -> None:
    """Show the nodes, the data and the attempts of one run, by default the latest."""
    from keelway.history.figures import checks_of, datasets_of
    from keelway.history.summary import folded, nodes_of, status_text

    store = options.open_history(**flags)
    run = store.find_run(run_id)
    nodes, checks = nodes_of(store, run), checks_of(store, run)
    numbers = {attempt.id: number for number, attempt in enumerate(run.attempts, 1)}
    if as_json or form == "json":
        listed = [it._asdict() | {"tries": [_try(s, numbers) for s in it.tries]} for it in nodes]
        wording.echo_json(wording.run_as_json(store, run) | {"nodes": listed, "validation": checks})
        return
    started, status, details = moment(run.started), status_text(store, run), run.deciding.details
    click.echo(f"Run {run.run_id}: {status}, started {started}, {duration(run.seconds)}")
    about = {
        "commit": details.commit,
        "image": details.image,
        "CPU time": run.cpu_seconds and duration(run.cpu_seconds),
        "peak memory": run.peak_bytes and size(run.peak_bytes),
    }
    for name, value in (wording.arguments_of(run) | about).items():
        if value:
            click.echo(f"  {name}: {value}")
    rows = [
        (n.name, n.status, duration(n.seconds), ", ".join(n.outputs.values()))
        for n in folded(nodes)
    ]
    echo_table(("node", "status", "time", "saved to"), rows)
    _echo_datasets(datasets_of(store, run))
    if checks:
        click.echo()
        heading = ("validated", "on", "rows", "set aside", "warnings")
        echo_table(heading, [list(map(cell, it.values())) for it in checks])
    if len(run.attempts) > 1:
        attempts = [(str(numbers[it.id]), wording.attempt_as_json(it)) for it in run.attempts]
        rows = [(n, it["status"], it["started"], duration(it["seconds"])) for n, it in attempts]
        click.echo()
        echo_table(("attempt", "status", "started", "time"), rows)
    _echo_errors(run, nodes)


def _echo_datasets(datasets: "Measures") -> None:
    from keelway.history.figures import numbers_in

    rows = [
        (name, use, cell(it.get("version")), cell(it.get("rows")), size(it.get("bytes")))
        for use, measures in datasets.items()
        for name, it in measures.items()
    ]
    if rows:
        click.echo()
        echo_table(("dataset", "use", "version", "rows", "size"), rows)
    if numbers := numbers_in(datasets):
        click.echo()
        echo_table(("number", "value"), [(cell(name), cell(it)) for name, it in numbers.items()])


def _echo_errors(run: "RunRecord", nodes: list["NodeRecord"]) -> None:
    errors: dict[int, list[str]] = {}
    for node in nodes:
        for step in filter(lambda step: step.error, node.tries):
            errors.setdefault(step.attempt, []).append(f"{node.name}: {step.error}")
    for number, attempt in enumerate(run.attempts, 1):
        label = f"Attempt {number}, " if len(run.attempts) > 1 else ""
        for error in errors.get(attempt.id) or filter(None, [attempt.error]):
            click.echo(f"{label}{error}")


def _try(step: "Step", numbers: dict[int, int]) -> dict[str, Any]:
    times = {"started": moment(step.started or 0), "seconds": step.seconds}
    return {"attempt": numbers[step.attempt], "status": step.status, **times, "error": step.error}


@click.command()
@click.argument("a")
@click.argument("b")
@options.format_options
@options.history_options
def diff(a: str, b: str, form: str, as_json: bool, **flags: Any) -> None:
    """Say what differed between two runs: parameters, code, libraries, data and saved numbers."""
    from keelway.inspection.run_differences import differences

    store = options.open_history(**flags)
    found = differences(store, store.find_run(a), store.find_run(b))
    if as_json or form == "json":
        wording.echo_json({"a": a, "b": b, "differences": [it._asdict() for it in found]})
    elif found:
        echo_table(("kind", "name", "a", "b"), [list(map(cell, it)) for it in found])
    else:
        click.echo("Nothing that history knows of both runs differs.")
