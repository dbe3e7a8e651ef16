"""`keelway tenant`: look at tenants, test them against the cloud, and remove one."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from keelway.cli.commands.runs.options import env_option, scopes_for
from keelway.cli.options import open_project
from keelway.cli.printing import echo_table, one_line
from keelway.masking import mask, mask_values

if TYPE_CHECKING:
    from keelway.inspection.tenant_status import Status
    from keelway.tenancy import Tenant

_tenants_option = click.option(
    "--tenants",
    "path",
    metavar="FILE",
    envvar="KEELWAY_TENANTS",
    show_envvar=True,
    required=True,
    help="The tenants file.",
)


@click.group()
def tenant() -> None:
    """List, verify, watch and remove tenants."""


@tenant.command("list")
@_tenants_option
def list_tenants(path: str) -> None:
    """Print each tenant's name, region and root."""
    from keelway.tenancy import read_tenants

    rows = [
        (each.name, each.region or "-", each.storage[0]) for each in read_tenants(path).values()
    ]
    names, regions = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for name, region, root in rows:
        click.echo(f"{name:{names}}  {region:{regions}}  {root}")


@tenant.command()
@click.argument("name")
@_tenants_option
def show(name: str, path: str) -> None:
    """Print a tenant's entry as Keelway understands it."""

    import yaml

    entry = _named(name, path).entry()
    entry |= {key: mask_values(entry[key]) for key in entry.keys() & {"params"}}
    click.echo(mask(yaml.safe_dump(entry, sort_keys=False, allow_unicode=True)), nl=False)


@tenant.command()
@click.argument("name")
@_tenants_option
@click.option("--env", "-e", help="The config environment. Default: KEELWAY_ENV, or local.")
def diff(name: str, path: str, env: str | None) -> None:
    """Show what a tenant's own config changes. A key that the project lacks is an error."""
    import json

    from keelway.config import ConfigError
    from keelway.inspection.tenant_diff import ABSENT, difference
    from keelway.session.options import SessionOptions

    def shown(value: object) -> str:
        text = ABSENT if value is ABSENT else json.dumps(value, default=str, ensure_ascii=False)
        return mask(text)

    options = SessionOptions.settle(open_project(), env=env, tenant=name, tenants=path)
    with options.as_tenant() if "://" in str(_named(name, path).own_config) else nullcontext():
        changes, problems = difference(options)
    if changes:
        rows = [(it.kind, it.key, shown(it.projects), shown(it.tenants)) for it in changes]
        echo_table(("config", "key", "project", "tenant"), rows)
    else:
        click.echo(f"Tenant '{name}' changes nothing in the project's config.")
    if problems:
        raise ConfigError("\n  ".join([f"Check the settings of tenant '{name}':", *problems]))


@tenant.command()
@click.argument("name")
@_tenants_option
def policy(name: str, path: str) -> None:
    """Print the IAM policy that limits a tenant's credentials."""
    import json

    click.echo(json.dumps(_named(name, path).role.policy(), indent=2))


@tenant.command()
@click.argument("names", nargs=-1)
@_tenants_option
@click.option("--offline", is_flag=True, help="Check the file only, and no role or bucket.")
def verify(names: tuple[str, ...], path: str, offline: bool) -> None:
    """Find overlapping storage, roles that cannot be assumed and buckets in the wrong region."""
    from keelway.tenancy import TenantError, read_tenants
    from keelway.tenancy.overlaps import overlaps
    from keelway.tenancy.tenants_file import tenant_named

    tenants = read_tenants(path)
    chosen = {name: tenant_named(name, tenants, path) for name in names} or tenants
    faults = []
    for overlap in overlaps(tenants.values()):
        if overlap.inner.tenant in chosen or overlap.outer.tenant in chosen:
            if overlap.is_sharing:
                click.echo(f"Note: {overlap}, so one reads what the other writes.")
            else:
                faults.append(f"{overlap}. Give each tenant a prefix of its own.")
    if not offline:
        faults += [fault for each in chosen.values() for fault in _cloud_faults(each)]
    if faults:
        raise TenantError("\n  ".join([f"{path} is not safe to use:", *faults]))
    unchecked = " Roles and regions were not checked." if offline else ""
    click.echo(f"No faults in {len(chosen)} of {len(tenants)} tenants.{unchecked}")


