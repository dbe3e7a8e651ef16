"""How Keelway runs this project."""

# A final output that no catalog entry saves would be lost when the run ends.
DISCARDED_OUTPUTS = "error"

# `conf/base` always applies. Over it goes `conf/local`, or the folder that `--env` names.
CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "local"}
