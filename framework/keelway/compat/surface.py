"""Where each name of Kedro's API lives in Keelway."""

from functools import cache

from keelway.compat.reexports import REEXPORTS

# A Kedro module, then the Keelway modules that hold its names. `Theirs=ours` renames.
_MODULES: dict[str, dict[str, str]] = {
    "kedro": {
        "errors": "KedroDeprecationWarning=KeelwayDeprecationWarning",
        "compat.api.experimental": "KedroPythonVersionWarning",
        "compat.notebook.extension": "load_ipython_extension",
    },
    "kedro.config.abstract_config": {
        "config": "AbstractConfigLoader BadConfigException=ConfigError MissingConfigException",
    },
    "kedro.config.omegaconf_config": {
        "config": "OmegaConfigLoader",
        "compat.api.constants": "MergeStrategies",
    },
    "kedro.framework.cli.catalog": {
        "cli.commands.catalog": """
            catalog describe_datasets=describe list_patterns=patterns resolve_patterns=resolve
        """,
        "compat.api.cli_groups": "catalog_cli",
    },
    "kedro.framework.cli.cli": {
        "__main__": "main cli",
        "cli.commands.info": "info",
        "compat.api.cli_groups": "KedroCLI global_commands project_commands",
        "kedro_names": "version=KEDRO_VERSION",
    },
    "kedro.framework.cli.hooks.manager": {
        "compat.cli.hooks": "CLIHooksManager get_cli_hook_manager",
    },
    "kedro.framework.cli.hooks.markers": {
        "compat.cli.hooks": "CLI_HOOK_NAMESPACE cli_hook_impl cli_hook_spec",
    },
    "kedro.framework.cli.hooks.specs": {"compat.cli.hooks": "CLICommandSpecs"},
    "kedro.framework.cli.jupyter": {
        "compat.cli.notebooks": "jupyter setup jupyter_lab=lab jupyter_notebook=notebook",
        "compat.api.cli_groups": "jupyter_cli",
    },
    "kedro.framework.cli.pipeline": {
        "compat.api.cli_groups": """
            PipelineArtifacts create_pipeline delete_pipeline pipeline pipeline_cli
        """,
    },
    "kedro.framework.cli.project": {
        "compat.cli.notebooks": "ipython",
        "cli.commands.package": "package",
        "compat.api.cli_project": """
            run project_group ASYNC_ARG_HELP CONFIG_FILE_HELP CONF_SOURCE_HELP FROM_INPUTS_HELP
            FROM_NODES_HELP LOAD_VERSION_HELP NAMESPACES_ARG_HELP NODE_ARG_HELP
            ONLY_MISSING_OUTPUTS_HELP PARAMS_ARG_HELP PIPELINES_ARG_HELP PIPELINE_ARG_HELP
            RUNNER_ARG_HELP RUNNER_PARAMS_HELP TAG_ARG_HELP TO_NODES_HELP TO_OUTPUTS_HELP
        """,
    },
    "kedro.framework.cli.registry": {
        "cli.commands.registry": """
            registry describe_registered_pipeline=describe list_registered_pipelines=list_pipelines
        """,
        "compat.api.cli_groups": "registry_cli",
    },
    "kedro.framework.cli.server": {
        "cli.commands.server": "server_start=start",
        "compat.api.cli_groups": "server_cli",
    },
    "kedro.framework.cli.starters": {
        "compat.api.templates": "KedroStarterSpec",
        "compat.api.cli_groups": "create_cli list_starters new starter",
    },
    "kedro.framework.cli.utils": {
        "compat.api.constants": "CUTOFF MAX_SUGGESTIONS",
        "compat.api.cli_options": """
            CONTEXT_SETTINGS ENV_HELP env_option split_node_names split_string validate_conf_source
            _config_file_callback _split_load_versions _split_params
        """,
        "compat.api.cli_utils": """
            CommandCollection KedroCliError LazyGroup call command_with_verbosity forward_command
            python_call _check_module_importable
        """,
        "compat.cli.added_commands": "ENTRY_POINT_GROUPS find_run_command load_entry_points",
    },
    "kedro.framework.context.catalog_mixins": {"compat.api.catalog_mixins": "CatalogCommandsMixin"},
    "kedro.framework.context.context": {
        "errors": "KedroContextError=ContextError",
        "session": "KedroContext=Context",
        "compat.api.catalog_mixins": "compose_classes",
        "compat.api.io_core": "_convert_paths_to_absolute_posix",
    },
    "kedro.framework.hooks.manager": {
        "hooks": "_create_hook_manager=create_hook_manager",
        "compat.api.hooks_manager": """
            _NullPluginManager _register_hooks _register_hooks_entry_points
        """,
    },
    "kedro.framework.hooks.markers": {
        "hooks": "hook_impl",
        "hooks.specs": "hook_spec HOOK_NAMESPACE=PLUGGY_PROJECT",
    },
    "kedro.framework.hooks.specs": {
        "hooks.specs": """
            DataCatalogSpecs DatasetSpecs KedroContextSpecs=ContextSpecs NodeSpecs PipelineSpecs
        """,
    },
    "kedro.framework.project": {
        "compat.current": "PACKAGE_NAME=package_name",
        "compat.api.project": """
            find_pipelines pipelines settings validate_settings _ProjectPipelines _ProjectSettings
        """,
        "compat.api.startup": "LOGGING configure_logging configure_project",
        "pipeline": "pipeline",
    },
    "kedro.framework.session.abstract_session": {
        "errors": "KedroSessionError=SessionError",
        "compat.api.session": "AbstractSession",
    },
    "kedro.framework.session.service_session": {
        "compat.api.service_session": "KedroServiceSession"
    },
    "kedro.framework.session.session": {
        "errors": "KedroSessionError=SessionError",
        "compat.api.session": "KedroSession",
    },
    "kedro.framework.session.store": {"compat.api.session_store": "BaseSessionStore"},
    "kedro.framework.startup": {
        "compat.api.startup": "ProjectMetadata bootstrap_project _get_project_metadata",
        "kedro_names": "kedro_version=KEDRO_VERSION",
    },
    "kedro.inspection.helper": {},
    "kedro.inspection.models": {
        "inspection.snapshot": """
            DatasetSnapshot NodeSnapshot NodeSourceSnapshot PipelineSnapshot
            ProjectMetadataSnapshot ProjectSnapshot
        """,
    },
    "kedro.inspection.snapshot": {"inspection.snapshot": "get_project_snapshot"},
    "kedro.io.cached_dataset": {"io": "CachedDataset"},
    "kedro.io.catalog_config_resolver": {
        "io": "CatalogConfigResolver",
        "io.config_resolver": "DEFAULT_RUNTIME_PATTERN=DEFAULT_RUNTIME_PATTERNS",
        "compat.api.io_core": "CREDENTIALS_KEY",
        "compat.api.constants": "Patterns",
    },
    "kedro.io.core": {
        "errors": """
            DatasetAlreadyExistsError DatasetError DatasetNotFoundError VersionAlreadyExistsError
            VersionNotFoundError
        """,
        "io": "AbstractDataset AbstractVersionedDataset Version",
        "io.definitions": "parse_dataset_definition",
        "io.paths": "HTTP_PROTOCOLS get_filepath_str get_protocol_and_path",
        "io.versions": "VERSION_FORMAT generate_timestamp",
        "compat.api.catalog_protocols": "CatalogProtocol SharedMemoryCatalogProtocol",
        "compat.api.io_core": """
            CLOUD_PROTOCOLS PROTOCOL_DELIMITER TYPE_KEY VALIDATOR_KEY VERSIONED_FLAG_KEY VERSION_KEY
            is_parameter validate_on_forbidden_chars _load_obj
        """,
    },
    "kedro.io.data_catalog": {
        "io": "AbstractDataset DataCatalog",
        "compat.api.shared_memory": "SharedMemoryDataCatalog",
    },
    "kedro.io.memory_dataset": {
        "io": "MemoryDataset",
        "io.memory_dataset": "_copy_with_mode=isolated",
        "compat.api.io_core": "_is_memory_dataset",
    },
    "kedro.io.shared_memory_dataset": {"compat.api.shared_memory": "SharedMemoryDataset"},
    "kedro.ipython": {
        "compat.notebook.extension": """
            load_ipython_extension magic_load_node magic_reload_kedro reload_kedro
        """,
    },
    "kedro.logging": {"logging": "RichHandler=ConsoleHandler"},
    "kedro.pipeline.llm_context": {
        "compat.api.llm_context": "LLMContext LLMContextNode llm_context_node tool",
    },
    "kedro.pipeline.node": {"pipeline": "GroupedNodes Node node"},
    "kedro.pipeline.pipeline": {
        "errors": """
            CircularDependencyError ConfirmNotUniqueError OutputNotUniqueError PipelineError
        """,
        "pipeline": "Pipeline pipeline",
        "compat.api.io_core": "TRANSCODING_SEPARATOR",
    },
    "kedro.pipeline.preview_contract": {
        "compat.api.preview_contract": """
            BasePreview CustomPreview ImagePreview MermaidPreview PreviewPayload TextPreview
            assert_json_value
        """,
        "compat.api.constants": "JSONArray JSONObject JSONScalar Meta",
    },
    "kedro.pipeline.transcoding": {
        "pipeline.names": "_strip_transcoding=without_format",
        "compat.api.io_core": "TRANSCODING_SEPARATOR _transcode_split",
    },
    "kedro.runner.parallel_runner": {"runner": "ParallelRunner"},
    "kedro.runner.runner": {"runner": "AbstractRunner"},
    "kedro.runner.sequential_runner": {"runner": "SequentialRunner"},
    "kedro.runner.task": {"runner": "Task", "errors": "TaskError=RunError"},
    "kedro.runner.thread_runner": {"runner": "ThreadRunner"},
    "kedro.server.http_server": {"server": "create_http_server"},
    "kedro.server.utils": {
        "compat.api.constants": """
            DEFAULT_HOST DEFAULT_HTTP_PORT KEDRO_PROJECT_PATH_ENV KEDRO_SERVER_CONF_SOURCE
            KEDRO_SERVER_ENV
        """,
        "errors": "ServerSettingsError=ProjectError",
    },
    "kedro.templates.project.hooks.utils": {"compat.api.templates": "setup_template_tools"},
    "kedro.utils": {
        "io.paths": "HTTP_PROTOCOLS",
        "compat.api.io_core": "CLOUD_PROTOCOLS PROTOCOL_DELIMITER",
        "compat.api.experimental": "KedroExperimentalWarning experimental",
        "compat.api.utils_module": """
            find_config_file find_kedro_project get_close_matches is_kedro_project load_obj
            _find_kedro_project=find_kedro_project _is_project=is_kedro_project
        """,
    },
    "kedro.validation.api": {"validation": "ValidationResult validate_catalog validate_dataset"},
    "kedro.validation.core": {
        "validation": "CallableValidator Validator ValidatorSpec preflight_check resolve_validator",
    },
    "kedro.validation.exceptions": {
        "validation": """
            CheckFailure DataValidationError ModelInstantiationError ParameterValidationError
            ValidationConfigurationError
        """,
    },
    "kedro.validation.model_factory": {"validation": "instantiate_model"},
    "kedro.validation.pandera_validator": {
        "validation": "PanderaValidator",
        "validation.pandera": "pandera_adapter=adapt",
    },
    "kedro.validation.parameter_validator": {"validation": "ParameterValidator"},
    "kedro.validation.type_extractor": {"validation": "TypeExtractor"},
    "kedro.validation.utils": {
        "compat.api.validation_utils": """
            get_typed_fields is_pydantic_class is_pydantic_model resolve_nested_dict_path
            set_nested_dict_value
        """,
    },
}


