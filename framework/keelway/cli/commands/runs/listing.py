"""`keelway runs list` and `keelway runs report`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.commands.runs import options, wording
from keelway.cli.options import names_option, open_project
from keelway.cli.printing import echo_table
from keelway.errors import KeelwayError, did_you_mean
from keelway.masking import mask

if TYPE_CHECKING:
    from keelway.history.records import RunRecord


@click.command("list")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@options.date_options
@names_option("--show", help="More columns, such as params:model.depth or metrics.accuracy.")
@click.option("--sort", metavar="NAME", help="Order by such a column, largest first.")
@click.option("--ascending", is_flag=True, help="With --sort, smallest first.")
@options.format_options
@options.history_options
def list_runs(
    limit: int,
    since: float | None,
    until: float | None,
    show: list[str],
    sort: str | None,
    ascending: bool,
    form: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """List the latest runs, newest first."""
    from keelway.history.figures import values_of
    from keelway.history.summary import status_text

    options.check_dates(since, until)
    if ascending and not sort:
        raise click.UsageError("--ascending needs --sort.")
    store = options.open_history(**flags)
    found = store.recent_runs(None if sort else limit, since, until)
    asked = [*show, sort] if sort else show
    values = {run.run_id: values_of(store, run) for run in found} if asked else {}
    known = {name for of_run in values.values() for name in of_run}
    columns = list(dict.fromkeys(_column(name, known) for name in asked)) if found else []
    if sort and found:
        name = _column(sort, known)
        having = [run for run in found if values[run.run_id].get(name) is not None]
        having.sort(key=lambda run: _rank(values[run.run_id][name]), reverse=not ascending)
        found = [*having, *(it for it in found if values[it.run_id].get(name) is None)][:limit]
    if as_json or form == "json":
        wording.echo_json({"runs": [wording.run_as_json(store, run) for run in found]})
        return
    rows = [
        (
            run.run_id,
            status_text(store, run),
            wording.moment(run.started),
            wording.duration(run.seconds),
            mask(wording.pipelines_of(run)),
            *(wording.cell(values[run.run_id].get(name)) for name in columns),
        )
        for run in found
    ]
    echo_table(("run", "status", "started", "time", "pipelines", *columns), rows)


def _column(name: str, known: Collection[str]) -> str:
    for spelling in name, f"params:{name}", name.replace("params.", "params:", 1):
        if spelling in known:
            return spelling
    hint = did_you_mean(name, known) or " `keelway runs show --json` has those of one run."
    raise KeelwayError(f"None of these runs has a parameter or a saved number '{name}'.{hint}")


def _rank(value: Any) -> tuple[bool, Any]:
    return (True, value) if isinstance(value, int | float) else (False, str(value))


@click.command()
@options.date_options
@click.option(
    "--by",
    type=click.Choice(["pipeline", "tenant", "day"]),
    default="pipeline",
    show_default=True,
    help="What each line adds up.",
)
@click.option("--format", "form", type=click.Choice(["text", "json", "csv"]), default="text")
@options.history_options
def report(since: float | None, until: float | None, by: str, form: str, **flags: Any) -> None:
    """Add up the runs, their time and their data. Without --tenant, those of every tenant."""
    from keelway.history.figures import TOTALS, added_up, totals_of
    from keelway.history.opening import each_store

    options.check_dates(since, until)
    scopes = options.scopes_of(**flags)
    if by == "tenant" and not all(scope.tenant for scope in scopes):
        raise click.UsageError("--by tenant needs the tenants file: --tenants or KEELWAY_TENANTS.")
    groups: dict[str, list[dict[str, float]]] = {it.tenant: [] for it in scopes if by == "tenant"}
    for store in each_store(open_project().state_dir, scopes):
        for run in store.recent_runs(None, since, until):
            if not run.rollback_of:
                group = store.scope.tenant if by == "tenant" else _group_of(run, by)
                groups.setdefault(group, []).append(totals_of(store, run))
    lines = {name: added_up(groups[name]) for name in sorted(groups)}
    total = added_up(lines.values())
    if form == "json":
        rows = [{by: name, **totals} for name, totals in lines.items()]
        wording.echo_json({"by": by, "rows": rows, "total": total})
    elif form == "csv":
        _echo_csv([[by, *TOTALS], *([_as_text(name), *it.values()] for name, it in lines.items())])
    else:
        heading = [by, *(it.replace("_seconds", "").replace("_", " ") for it in TOTALS)]
        table = [*lines.items(), ("(total)", total)]
        echo_table(heading, [[name, *map(_figure, it, it.values())] for name, it in table])


def _group_of(run: "RunRecord", by: str) -> str:
    return wording.moment(run.started)[:10] if by == "day" else wording.pipelines_of(run)


def _figure(name: str, value: float) -> str:
    if name.endswith("bytes"):
        return wording.size(value)
    return f"{value:.2f}" if name.endswith("seconds") else str(value)


def _as_text(name: str) -> str:
    """A spreadsheet would take these for the start of a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _echo_csv(rows: list[list[Any]]) -> None:
    import csv
    import sys

    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
