from collections.abc import Iterator, Mapping
from typing import Any

from keelway import hook_impl
from keelway.errors import InvalidValueError
from keelway.masking import remember_secrets_in
from keelway_plugins.datasets.spark import SparkDataset


class Spark:
    """Builds the Spark session from config, when a node or a load first needs it.

    `config` holds Spark's own properties, and wins over those in the project's `spark.yml`.
    """

    def __init__(
        self,
        master: str | None = None,
        remote: str | None = None,
        app_name: str | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        if master and remote:
            raise InvalidValueError("The spark hook takes 'master' or 'remote', not both.")
        if not isinstance(config, Mapping | None):
            raise InvalidValueError("The spark hook's 'config' holds lines like 'spark.a.b: 1'.")
        named = {"spark.master": master, "spark.remote": remote, "spark.app.name": app_name}
        self._config = dict(_properties(config or {})) | dict(_properties(named))
        self._has_started = False
        self._configure({})

    @hook_impl
    def after_context_created(self, context: Any) -> None:
        loader = context.config_loader
        in_files = loader.lazy("spark", ["spark*", "spark*/**"]) if hasattr(loader, "lazy") else {}
        self._configure({"spark.app.name": context.project_path.name, **in_files})

    @hook_impl
    def before_dataset_loaded(self) -> None:
        """Other Spark datasets, and nodes, take whichever session is running."""
        if not self._has_started:
            SparkDataset.session()
            self._has_started = True

    @hook_impl
    def before_node_run(self) -> None:
        self.before_dataset_loaded()

    def _configure(self, defaults: Mapping[str, Any]) -> None:
        SparkDataset.session_config = dict(_properties(defaults)) | self._config
        remember_secrets_in(SparkDataset.session_config)


def _properties(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Spark takes flat names and texts, and would silently ignore a nested block."""
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _properties(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", ",".join(map(str, value)) if isinstance(value, list) else value
