"""Runs the installed project, by `python -m` or by a call of `main`."""

from keelway.__main__ import run_package


def main(args=None, *, standalone_mode=False):
    """Takes the flags of `keelway run` as a list, and returns the run's outputs."""
    return run_package(__package__, args, standalone_mode=standalone_mode)


if __name__ == "__main__":
    main(standalone_mode=True)
