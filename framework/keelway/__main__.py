"""The `keelway` program."""

from keelway.cli.main import cli
from keelway.compat import alias


def main() -> None:
    alias.install()
    cli.main(prog_name="keelway")


if __name__ == "__main__":
    main()
