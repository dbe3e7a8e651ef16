"""The names that a Kedro module offers although another defines them. Programs import from both."""

REEXPORTS = {
    "kedro.config": """
        AbstractConfigLoader BadConfigException MissingConfigException OmegaConfigLoader
    """,
    "kedro.config.omegaconf_config": """
        AbstractConfigLoader CLOUD_PROTOCOLS HTTP_PROTOCOLS MissingConfigException
    """,
    "kedro.framework.cli": "command_with_verbosity load_entry_points main",
    "kedro.framework.cli.catalog": "env_option pipelines settings split_string",
    "kedro.framework.cli.cli": """
        CONTEXT_SETTINGS CommandCollection ENTRY_POINT_GROUPS KedroCliError LOGGING LazyGroup
        bootstrap_project find_kedro_project get_cli_hook_manager is_kedro_project load_entry_points
    """,
    "kedro.framework.cli.hooks": "CLIHooksManager cli_hook_impl get_cli_hook_manager",
    "kedro.framework.cli.hooks.manager": "CLICommandSpecs CLI_HOOK_NAMESPACE",
    "kedro.framework.cli.hooks.specs": "cli_hook_spec",
    "kedro.framework.cli.jupyter": """
        KedroCliError env_option forward_command python_call validate_settings
    """,
    "kedro.framework.cli.pipeline": "KedroCliError command_with_verbosity env_option settings",
    "kedro.framework.cli.project": """
        KedroCliError KedroDeprecationWarning KedroSession call env_option forward_command load_obj
        settings split_node_names split_string validate_conf_source
    """,
    "kedro.framework.cli.registry": """
        KedroCliError ProjectMetadata command_with_verbosity pipelines
    """,
    "kedro.framework.cli.server": """
        CONTEXT_SETTINGS DEFAULT_HOST DEFAULT_HTTP_PORT KEDRO_PROJECT_PATH_ENV
        KEDRO_SERVER_CONF_SOURCE KEDRO_SERVER_ENV KedroCliError ProjectMetadata validate_conf_source
    """,
    "kedro.framework.cli.starters": "CONTEXT_SETTINGS KedroCliError command_with_verbosity version",
    "kedro.framework.cli.utils": "get_close_matches",
    "kedro.framework.context": """
        CatalogCommandsMixin KedroContext KedroContextError compose_classes
    """,
    "kedro.framework.context.catalog_mixins": "DataCatalog Pipeline is_parameter",
    "kedro.framework.context.context": """
        AbstractConfigLoader CatalogCommandsMixin CatalogProtocol DataCatalog MissingConfigException
        get_typed_fields
    """,
    "kedro.framework.hooks": "_create_hook_manager hook_impl",
    "kedro.framework.hooks.manager": """
        DataCatalogSpecs DatasetSpecs HOOK_NAMESPACE KedroContextSpecs NodeSpecs PipelineSpecs
    """,
    "kedro.framework.hooks.specs": "hook_spec",
    "kedro.framework.project": "CatalogProtocol Pipeline find_config_file",
    "kedro.framework.session": "AbstractSession KedroServiceSession KedroSession",
    "kedro.framework.session.service_session": """
        AbstractRunner AbstractSession KedroSessionError ParallelRunner Pipeline SequentialRunner
        SharedMemoryDataCatalog find_kedro_project generate_timestamp get_close_matches
        kedro_version pipelines settings validate_settings
    """,
    "kedro.framework.session.session": """
        AbstractRunner AbstractSession ParallelRunner Pipeline SequentialRunner
        SharedMemoryDataCatalog find_kedro_project generate_timestamp get_close_matches
        kedro_version pipelines settings validate_settings
    """,
    "kedro.framework.startup": "configure_project",
    "kedro.inspection": "get_project_snapshot",
    "kedro.inspection.helper": """
        CatalogConfigResolver DatasetSnapshot MissingConfigException settings
    """,
    "kedro.inspection.snapshot": """
        DatasetSnapshot MissingConfigException NodeSnapshot NodeSourceSnapshot PipelineSnapshot
        ProjectMetadataSnapshot ProjectSnapshot bootstrap_project pipelines
    """,
    "kedro.io": """
        AbstractDataset AbstractVersionedDataset CachedDataset CatalogConfigResolver CatalogProtocol
        DataCatalog DatasetAlreadyExistsError DatasetError DatasetNotFoundError MemoryDataset
        SharedMemoryCatalogProtocol SharedMemoryDataCatalog SharedMemoryDataset Version
    """,
    "kedro.io.cached_dataset": "AbstractDataset MemoryDataset VERSIONED_FLAG_KEY Version",
    "kedro.io.catalog_config_resolver": "DatasetError",
    "kedro.io.core": "load_obj",
    "kedro.io.data_catalog": """
        AbstractVersionedDataset CachedDataset CatalogConfigResolver CatalogProtocol DatasetError
        DatasetNotFoundError MemoryDataset SharedMemoryDataset TYPE_KEY VALIDATOR_KEY Version
        VersionAlreadyExistsError generate_timestamp parse_dataset_definition
    """,
    "kedro.io.memory_dataset": "AbstractDataset DatasetError",
    "kedro.io.shared_memory_dataset": "AbstractDataset DatasetError",
    "kedro.ipython": """
        CONF_SOURCE_HELP ENV_HELP KedroSession LOGGING Node PARAMS_ARG_HELP bootstrap_project
        configure_project find_kedro_project load_entry_points pipelines settings
    """,
    "kedro.pipeline": """
        GroupedNodes LLMContext LLMContextNode Node Pipeline llm_context_node node pipeline tool
    """,
    "kedro.pipeline.llm_context": "Node PreviewPayload",
    "kedro.pipeline.node": "KedroExperimentalWarning",
    "kedro.pipeline.pipeline": "GroupedNodes Node get_close_matches",
    "kedro.runner": "AbstractRunner ParallelRunner SequentialRunner Task ThreadRunner",
    "kedro.runner.parallel_runner": "AbstractRunner MemoryDataset",
    "kedro.runner.runner": "Pipeline Task",
    "kedro.runner.sequential_runner": "AbstractRunner",
    "kedro.runner.task": "settings",
    "kedro.runner.thread_runner": "AbstractRunner",
    "kedro.server": "create_http_server",
    "kedro.server.http_server": """
        AbstractRunner KEDRO_SERVER_CONF_SOURCE KEDRO_SERVER_ENV KedroServiceSession
        bootstrap_project generate_timestamp get_project_snapshot kedro_version load_obj settings
    """,
    "kedro.validation": """
        CallableValidator CheckFailure DataValidationError ModelInstantiationError PanderaValidator
        ParameterValidationError ParameterValidator TypeExtractor ValidationConfigurationError
        ValidationResult Validator ValidatorSpec instantiate_model preflight_check resolve_validator
        validate_catalog validate_dataset
    """,
    "kedro.validation.api": """
        CheckFailure DataValidationError ValidationConfigurationError resolve_validator
    """,
    "kedro.validation.core": "ValidationConfigurationError load_obj",
    "kedro.validation.exceptions": "DatasetError",
    "kedro.validation.model_factory": "ModelInstantiationError is_pydantic_class",
    "kedro.validation.pandera_validator": """
        CheckFailure DataValidationError ValidationConfigurationError
    """,
    "kedro.validation.parameter_validator": """
        ParameterValidationError TypeExtractor instantiate_model resolve_nested_dict_path
        set_nested_dict_value
    """,
    "kedro.validation.type_extractor": "is_pydantic_class",
    "kedro.validation.utils": "ParameterValidationError",
}
