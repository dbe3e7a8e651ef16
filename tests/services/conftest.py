import sys

# Where the main module has no file, as in a worker of pytest-xdist, and no prompt is set, Spark
# Connect takes its import for a run of its own doctests, and exits.
vars(sys).setdefault("ps1", "")
