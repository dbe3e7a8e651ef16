"""Where each name of Kedro's API lives in Keelway."""

from functools import cache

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
    "kedro.config.omegaconf_config": {"config": "OmegaConfigLoader"},
    "kedro.framework.cli.catalog": {"cli.commands.catalog": "catalog"},
    "kedro.framework.cli.cli": {"__main__": "main cli"},
    "kedro.framework.cli.hooks.manager": {
        "compat.cli.hooks": "CLIHooksManager get_cli_hook_manager",
    },
    "kedro.framework.cli.hooks.markers": {
        "compat.cli.hooks": "CLI_HOOK_NAMESPACE cli_hook_impl cli_hook_spec",
    },
    "kedro.framework.cli.hooks.specs": {"compat.cli.hooks": "CLICommandSpecs"},
    "kedro.framework.cli.jupyter": {"compat.cli.notebooks": "jupyter"},
    "kedro.framework.cli.project": {
        "cli.commands.run.flags": "run",
        "compat.cli.notebooks": "ipython",
        "cli.commands.package": "package",
        "compat.api.cli_project": """
            project_group ASYNC_ARG_HELP CONFIG_FILE_HELP CONF_SOURCE_HELP FROM_INPUTS_HELP
            FROM_NODES_HELP LOAD_VERSION_HELP NAMESPACES_ARG_HELP NODE_ARG_HELP
            ONLY_MISSING_OUTPUTS_HELP PARAMS_ARG_HELP PIPELINES_ARG_HELP PIPELINE_ARG_HELP
            RUNNER_ARG_HELP RUNNER_PARAMS_HELP TAG_ARG_HELP TO_NODES_HELP TO_OUTPUTS_HELP
        """,
    },
    "kedro.framework.cli.registry": {"cli.commands.registry": "registry"},
    "kedro.framework.cli.starters": {"compat.api.templates": "KedroStarterSpec"},
    "kedro.framework.cli.utils": {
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
        "compat.api.startup": "configure_logging configure_project",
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
    },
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
            is_parameter validate_on_forbidden_chars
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
    "kedro.templates.project.hooks.utils": {"compat.api.templates": "setup_template_tools"},
    "kedro.utils": {
        "io.paths": "HTTP_PROTOCOLS",
        "compat.api.io_core": "CLOUD_PROTOCOLS PROTOCOL_DELIMITER",
        "compat.api.experimental": "KedroExperimentalWarning experimental",
        "compat.api.utils_module": """
            find_config_file find_kedro_project get_close_matches is_kedro_project load_obj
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
    "kedro.validation.pandera_validator": {"validation": "PanderaValidator"},
    "kedro.validation.parameter_validator": {"validation": "ParameterValidator"},
    "kedro.validation.type_extractor": {"validation": "TypeExtractor"},
}

# Packages that offer names of the modules in them.
_REEXPORTS = {
    "kedro.config": """
        AbstractConfigLoader BadConfigException MissingConfigException OmegaConfigLoader
    """,
    "kedro.framework.cli": "command_with_verbosity load_entry_points main",
    "kedro.framework.cli.hooks": "CLIHooksManager cli_hook_impl get_cli_hook_manager",
    "kedro.framework.context": """
        CatalogCommandsMixin KedroContext KedroContextError compose_classes
    """,
    "kedro.framework.hooks": "_create_hook_manager hook_impl",
    "kedro.framework.session": "AbstractSession KedroServiceSession KedroSession",
    "kedro.inspection": "get_project_snapshot",
    "kedro.io": """
        AbstractDataset AbstractVersionedDataset CachedDataset CatalogConfigResolver CatalogProtocol
        DataCatalog DatasetAlreadyExistsError DatasetError DatasetNotFoundError MemoryDataset
        SharedMemoryCatalogProtocol SharedMemoryDataCatalog SharedMemoryDataset Version
    """,
    "kedro.pipeline": """
        GroupedNodes LLMContext LLMContextNode Node Pipeline llm_context_node node pipeline tool
    """,
    "kedro.runner": "AbstractRunner ParallelRunner SequentialRunner Task ThreadRunner",
    "kedro.server": "create_http_server",
    "kedro.validation": """
        CallableValidator CheckFailure DataValidationError ModelInstantiationError PanderaValidator
        ParameterValidationError ParameterValidator TypeExtractor ValidationConfigurationError
        ValidationResult Validator ValidatorSpec instantiate_model preflight_check
        resolve_validator validate_catalog validate_dataset
    """,
}


def is_package(module: str) -> bool:
    return bool(_inside(module))


def exists(module: str) -> bool:
    return module in _MODULES or is_package(module)


@cache
def names(module: str) -> dict[str, tuple[str, str]]:
    """The names of a Kedro module, each with the module and the attribute that it stands for."""
    if module in _REEXPORTS:
        inner = {name: home for child in _inside(module) for name, home in names(child).items()}
        return {name: inner[name] for name in _REEXPORTS[module].split()}
    return {
        name.partition("=")[0]: (f"keelway.{home}", name.rpartition("=")[2])
        for home, listed in _MODULES.get(module, {}).items()
        for name in listed.split()
    }


def _inside(package: str) -> list[str]:
    return [module for module in _MODULES if module.startswith(f"{package}.")]
