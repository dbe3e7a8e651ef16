"""The `keelway` program."""

from keelway.compat.program import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
