"""`keelway rules`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import click


@click.command()
@click.argument("name", required=False)
@click.option("--policy", metavar="PATH_OR_URL", help="Show the severities under this policy.")
@click.option("--profile", metavar="NAME", help="Show the severities under this profile.")
@click.option("--markdown", is_flag=True, help="Print the manual of every rule.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of policy.yml.")
def rules(
    name: str | None, policy: str | None, profile: str | None, markdown: bool, schema: bool
) -> None:
    """List the gate's rules, or explain one."""
    from keelway_policies.errors import CheckError
    from keelway_policies.gate import manual
    from keelway_policies.policy import document, load_policy
    from keelway_policies.rules.registry import all_rules, no_such_rule

    known = all_rules()
    if schema:
        click.echo(document.schema(), nl=False)
    elif markdown:
        click.echo(manual.page(known.values()), nl=False)
    elif name is None:
        click.echo(manual.listing(known.values(), load_policy(policy, profile)))
    elif name in known:
        click.echo(manual.explanation(known[name]))
    else:
        raise CheckError(no_such_rule(name, known))
