"""The hooks and their arguments. An implementation declares only the arguments that it needs."""

from typing import Any

from pluggy import HookspecMarker

from keelway.kedro_names import PLUGGY_PROJECT

hook_spec = HookspecMarker(PLUGGY_PROJECT)
Data = dict[str, Any]


class ContextSpecs:
    @hook_spec
    def after_context_created(self, context: Any) -> None:
        """The first hook of a run. Config can be read; the catalog is not built yet."""


class DataCatalogSpecs:
    @hook_spec
    def after_catalog_created(
        self,
        catalog: Any,
        conf_catalog: Data,
        conf_creds: Data,
        parameters: Data,
        save_version: str | None,
        load_versions: dict[str, str] | None,
    ) -> None:
        """The catalog holds the parameters, and datasets may still be added or replaced."""


class PipelineSpecs:
    @hook_spec
    def before_pipeline_run(self, run_params: Data, pipeline: Any, catalog: Any) -> None:
        """`pipeline` is what is left after the filters."""

    @hook_spec
    def after_pipeline_run(
        self, run_params: Data, run_result: Data, pipeline: Any, catalog: Any
    ) -> None:
        """`run_result` has the dataset of each final output."""

    @hook_spec
    def on_pipeline_error(
        self, error: BaseException, run_params: Data, pipeline: Any, catalog: Any
    ) -> None:
        """The run failed, or was stopped by Ctrl-C or SIGTERM."""


class NodeSpecs:
    @hook_spec
    def before_node_run(
        self, node: Any, catalog: Any, inputs: Data, is_async: bool, run_id: str
    ) -> Data | None:
        """The inputs are loaded. Return a dict to replace some of them."""

    @hook_spec
    def after_node_run(
        self, node: Any, catalog: Any, inputs: Data, outputs: Data, is_async: bool, run_id: str
    ) -> None:
        """The function has returned, and its outputs are not saved yet."""

    @hook_spec
    def on_node_error(
        self,
        error: BaseException,
        node: Any,
        catalog: Any,
        inputs: Data,
        is_async: bool,
        run_id: str,
    ) -> None:
        """The function raised, the node was interrupted, or its worker died."""


class DatasetSpecs:
    @hook_spec
    def before_dataset_loaded(self, dataset_name: str, node: Any) -> None:
        """Called for each input of each node."""

    @hook_spec
    def after_dataset_loaded(self, dataset_name: str, data: Any, node: Any) -> None:
        """`data` has passed its validator."""

    @hook_spec
    def before_dataset_saved(self, dataset_name: str, data: Any, node: Any) -> None:
        """Called for each output, and for each chunk of a generator node."""

    @hook_spec
    def after_dataset_saved(self, dataset_name: str, data: Any, node: Any) -> None:
        """`data` is what the node returned, before any coercion by a validator."""


ALL = (ContextSpecs, DataCatalogSpecs, PipelineSpecs, NodeSpecs, DatasetSpecs)
