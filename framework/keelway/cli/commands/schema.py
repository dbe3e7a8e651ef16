"""`keelway schema`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import click

_FOLDER = ".keelway/schemas"


@click.command()
@click.argument("name", required=False)
@click.option(
    "--write",
    is_flag=True,
    help=f"Save it, or without NAME all of them, in {_FOLDER}, where a starter's editor looks.",
)
def schema(name: str | None, write: bool) -> None:
    """Print the JSON Schema of a YAML file, such as catalog, or list the names."""
    import json
    from pathlib import Path

    from keelway.schemas import schema_names, schema_of

    if not (name or write):
        click.echo("\n".join(schema_names()))
        return
    for each in [name] if name else schema_names():
        text = json.dumps(schema_of(each), indent=2)
        if not write:
            click.echo(text)
            continue
        path = Path(_FOLDER, f"{Path(each).stem.lower()}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n", encoding="utf-8")
        click.echo(f"Wrote {path}.")
