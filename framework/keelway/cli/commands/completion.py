"""`keelway completion`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for tab completion.

    To switch it on, add this to your shell's start-up file: eval "$(keelway completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "keelway", "_KEELWAY_COMPLETE", f"{shell}_source")
