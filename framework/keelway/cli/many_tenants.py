"""Has a command work for many tenants, and shows how each fared."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from keelway.cli.options import ManyTenants, open_project
from keelway.cli.printing import echo_table, one_line
from keelway.server.batch import Batch, Ending
from keelway.server.jobs import Call, Served
from keelway.tenancy import Tenant, TenantError
from keelway.tenancy.selection import select_tenants
from keelway.tenancy.tenants_file import file_in_force

# It takes the flags for one tenant, and gives the word for how that went.
Work = Callable[[dict[str, Any]], str]
_FAILED, _STOPPED, _NOT_STARTED = "failed", "stopped", "not started"
# A message may name a few long paths before it comes to the cause.
_LONGEST_CAUSE = 500


def chosen_tenants(many: ManyTenants, flags: dict[str, Any]) -> list[Tenant]:
    """Makes the paths in `flags` absolute, since a project's code may change the folder."""
    if not (path := file_in_force(flags["tenants"])):
        raise TenantError("There is no tenants file. Give --tenants FILE or set KEELWAY_TENANTS.")
    flags["tenants"] = os.path.abspath(path)
    # The project's settings are imported once for all, so they must see none of them.
    os.environ.pop("KEELWAY_TENANT", None)
    if (source := flags["conf_source"]) and "://" not in source:
        flags["conf_source"] = os.path.abspath(os.path.expanduser(source))
    return select_tenants(path, many.selectors)


def print_for_each(work: Work, many: ManyTenants, flags: dict[str, Any]) -> None:
    """For work that keeps no log: what it prints for a tenant is shown under the tenant's name."""
    tenants = chosen_tenants(many, flags)
    with tempfile.TemporaryDirectory(prefix="keelway-") as folder:
        logs = {tenant.name: Path(folder, tenant.name) for tenant in tenants}
        endings, stopped_by = work_for_each(work, logs, many.jobs, flags)
        for name, log in logs.items():
            lines = log.read_text("utf-8", "replace").splitlines() if log.exists() else []
            click.echo("\n  ".join([f"{name}:", *lines]))
    click.echo()
    conclude(endings, stopped_by)


def work_for_each(
    work: Work, logs: Mapping[str, Path], jobs: int | None, flags: dict[str, Any]
) -> tuple[list[Ending], int | None]:
    """How it ended for each tenant that has a log, and the signal that stopped it all, if any."""
    project = open_project()
    served = Served(str(project.path), flags["env"], flags["conf_source"], flags["tenants"], True)
    calls = {
        name: Call(partial(_as_tenant, work, flags | {"tenant": name}), str(log))
        for name, log in logs.items()
    }
    batch, endings = Batch(served, project, jobs or os.cpu_count() or 1), {}
    with batch.started(), _progress(len(calls)) as show, closing(batch.endings(calls)) as ended:
        for ending in ended:
            endings[ending.tenant] = ending
            show(ending)
    return [endings[name] for name in logs], batch.stopped_by


def _as_tenant(work: Work, flags: dict[str, Any]) -> str:
    os.environ.update(KEELWAY_TENANT=flags["tenant"], KEELWAY_TENANTS=flags["tenants"])
    return work(flags)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[Ending], None]]:
    if not sys.stdout.isatty():
        yield lambda ending: None
        return
    # Slow to import, and only a terminal shows a bar.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
    statuses: Counter[str] = Counter()
    with Progress(*columns, transient=True, refresh_per_second=4) as display:
        task = display.add_task("tenants", total=total)

        def show(ending: Ending) -> None:
            statuses[_status(ending)] += 1
            display.update(task, advance=1, description=_tally(statuses))

        yield show


def conclude(endings: Sequence[Ending], stopped_by: int | None, advice: Sequence[str] = ()) -> None:
    """Print the table, with the failures last where they are seen. Exit unless all went well."""
    rows = []
    for ending in sorted(endings, key=_went_wrong):
        node, cause = "", ""
        if ending.outcome and (problem := ending.outcome.problem):
            node, cause = ending.outcome.failed_node or "-", f"{problem.type}: {problem.message}"
        seconds = f"{ending.seconds:.1f} s" if ending.outcome else "-"
        cause = one_line(cause, _LONGEST_CAUSE)
        rows.append((ending.tenant, _status(ending), seconds, one_line(node), cause))
    echo_table(("tenant", "status", "time", "node", "cause"), rows)
    click.echo(f"Tenants: {_tally(Counter(map(_status, endings)))}.")
    if any(map(_went_wrong, endings)):
        for line in advice:
            click.echo(line)
        raise click.exceptions.Exit(128 + stopped_by if stopped_by else 1)


def _status(ending: Ending) -> str:
    if ending.outcome is None:
        return _NOT_STARTED
    if problem := ending.outcome.problem:
        return _STOPPED if problem.type == "Terminated" else _FAILED
    return str(ending.outcome.result)


def _went_wrong(ending: Ending) -> bool:
    return _status(ending) in (_FAILED, _STOPPED, _NOT_STARTED)


def _tally(statuses: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in statuses.most_common())
