import os
import sys

# Spark's JVMs live for seconds here, too short for the optimising compiler to pay.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

# Where the main module has no file, as in a worker of pytest-xdist, and no prompt is set, Spark
# Connect takes its import for a run of its own doctests, and exits.
vars(sys).setdefault("ps1", "")