@tenant.command()
@click.argument("names", nargs=-1)
@click.option("--tenant", "more", multiple=True, help="A tenant, or label:KEY=VALUE. Default: all.")
@_tenants_option
@env_option
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Write a page too, with each tenant's recent runs.",
)
def status(
    names: tuple[str, ...],
    more: tuple[str, ...],
    path: str,
    env: str | None,
    form: str,
    output: Path | None,
) -> None:
    """Show each tenant's last success and failure. Exits 1 if any is late or failing."""
    import json

    from keelway.files import replacing
    from keelway.inspection import tenant_status
    from keelway.tenancy.selection import select_tenants

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("--output writes a page, so name it FILE.html.")
    tenants, project = select_tenants(path, names + more), open_project()
    found = tenant_status.statuses(project.state_dir, tenants, scopes_for(tenants, env))
    if output:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            with replacing(output) as file:
                file.write(tenant_status.status_page(project.name, found).encode(errors="replace"))
        except OSError as error:
            raise click.FileError(str(output), error.strerror) from None
    if form == "json":
        click.echo(json.dumps(tenant_status.status_document(found), indent=2))
    else:
        heading = "tenant", "state", "last success", "last failure", "node", "cause"
        echo_table(heading, list(map(_status_row, found)))
        counts = ", ".join(f"{n} {state}" for state, n in tenant_status.tally(found).items())
        click.echo(f"Tenants: {counts}.")
    if any(it.needs_attention for it in found):
        raise click.exceptions.Exit(1)


def _status_row(status: "Status") -> list[str]:
    from keelway.inspection.tenant_status import moment

    success, failure = status.last_success, status.last_failure
    return [
        status.tenant.name,
        status.state + ", late" * (status.is_failing and status.is_late),
        moment(success.time) if success else "never",
        moment(failure.time) if failure else "-",
        one_line((failure and failure.node) or "-"),
        one_line(status.unreadable or (failure and failure.cause) or ""),
    ]


@tenant.command()
@click.argument("name")
@_tenants_option
@click.option("--confirm", metavar="NAME", help="The name again. Without it, nothing is removed.")
@click.option("--purge", is_flag=True, help="Its storage too, with old versions and open uploads.")
def offboard(name: str, path: str, confirm: str | None, purge: bool) -> None:
    """List what Keelway holds of a tenant, or remove it and write a receipt."""
    from keelway.offboarding.removal import Offboarding
    from keelway.tenancy import TenantError

    if confirm not in (None, name):
        raise click.UsageError(f"--confirm must repeat the name, '{name}'. Nothing was removed.")
    with closing(Offboarding(open_project(), name, path, purge=purge)) as offboarding:
        receipt = offboarding.carry_out() if confirm else None
        if receipt:
            rows = [(it["what"], str(it["count"]), it["where"]) for it in receipt.gone]
            left = receipt.left
        else:
            holdings, left = offboarding.look()
            rows = [(it.what, str(it.number), it.where) for it in holdings]
    if rows:
        echo_table(("gone" if receipt else "would go", "count", "where"), rows)
    else:
        click.echo(f"Nothing of '{name}' {'was' if receipt else 'would be'} removed.")
    click.echo()
    reasons = [(one_line(it.where, 1000), one_line(mask(it.why), 1000)) for it in left]
    echo_table(("left" if receipt else "would stay", "why"), reasons)
    if not receipt:
        click.echo(f"\nNothing was removed. To remove it, add --confirm {name}.")
    elif receipt.is_complete:
        click.echo(f"\nA second look found nothing more to remove. Receipt: {receipt.path}")
    else:
        raise TenantError(
            f"Not all is gone. Mend the cause, and run this again. Receipt: {receipt.path}"
        )


def _cloud_faults(each: "Tenant") -> Iterator[str]:
    from keelway.tenancy import TenantError

    try:
        with each.credentials():
            for bucket in each.buckets():
                if cause := each.role.bucket_fault(bucket):
                    yield f"Tenant '{each.name}': {cause}"
    except TenantError as error:
        yield str(error)


def _named(name: str, path: str) -> "Tenant":
    from keelway.tenancy.tenants_file import read_tenants, tenant_named

    return tenant_named(name, read_tenants(path), path)