def is_package(module: str) -> bool:
    return bool(_inside(module))


def exists(module: str) -> bool:
    return module in _MODULES or is_package(module)


@cache
def names(module: str) -> dict[str, tuple[str, str]]:
    """The names of a Kedro module, each with the module and the attribute that it stands for."""
    return {name: _homes()[name] for name in REEXPORTS.get(module, "").split()} | _own(module)


def first_missing(dotted: str) -> str:
    """The shortest start of a name that Keelway lacks. Empty if there is none."""
    module, *parts = dotted.split(".")
    for index, part in enumerate(parts):
        inner, is_offered = f"{module}.{part}", part in names(module)
        # `kedro.pipeline.node` is a function, and a module with further names.
        if is_offered or part.startswith("__"):
            is_module = exists(inner) and index + 1 < len(parts)
            if not is_module:
                return ""
        elif not exists(inner):
            return inner
        module = inner
    return ""


@cache
def _homes() -> dict[str, tuple[str, str]]:
    return {name: home for module in _MODULES for name, home in _own(module).items()}


def _own(module: str) -> dict[str, tuple[str, str]]:
    return {
        name.partition("=")[0]: (f"keelway.{home}", name.rpartition("=")[2])
        for home, listed in _MODULES.get(module, {}).items()
        for name in listed.split()
    }


def _inside(package: str) -> list[str]:
    return [module for module in _MODULES if module.startswith(f"{package}.")]
