"""`keelway catalog show` and `keelway catalog diff`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import math
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import names_option, open_session, session_options
from keelway.cli.printing import echo_aligned, echo_table, one_line
from keelway.errors import KeelwayError

if TYPE_CHECKING:
    from keelway.inspection.tables.comparison import Comparison


class NotComparedError(KeelwayError):
    """The statuses 0 and 1 are answers, so a failure has another."""

    exit_code = 2


@click.command()
@click.argument("name")
@click.option("--rows", type=click.IntRange(0), default=5, help="How many rows. Default: 5.")
@session_options
def show(name: str, rows: int, **flags: Any) -> None:
    """Print a dataset's place, schema, size and first rows."""
    _require_duckdb("catalog show")
    from keelway.inspection.tables.datasets import named, stored_bytes
    from keelway.inspection.tables.files import NotATableError
    from keelway.inspection.tables.table import opened, place_of

    session = open_session(**flags)
    with session.options.as_tenant():
        dataset = named(name, session.load_context().catalog)
        try:
            with opened({f"'{name}'": dataset}) as [table]:
                first = table.first_rows(rows)
        except NotATableError as error:
            click.echo(f"Place: {place_of(dataset)}")
            click.echo(f"Size: {_size(stored_bytes(dataset)) or 'not known'}")
            click.echo(f"It is no table, but a {type(error.data).__name__}:")
            click.echo(one_line(repr(error.data), 1000))
            return
        sizes = [f"{table.rows:,} rows", f"{len(table.columns):,} columns"]
        sizes += [f"{len(table.partitions):,} partitions"] if table.partitions else []
        sizes += filter(None, [_size(stored_bytes(dataset))])
    click.echo(f"Place: {table.place}\nSize: {', '.join(sizes)}\n")
    echo_table(("column", "type"), [(one_line(it), kind) for it, kind in table.columns.items()])
    if first:
        click.echo()
        cells = [["(missing)" if it is None else one_line(it, 40) for it in row] for row in first]
        echo_aligned([[*map(one_line, table.columns)], *cells])


def _size(count: int | None) -> str | None:
    return None if count is None else f"{count:,} bytes"


@click.command()
@click.argument("name")
@click.option("--against", required=True, metavar="ENV_OR_VERSION", help="What to compare it with.")
@names_option("--key", help="The columns that tell one row from another.")
@click.option(
    "--tolerance", type=click.FloatRange(0), default=0, help="Numbers this close are equal."
)
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@click.option("--examples", is_flag=True, help="Show values in Markdown too, and not only counts.")
@session_options
def diff(
    name: str,
    against: str,
    key: list[str],
    tolerance: float,
    form: str,
    examples: bool,
    **flags: Any,
) -> None:
    """Compare a table with another environment's, or with an earlier version.

    The exit status is 0 if they are equal, 1 if they differ, and 2 if they cannot be compared.
    """
    if tolerance and not (key and math.isfinite(tolerance)):
        raise click.UsageError("--tolerance takes a finite number, and needs --key to pair rows.")
    if not against.strip():
        raise click.UsageError("--against is empty. Name an environment or a version.")
    try:
        # What a project prints must not end up in a pull request.
        with redirect_stdout(sys.stderr):
            found = _compare(name, against, key, tolerance, flags)
        from keelway.cli.commands.diff_report import as_markdown, as_text

        is_text = form == "text"
        click.echo(
            as_text(found, name, against)
            if is_text
            else as_markdown(found, name, against, examples)
        )
    except (Exception, SystemExit) as error:  # Whatever went wrong, it is not "different".
        failure = NotComparedError(error if isinstance(error, KeelwayError) else repr(error))
        failure.shows_cause = not isinstance(error, KeelwayError)
        raise failure from error
    if not found.is_equal:
        raise click.exceptions.Exit(1)


def _compare(
    name: str, against: str, key: list[str], tolerance: float, flags: dict[str, Any]
) -> "Comparison":
    _require_duckdb("catalog diff")
    from keelway.inspection.tables.comparison import compare
    from keelway.inspection.tables.datasets import counterparts
    from keelway.inspection.tables.table import opened

    session = open_session(**flags)
    with session.options.as_tenant(), opened(counterparts(session, name, against)) as [old, new]:
        return compare(old, new, key, tolerance)


def _require_duckdb(command: str) -> None:
    from importlib.util import find_spec

    from keelway.plugins import missing_extra

    if not (find_spec("duckdb") and find_spec("pyarrow")):
        raise missing_extra(f"keelway {command}", "diff")
