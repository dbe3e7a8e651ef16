"""The `keelway` program."""

from keelway.compat.cli.program import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
