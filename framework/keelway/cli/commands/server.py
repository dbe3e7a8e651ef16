# `keelway --help` loads this module, so each function imports what it alone needs.
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import one_tenant
from keelway.cli.printing import echo_table

if TYPE_CHECKING:
    from keelway.server.tokens import Tokens

_tenants_option = click.option(
    "--tenants",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="KEELWAY_TENANTS",
    help="The platform's tenants file.",
)


@click.group()
def server() -> None:
    """Run pipelines on request, over HTTP."""


@server.command()
@click.option("--host", "-H", default="127.0.0.1", show_default=True)
@click.option("--port", "-p", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--env", "-e", help="The config environment of every run.")
@click.option("--conf-source", help="A folder, archive or URL to read config from.")
@_tenants_option
@click.option("--workers", type=click.IntRange(1), help="Runs at once.  [default: one a core]")
@click.option(
    "--queue-size",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="Runs that may wait, for each tenant.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=3600,
    show_default=True,
    help="Seconds after which a run is stopped.",
)
@click.option("--reload", is_flag=True, help="Import the project anew for each run.")
@click.option("--no-auth", is_flag=True, help="Ask for no token. Works on loopback only.")
def start(host: str, port: int, **options: Any) -> None:
    """Serve this project until stopped. At its first start it prints a token."""
    from keelway.server.listening import serve

    serve(host, port, **options)


@server.group()
def token() -> None:
    """Manage bearer tokens. A running server follows at once."""


@token.command()
@click.option(
    "--tenant", multiple=True, callback=one_tenant, help="The tenant whose runs it starts and sees."
)
@_tenants_option
@click.option("--name", help="What it is for, to tell it from others in the list.")
def create(tenant: str | None, tenants: Path | None, name: str | None) -> None:
    """Print a new token. It cannot be shown again."""
    from keelway.server.jobs import Caller
    from keelway.tenancy import tenant_in_force

    bound_to = tenant_in_force(tenant, tenants)
    click.echo(_tokens().create(Caller(bound_to.name, bound_to.id) if bound_to else Caller(), name))


@token.command("list")
def list_tokens() -> None:
    """Show each token's id, tenant, day of creation, state and name."""

    rows = []
    for item in _tokens().all():
        day = time.strftime("%Y-%m-%d", time.gmtime(item.created))
        state = "revoked" if item.revoked else "active"
        rows.append((item.id, item.tenant or "-", day, state, item.name or ""))
    echo_table(("id", "tenant", "created", "state", "name"), rows)


@token.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Refuse a token from now on. Its id is what follows `kw_`, up to the next `_`."""
    _tokens().revoke(token_id)
    click.echo(f"Revoked {token_id}.")


def _tokens() -> "Tokens":
    from keelway.project import Project
    from keelway.server.database import Database
    from keelway.server.tokens import Tokens

    database = Database(Project().state_dir)
    click.get_current_context().call_on_close(database.close)
    return Tokens(database)
