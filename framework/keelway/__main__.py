"""The `keelway` program."""

from keelway.cli.main import cli


def main() -> None:
    cli.main(prog_name="keelway")


if __name__ == "__main__":
    main()
