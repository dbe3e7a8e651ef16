"""A Kedro project that uses most of what a project can: it knows nothing of Keelway."""

FILES = {
    "pyproject.toml": """
        [build-system]
        requires = ["setuptools"]
        build-backend = "setuptools.build_meta"

        [project]
        name = "shop"
        version = "0.1"

        [tool.kedro]
        package_name = "shop"
        project_name = "Shop"
        kedro_init_version = "1.7.0"
        """,
    "conf/base/globals.yml": "reports: data/reports",
    "conf/base/parameters.yml": """
        least: 10
        rounding: {digits: 1, label: plain}
        """,
    "conf/base/catalog.yml": """
        _json: &json
          type: json.JSONDataset
        orders:
          type: pandas.CSVDataset
          filepath: data/orders.csv
        clean:
          type: pandas.CSVDataset
          filepath: data/clean.csv
        totals:
          <<: *json
          filepath: ${globals:reports}/${runtime_params:day, latest}/totals.json
          versioned: true
        "{region}.note":
          type: shop.datasets.NoteDataset
          filepath: ${globals:reports}/{region}-${twice:x}.txt
          credentials: signer
        """,
    "conf/local/credentials.yml": "signer: {name: '${oc.env:SIGNER,Ada}'}",
    "conf/prod/credentials.yml": "signer: {name: Grace}",
    "conf/prod/parameters.yml": "rounding: {label: prod}",
    "nightly.yml": "run: {tags: money, params: {least: 100}}",
    "data/orders.csv": "city,amount\ncairo,120.55\n Riyadh,80\ncairo,9\n,45\n",
    "src/shop/__init__.py": "",
    "src/shop/__main__.py": """
        from kedro.framework.cli.utils import find_run_command
        from kedro.framework.project import configure_project

        if __name__ == "__main__":
            configure_project("shop")
            find_run_command("shop")()
        """,
    "src/shop/settings.py": """
        from shop.hooks import Journal

        HOOKS = (Journal(),)
        CONFIG_LOADER_ARGS = {
            "base_env": "base",
            "default_run_env": "local",
            "merge_strategy": {"parameters": "soft"},
            "custom_resolvers": {"twice": lambda text: text * 2},
        }
        """,
    "src/shop/pipeline_registry.py": """
        from kedro.framework.project import find_pipelines

        def register_pipelines():
            pipelines = find_pipelines(raise_errors=True)
            pipelines["__default__"] = sum(pipelines.values())
            return pipelines
        """,
    "src/shop/pipelines/__init__.py": "",
    "src/shop/pipelines/sales/__init__.py": """
        from dataclasses import dataclass

        from kedro.pipeline import Node, Pipeline

        @dataclass
        class Rounding:
            digits: int
            label: str

        def tidy(orders):
            return orders.dropna().assign(city=lambda rows: rows.city.str.strip().str.title())

        def large(clean, least):
            if least < 0:
                raise ValueError("least is negative")
            return clean[clean.amount >= least]

        def add_up(rows, rounding: Rounding):
            sums = rows.groupby("city").amount.sum().round(rounding.digits).to_dict()
            return {"label": rounding.label, **sums}

        def create_pipeline():
            return Pipeline([
                Node(add_up, ["large", "params:rounding"], "totals", name="add_up", tags="money"),
                Node(large, ["clean", "params:least"], "large", name="large", tags="money"),
                Node(tidy, "orders", "clean", name="tidy", tags="money"),
            ])
        """,
    "src/shop/pipelines/notes/__init__.py": """
        from kedro.framework import project
        from kedro.pipeline import node, pipeline

        def write(totals):
            return f"{project.PACKAGE_NAME}, {project.settings.CONF_SOURCE}: {totals}"

        def create_pipeline():
            one = pipeline([node(write, "totals", "note")])
            return sum(pipeline(one, namespace=name, inputs="totals") for name in ("east", "west"))
        """,
    "src/shop/datasets.py": """
        from pathlib import Path

        from kedro.io import AbstractDataset

        class NoteDataset(AbstractDataset[str, str]):
            def __init__(self, filepath, credentials):
                self._filepath, self._signer = Path(filepath), credentials["name"]

            def load(self):
                return self._filepath.read_text()

            def save(self, data):
                self._filepath.parent.mkdir(parents=True, exist_ok=True)
                self._filepath.write_text(f"{data} ({self._signer})")

            def _exists(self):
                return self._filepath.exists()

            def _describe(self):
                return {"filepath": self._filepath}
        """,
    "src/shop/hooks.py": """
        import json
        from pathlib import Path

        from kedro.framework.hooks import hook_impl

        ROOT = Path.cwd()

        def note(*facts):
            with open(ROOT / "journal.jsonl", "a") as journal:
                print(json.dumps(facts, default=str).replace(str(ROOT), "."), file=journal)

        class Journal:
            @hook_impl
            def after_context_created(self, context):
                note("context", context.env, context.project_path)

            @hook_impl
            def after_catalog_created(self, catalog, conf_catalog, conf_creds, parameters):
                note("catalog", sorted(catalog.keys()), conf_catalog, dict(conf_creds))
                note("parameters", sorted(parameters.items()))

            @hook_impl
            def before_pipeline_run(self, run_params, pipeline):
                settled = dict(sorted(run_params.items())) | {"run_id": "", "runner": ""}
                note("start", settled, [node.name for node in pipeline.nodes])

            @hook_impl
            def after_pipeline_run(self, run_result):
                note("end", sorted(run_result))

            @hook_impl
            def on_pipeline_error(self, error):
                note("run failed", isinstance(error, ValueError))

            @hook_impl
            def before_node_run(self, node, inputs, is_async):
                note("before", node.name, sorted(inputs), is_async)

            @hook_impl
            def after_node_run(self, node, outputs):
                note("after", node.name, sorted(outputs))

            @hook_impl
            def on_node_error(self, node, error):
                note("node failed", node.name, repr(error))

            @hook_impl
            def after_dataset_loaded(self, dataset_name, data, node):
                note("loaded", dataset_name, type(data).__name__, node.name)

            @hook_impl
            def after_dataset_saved(self, dataset_name, data, node):
                note("saved", dataset_name, type(data).__name__, node.name)
        """,
}

