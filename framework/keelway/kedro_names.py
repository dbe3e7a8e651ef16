"""Kedro's spellings that Keelway reads beside its own. The rest of Kedro's API is in `compat`."""

import os

# The release whose API `import kedro` presents.
KEDRO_VERSION = "1.7.0"
PACKAGE = "kedro"
# Under `[tool]` in pyproject.toml, with the keys that say which Kedro made the project.
TABLE = "kedro"
VERSION_KEYS = ("kedro_init_version", "project_version")
# pluggy matches implementations to specifications by this name, and existing plugins carry it.
PLUGGY_PROJECT = "kedro"
DATASETS_PACKAGE = "kedro_datasets"
CONSOLE_HANDLER = "kedro.logging.RichHandler"
# Distributions that Keelway stands in for, or that would send telemetry.
NEVER_LOADED = frozenset({"kedro", "kedro-telemetry"})
# Kedro's own commands, which its plugins may replace or watch, and the groups that they add to.
GLOBAL_COMMANDS = frozenset({"info", "new", "starter"})
PROJECT_COMMANDS = frozenset(
    {"catalog", "ipython", "jupyter", "package", "pipeline", "registry", "run", "server"}
)
COMMAND_GROUPS = ("global_commands", "project_commands")
# The starters that `kedro new` knows by name. Each is a folder of this repository.
KEDRO_STARTERS_URL = "git+https://github.com/kedro-org/kedro-starters.git"
KEDRO_STARTERS = (
    "astro-airflow-iris", "databricks-iris", "spaceflights-pandas", "spaceflights-pyspark",
    "support-agent-langgraph",
)  # fmt: skip
# First on `sys.path`, this folder makes `import kedro` mean Keelway.
ALIAS_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "compat", "shim")


def variables(name: str) -> list[str]:
    """The values of `KEELWAY_<name>` and `KEDRO_<name>` in the environment, where they are set."""
    return [it for prefix in ("KEELWAY", "KEDRO") if (it := os.environ.get(f"{prefix}_{name}"))]


def variable(name: str) -> str | None:
    """The environment variable `KEELWAY_<name>`, or else `KEDRO_<name>`."""
    return next(iter(variables(name)), None)


def both_spellings(*names: str) -> tuple[str, ...]:
    """`keelway.<name>` and `kedro.<name>` for each name, of a module or an entry-point group."""
    return tuple(f"{package}.{name}" for name in names for package in ("keelway", PACKAGE))
