"""`keelway upgrade`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.argument("path", required=False)
@click.option(
    "--to", metavar="REF", help="A tag, branch or commit of the starter. Default: its newest."
)
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option(
    "--relock", is_flag=True, help="Refresh stale lock files with their tool, which can run code."
)
@click.option("--continue", "is_continued", is_flag=True, help="Finish after resolving conflicts.")
@click.option("--abort", "is_aborted", is_flag=True, help="Take back an upgrade with conflicts.")
@click.option("--adopt", metavar="STARTER", help="Bring the project under this starter as well.")
@click.option("--directory", metavar="FOLDER", help="Where the adopted starter is in its source.")
@click.option(
    "--platform-source", metavar="URL_OR_PATH", help="Where the project is to install Keelway from."
)
@click.option(
    "--policy", metavar="PATH_OR_URL", help="Default: KEELWAY_POLICY, or the packaged policy."
)
def upgrade(
    path: str | None,
    to: str | None,
    dry_run: bool,
    relock: bool,
    is_continued: bool,
    is_aborted: bool,
    adopt: str | None,
    directory: str | None,
    platform_source: str | None,
    policy: str | None,
) -> None:
    """Take the starter's changes, requirements and migrations, and rewrite deprecated code.

    Upgrades every project in PATH, or the one that you are in, then runs the gate. Exit status:
    0 all was applied, 1 conflicts or manual steps remain, 2 nothing was changed.
    """
    import tempfile

    from keelway_policies.errors import CheckError
    from keelway_policies.gate import checking
    from keelway_policies.gate.reports import render
    from keelway_policies.policy import load_policy
    from keelway_policies.upgrade import Plan, UpgradeError, Upgrader, report, worktree
    from keelway_policies.upgrade.errors import refusing
    from keelway_policies.upgrade.new_findings import new_errors
    from keelway_policies.upgrade.pending import abort
    from keelway_policies.upgrade.requirements import relocking
    from keelway_starters import origin

    is_aimed = to or adopt or platform_source
    if (is_aborted and (is_continued or dry_run or relock or is_aimed)) or (
        is_continued and is_aimed
    ):
        raise click.UsageError("--continue and --abort go on with an upgrade that has its target.")
    if directory and not adopt:
        raise click.UsageError("--directory goes with --adopt.")
    here, terms = Path.cwd(), load_policy(policy)
    with refusing(), tempfile.TemporaryDirectory(prefix="keelway-upgrade-") as cache:
        folder, roots = worktree.projects_at(path)
        pending = worktree.pending_records(roots)
        if (is_continued or is_aborted) and not pending:
            raise UpgradeError(f"No upgrade is pending in {folder}.")
        if is_aborted:
            for root, record in pending.items():
                paths, copies = abort(root, record)
                kept = f" What you edited since the upgrade is kept in {copies}." if copies else ""
                click.echo(f"{root.name}: put back {len(paths)} files.{kept}")
            return
        source = origin.platform_source(platform_source) if platform_source else None
        upgrader = Upgrader(terms, Path(cache), to, platform_source=source)

        def plan_for(root: Path) -> Plan:
            if is_continued:
                return upgrader.plan_to_continue(root, pending[root])
            return upgrader.plan(root, adopt, directory)

        # A pending project goes first, so that it is refused before any other is written.
        roots = list(pending) or roots
        if not dry_run and not pending:
            worktree.require_committed(roots)
        before = None
        with suppress(CheckError):
            before = (
                None if dry_run or pending else checking.check(folder, terms).findings_from(here)
            )
        plans = list(map(plan_for, roots)) if dry_run else worktree.apply_each(roots, plan_for)
    if relock and not dry_run:
        relocking.relock(plans)
    for plan in plans:
        click.echo(plan.diff() if dry_run else "", nl=False)
        click.echo(report.describe(plan, here, is_made=not dry_run) + "\n")
    errors = []
    if not dry_run and not any(plan.conflicts for plan in plans):
        try:
            after = checking.check(folder, terms)
            click.echo(render(after, "text", here) + "\n")
            if before is not None and (errors := new_errors(before, after.findings_from(here))):
                click.echo(report.describe_new_errors(plans, before, errors, here) + "\n")
        except CheckError as error:
            click.echo(f"The gate could not check: {error}\n")
    click.echo(report.verdict(plans, is_made=not dry_run, has_new_errors=bool(errors)))
    sys.exit(0 if all(plan.is_complete for plan in plans) else 1)