OWN_CLASSES = {
    "src/shop/settings.py": FILES["src/shop/settings.py"]
    + """
        from shop import parts

        CONFIG_LOADER_CLASS = parts.Loader
        CONTEXT_CLASS = parts.Context
        DATA_CATALOG_CLASS = parts.Catalog
        SESSION_CLASS = parts.Session
        SESSION_STORE_CLASS = parts.Store
        SESSION_STORE_ARGS = {"path": "kept"}
        """,
    "src/shop/parts.py": """
        from kedro.config import OmegaConfigLoader
        from kedro.framework.context import KedroContext
        from kedro.framework.session import KedroSession
        from kedro.framework.session.store import BaseSessionStore
        from kedro.io import DataCatalog
        from kedro.runner import AbstractRunner, Task

        from shop.hooks import note

        class Loader(OmegaConfigLoader):
            def __getitem__(self, key):
                config = super().__getitem__(key)
                return config | {"least": 85} if key == "parameters" else config

        class Context(KedroContext):
            def _get_config_credentials(self):
                return {"signer": {"name": "the context"}}

        class Catalog(DataCatalog):
            def save(self, ds_name, data):
                note("own catalog", ds_name)
                super().save(ds_name, data)

        class Session(KedroSession):
            def run(self, *args, **kwargs):
                note("own session", self.store["project_path"], self.store["runtime_params"])
                return super().run(*args, **kwargs)

        class Store(BaseSessionStore):
            def save(self):
                note("own store", self._path, self._session_id == self["session_id"], sorted(self))

        class Runner(AbstractRunner):
            def _get_executor(self, max_workers):
                return None

            def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
                for node in pipeline.nodes:
                    note("own runner", node.name)
                    Task(node, catalog, self._is_async, hook_manager, run_id).execute()
        """,
}

OWN_COMMANDS = {
    "src/shop/cli.py": """
        import click
        from kedro.framework.cli.project import CONFIG_FILE_HELP, PARAMS_ARG_HELP, TAG_ARG_HELP
        from kedro.framework.cli.utils import (
            CONTEXT_SETTINGS, _config_file_callback, _split_params, env_option, split_string
        )
        from kedro.framework.session import KedroSession

        from shop.hooks import note

        @click.group(context_settings=CONTEXT_SETTINGS, name=__file__)
        def cli():
            pass

        @cli.command()
        @click.option("--config", callback=_config_file_callback, help=CONFIG_FILE_HELP)
        @env_option
        @click.option("--tags", default="", callback=split_string, help=TAG_ARG_HELP)
        @click.option(
            "--params", type=click.UNPROCESSED, default="", callback=_split_params,
            help=PARAMS_ARG_HELP,
        )
        @click.pass_obj
        def run(metadata, config, env, tags, params):
            note("own run", metadata)
            with KedroSession.create(env=env, runtime_params=params) as session:
                session.run(tags=tags)
        """
}
