"""The flags that the `runs` commands share, and the history that they open."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import Command, open_project, tenant_options

if TYPE_CHECKING:
    from keelway.history.records import Scope
    from keelway.history.store import Store
    from keelway.tenancy import Tenant


env_option = click.option(
    "--env",
    "-e",
    help="Only this environment's runs. With KEELWAY_HISTORY, the default is that of `run`.",
)


def history_options(command: Command) -> Command:
    return env_option(tenant_options(command))


def format_options(command: Command) -> Command:
    as_json = click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
    form = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
    return form(as_json(command))


def date_options(command: Command) -> Command:
    since = "Runs from this day on, in UTC. A time, or an age such as 7d, works too."
    until = "Runs up to and with this day, or up to this time."
    for flag, help in ("--until", until), ("--since", since):
        command = click.option(flag, metavar="DATE", callback=_read_date, help=help)(command)
    return command


def _read_date(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    import re
    import time
    from datetime import datetime, timedelta, timezone

    from keelway.config.ages import seconds_of_age

    if text is None:
        return None
    text = text.strip()
    try:
        if re.fullmatch(r"\d+ ?[a-z]", text):
            return time.time() - seconds_of_age(text)
        if day := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
            start = datetime(int(day[1]), int(day[2]), int(day[3]), tzinfo=timezone.utc)
            return (start + timedelta(days=param.name == "until")).timestamp()
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text.upper()):
            moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        pass
    raise click.BadParameter(
        f"'{text}' is not a date. Put the year first, as in 2026-01-31 or 2026-01-31T08:00, "
        "or give an age such as 7d."
    )


def check_dates(since: float | None, until: float | None) -> None:
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since is later than --until.")


def scopes_for(tenants: Sequence["Tenant | None"], env: str | None) -> list["Scope"]:
    from keelway.history.opening import require_runs_in_default_env
    from keelway.session.options import SessionOptions

    project = open_project()
    options = SessionOptions.unchecked(project, None, env=env)
    scopes = [options._replace(tenant=tenant).history_scope() for tenant in tenants]
    if not options.env:
        require_runs_in_default_env(project.state_dir, scopes)
    return [scope._replace(env=options.recorded_env) for scope in scopes] if env else scopes


def scope_of(**flags: Any) -> "Scope":
    from keelway.session.options import SessionOptions

    return scopes_for([SessionOptions.settle(open_project(), **flags).tenant], flags["env"])[0]


def scopes_of(**flags: Any) -> list["Scope"]:
    """Those of all the tenants in the tenants file, unless one is named."""
    import os

    from keelway.tenancy.tenants_file import file_in_force, read_tenants

    file = file_in_force(flags["tenants"])
    if not file or flags["tenant"] or os.environ.get("KEELWAY_TENANT"):
        return [scope_of(**flags)]
    return scopes_for(list(read_tenants(file).values()), flags["env"])


def open_history(*, writes: bool = False, **flags: Any) -> "Store":
    from keelway.history.opening import open_store

    store = open_store(open_project().state_dir, scope_of(**flags), writes=writes, strict=True)
    click.get_current_context().call_on_close(store.close)
    return store
