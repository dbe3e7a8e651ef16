"""Everything that was removed or renamed since Kedro 0.18. The gate and the codemods both read it.

An entry with `new` is mechanical. Its `advice` is for the uses that a program cannot rewrite.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cache


class Kind(Enum):
    #: A dotted name and all below it, in Python, as a catalog `type` or as an IPython extension.
    NAME = "name"
    SPELLING = "spelling"
    MEMBER = "member"
    ARGUMENT = "argument"
    OVERRIDE = "method to override"
    HOOK_ARGUMENT = "hook argument"
    RUN_PARAMETER = "`run_params` key"
    SETTING = "setting"
    COMMAND = "command"
    FLAG = "flag"
    CONFIG_KEY = "config key"
    LOG_LINE = "log line"
    #: Valid as it is written, but it no longer does what it did.
    BEHAVIOUR = "behaviour"


@dataclass(frozen=True)
class Deprecation:
    kind: Kind
    #: The object, call, hook, command or file that `old` belongs to.
    of: str
    old: str
    new: str
    removed_in: str
    advice: str = ""
    #: The new form takes a list where the old one took a single value.
    takes_list: bool = False
    #: What a finding says, where "`old` was removed" would not be right.
    message: str = ""

    @property
    def history(self) -> str:
        return f"{'will be' if self.removed_in == V2 else 'was'} removed in {self.removed_in}"


V019, V1, V16, V17, V2 = "Kedro 0.19", "Kedro 1.0", "Kedro 1.6", "Kedro 1.7", "Kedro 2.0"
MLFLOW = "kedro-mlflow 0.12"
#: In place of `new`: the old form is simply left out.
NOTHING = "nothing"
_D = Deprecation
_LOADER = "kedro.config.OmegaConfigLoader"
_TEMPLATES = (
    "Use OmegaConfigLoader, with ${globals:name} and globals.yml in place of ${name}, "
    "and dataset factories in place of Jinja."
)
_ASSIGN = 'Assign each dataset with catalog["name"] = value.'
_EXPERIMENTAL = "kedro_datasets_experimental"


def _name(old: str, new: str, removed_in: str, advice: str = "") -> Deprecation:
    return Deprecation(Kind.NAME, "", old, new, removed_in, advice)


# fmt: off
TABLE = (
    _D(Kind.SPELLING, "", "DataSet", "Dataset", V019),
    _name("kedro.extras.datasets", "kedro_datasets", V019),
    _name("kedro.extras.extensions.ipython", "kedro.ipython", V019),
    _name("kedro.extras.logging", "", V019, "Use kedro.logging.RichHandler."),
    _name("kedro.io.partitioned_dataset", "kedro_datasets.partitions", V019),
    _name("kedro.io.PartitionedDataset", "kedro_datasets.partitions.PartitionedDataset", V019),
    _name("kedro.io.IncrementalDataset", "kedro_datasets.partitions.IncrementalDataset", V019),
    _name("kedro.config.ConfigLoader", _LOADER, V019, _TEMPLATES),
    _name("kedro.config.config.ConfigLoader", _LOADER, V019, _TEMPLATES),
    _name("kedro.config.TemplatedConfigLoader", _LOADER, V019, _TEMPLATES),
    _name("kedro.config.templated_config.TemplatedConfigLoader", _LOADER, V019, _TEMPLATES),
    _D(Kind.MEMBER, "config_loader", "get(pattern)", "", V019,
       'Name the patterns in CONFIG_LOADER_ARGS["config_patterns"], and use config_loader["key"].'),
    _D(Kind.MEMBER, "pipeline", "data_sets", "datasets", V019),
    _D(Kind.MEMBER, "catalog", "_data_sets", "catalog", V019, "Use the catalog itself, as a dict."),
    _D(Kind.MEMBER, "catalog", "layers", "", V019, "Read the layer from each dataset's metadata."),
    _D(Kind.ARGUMENT, "DataCatalog", "data_sets", "datasets", V019),
    _D(Kind.ARGUMENT, "DataCatalog", "layers", "", V019, "Put it in each dataset's metadata."),
    _D(Kind.ARGUMENT, "Session.create", "package_name", NOTHING, V019),
    _D(Kind.OVERRIDE, "runner", "create_default_data_set", "", V019,
       'Give the catalog a "{default}" factory.'),
    _D(Kind.SETTING, "", "loader arguments without base_env", "base_env, default_run_env", V019,
       'Add "base_env": "base" and "default_run_env": "local".',
       message="Since Kedro 0.19, a loader with arguments of its own has no default environments."),
    _D(Kind.ARGUMENT, "Context", "no env", "env=None", V019, "Pass env=None.",
       message="Since Kedro 0.19, a context has to be given its env."),
    _D(Kind.CONFIG_KEY, "pyproject.toml", "project_version", "kedro_init_version", V019,
       "Keep only kedro_init_version."),
    _D(Kind.CONFIG_KEY, "catalog", "layer", "metadata.kedro-viz.layer", V019),
    *(_D(Kind.CONFIG_KEY, "api.APIDataset", key, f"load_args.{key}", V019)
      for key in ("auth", "data", "headers", "json", "params", "timeout")),
    _D(Kind.BEHAVIOUR, "", "logging.yml in an environment", "", V019,
       "Move it to the top of the config folder, or name it in KEDRO_LOGGING_CONFIG.",
       message="Since Kedro 0.19, logging config is not read from an environment."),
    _D(Kind.FLAG, "run", "--params key:value", "--params key=value", V019),
    _D(Kind.FLAG, "run", "--node", "--nodes", V019, takes_list=True),
    _D(Kind.FLAG, "run", "--tag", "--tags", V019, takes_list=True),
    _D(Kind.FLAG, "run", "--load-version", "--load-versions", V019, takes_list=True),
    _D(Kind.COMMAND, "", "activate-nbstripout", "", V019, "Run `nbstripout --install`."),
    _D(Kind.COMMAND, "", "build-docs", "", V019, "Run Sphinx itself."),
    _D(Kind.COMMAND, "", "build-reqs", "", V019, "Run `pip-compile` or `uv pip compile`."),
    _D(Kind.COMMAND, "", "docs", "", V019, "Remove the command."),
    _D(Kind.COMMAND, "", "jupyter convert", "", V019, "Move the code to a module yourself."),
    _D(Kind.COMMAND, "", "lint", "", V019, "Run your linter itself, such as `ruff check`."),
    _D(Kind.COMMAND, "", "test", "", V019, "Run `pytest`."),

    _name("kedro.io.KedroDataCatalog", "kedro.io.DataCatalog", V1),
    _name("kedro.io.kedro_data_catalog.KedroDataCatalog", "kedro.io.DataCatalog", V1),
    _name("kedro.io.LambdaDataset", "", V1, "Write a subclass of AbstractDataset."),
    _name("kedro.io.lambda_dataset", "", V1, "Write a subclass of AbstractDataset."),
    _name("kedro.pipeline.modular_pipeline", "kedro.pipeline", V1),
    _name("kedro.pipeline.modular_pipeline.ModularPipelineError",
          "kedro.pipeline.pipeline.PipelineError", V1),
    _name("kedro.utils._is_project", "kedro.utils.is_kedro_project", V1),
    _name("kedro.utils._find_kedro_project", "kedro.utils.find_kedro_project", V1),
    _name("kedro.framework.startup._is_project", "kedro.utils.is_kedro_project", V1),
    _name("kedro.framework.cli.utils.get_pkg_version", "", V1, "Use importlib.metadata.version."),
    _name("kedro.framework.session.shelvestore", "", V1, "Remove SESSION_STORE_CLASS."),
    _name("kedro.runner.run_node", "", V1, "Run a pipeline of that one node."),
    _D(Kind.MEMBER, "catalog", "list", "filter", V1),
    _D(Kind.MEMBER, "catalog", "_get_dataset", "get", V1),
    _D(Kind.MEMBER, "catalog", "add", "catalog[name] = value", V1, _ASSIGN),
    _D(Kind.MEMBER, "catalog", "add_all", "catalog[name] = value", V1, _ASSIGN),
    _D(Kind.MEMBER, "catalog", "add_feed_dict", "catalog[name] = value", V1, _ASSIGN),
    _D(Kind.MEMBER, "catalog", "datasets", "", V1, 'Use catalog["name"].'),
    _D(Kind.MEMBER, "catalog", "shallow_copy", "", V1, "Use the catalog itself."),
    _D(Kind.MEMBER, "context", "_extra_params", "_runtime_params", V1),
    _D(Kind.MEMBER, "pipeline", "only_nodes_with_namespace", "only_nodes_with_namespaces", V1,
       takes_list=True),
    _D(Kind.MEMBER, "pipeline", "grouped_nodes_by_namespace", "", V1,
       'Use group_nodes_by("namespace"), which gives a list.'),
    _D(Kind.MEMBER, "runner", "run_only_missing", "run(only_missing_outputs=True)", V1),
    _D(Kind.ARGUMENT, "catalog.list", "regex_search", "name_regex", V1),
    _D(Kind.ARGUMENT, "catalog._get_dataset", "dataset_name", "key", V1),
    _D(Kind.ARGUMENT, "catalog._get_dataset", "suggest", NOTHING, V1),
    _D(Kind.ARGUMENT, "DataCatalog", "feed_dict", "", V1, _ASSIGN),
    _D(Kind.ARGUMENT, "Session.create", "extra_params", "runtime_params", V1),
    _D(Kind.ARGUMENT, "Context", "extra_params", "runtime_params", V1),
    _D(Kind.ARGUMENT, "session.run", "namespace", "namespaces", V1, takes_list=True),
    _D(Kind.ARGUMENT, "pipeline", "pipe", "nodes", V1),
    _D(Kind.ARGUMENT, "pipeline.filter", "node_namespace", "node_namespaces", V1, takes_list=True),
    _D(Kind.ARGUMENT, "runner.run", "session_id", "run_id", V1),
    _D(Kind.ARGUMENT, "Runner", "extra_dataset_patterns", "", V1,
       'Give the catalog a "{default}" factory.'),
    _D(Kind.HOOK_ARGUMENT, "after_catalog_created", "feed_dict", "parameters", V1),
    *(_D(Kind.HOOK_ARGUMENT, hook, "session_id", "run_id", V1)
      for hook in ("before_node_run", "after_node_run", "on_node_error", "runner._run")),
    _D(Kind.RUN_PARAMETER, "", "extra_params", "runtime_params", V1),
    _D(Kind.RUN_PARAMETER, "", "session_id", "run_id", V1),
    _D(Kind.RUN_PARAMETER, "", "namespace", "", V1, 'Use "namespaces", which is a list.'),
    _D(Kind.RUN_PARAMETER, "", "pipeline_name", "", "Kedro 1.2",
       'Use "pipeline_names", which is a list.'),
    _D(Kind.BEHAVIOUR, "", "the result of run()", "", V1,
       "Call .load() on each.",
       message="Since Kedro 1.0, run() gives datasets, not their data, and for every output."),
    _D(Kind.BEHAVIOUR, "", "the name of an unnamed node", "", V1,
       "Give the node a name, and select it by that.",
       message="Since Kedro 1.0, the name of an unnamed node ends in a hash."),
    _D(Kind.LOG_LINE, "", "Pipeline execution completed successfully.",
       "Pipeline execution completed successfully", V1, "Look for it without the full stop.",
       message="The last log line of a run no longer has a full stop after `successfully`."),
    _D(Kind.FLAG, "run", "--namespace", "--namespaces", V1),
    _D(Kind.COMMAND, "", "catalog list", "catalog describe-datasets", V1),
    _D(Kind.COMMAND, "", "catalog rank", "catalog list-patterns", V1),
    _D(Kind.COMMAND, "", "catalog resolve", "catalog resolve-patterns", V1),
    _D(Kind.COMMAND, "", "catalog create", "", V1, "Write the entries, or one dataset factory."),
    _D(Kind.COMMAND, "", "micropkg", "", V1, "Share pipelines as a Python package."),

    _D(Kind.SETTING, "", "RUNNER_MODULES_WHITELIST", "RUNNER_MODULE_ALLOWLIST", V16,
       "The old name is ignored. Keep only RUNNER_MODULE_ALLOWLIST."),
    _D(Kind.CONFIG_KEY, "logging", "()", "", V17,
       "Use `class`, and name its module in KEDRO_LOGGING_MODULE_ALLOWLIST."),

    _D(Kind.ARGUMENT, "session.run", "pipeline_name", "pipeline_names", V2, takes_list=True),
    _D(Kind.FLAG, "run", "--pipeline", "--pipelines", V2),
    _D(Kind.FLAG, "run", "-p", "--pipelines", V2),
    _D(Kind.FLAG, "run", "--async", "--runner-params=is_async=True", V2),

    _name("kedro_datasets.polars.GenericDataset", "kedro_datasets.polars.EagerPolarsDataset",
          "kedro-datasets 2"),
    _name("kedro_datasets.geopandas.GeoJSONDataset", "", "kedro-datasets 5",
          "Use geopandas.GenericDataset."),
    _name("kedro_datasets.tracking", "", "kedro-datasets 7",
          "Use a versioned json.JSONDataset, or MLflow."),
    _name("kedro_datasets.matplotlib.MatplotlibWriter",
          "kedro_datasets.matplotlib.MatplotlibDataset", "kedro-datasets 9"),
    _name("kedro_datasets.matplotlib.matplotlib_writer", "kedro_datasets.matplotlib",
          "kedro-datasets 9"),
    *(_name(f"{_EXPERIMENTAL}.{tool.lower()}.{tool}{name}",
            f"{_EXPERIMENTAL}.{tool.lower()}.{name}", "kedro-datasets 9.4")
      for tool in ("Langfuse", "Opik")
      for name in ("EvaluationDataset", "PromptDataset", "TraceDataset")),
    _name(f"{_EXPERIMENTAL}.langchain.LangChainPromptDataset",
          f"{_EXPERIMENTAL}.langchain.PromptDataset", "kedro-datasets 9.4"),
    *(_name(f"kedro_mlflow.io.{module}.Mlflow{old}Dataset",
            f"kedro_mlflow.io.{module}.Mlflow{new}Dataset", MLFLOW)
      for module, old, new in (
          ("metrics", "Metrics", "MetricsHistory"),
          ("models", "ModelLogger", "ModelTracking"),
          ("models", "ModelSaver", "ModelLocalFileSystem"),
      )),
    _D(Kind.CONFIG_KEY, "kedro_mlflow.io.artifacts.MlflowArtifactDataset", "data_set", "dataset",
       MLFLOW),
    _name("kedro_viz.integrations.kedro.sqlite_store", "", "kedro-viz 11",
          "Remove SESSION_STORE_CLASS and SESSION_STORE_ARGS."),
)
# fmt: on


@cache
def entries(kind: Kind, of: str = "") -> dict[str, Deprecation]:
    """By their old form."""
    return {entry.old: entry for entry in TABLE if entry.kind is kind and entry.of == of}
