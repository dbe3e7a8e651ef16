"""Tests of the kinds that Kedro's users write. Each records what it saw, and asserts nothing.

One whose name ends in `_differs` shows a difference that docs/authors/from-kedro.md explains.
"""

import copy
import inspect
import logging
import os
import sys
from functools import partial, wraps
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from kedro.config import OmegaConfigLoader
from kedro.framework.cli.cli import KedroCLI
from kedro.framework.cli.project import run
from kedro.framework.context import KedroContext
from kedro.framework.hooks import _create_hook_manager, hook_impl
from kedro.framework.project import pipelines, settings
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from kedro.io import AbstractDataset, CachedDataset, DataCatalog, MemoryDataset
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner, ThreadRunner
from kedro_datasets.pandas import CSVDataset
from kedro_datasets.partitions import IncrementalDataset, PartitionedDataset
from observing import observe, report

FRAME = pd.DataFrame({"a": [1, 2]})
FILES = {
    "pyproject.toml": (
        '[tool.kedro]\npackage_name = "team"\nproject_name = "Team"\nkedro_init_version = "1.7.0"'
    ),
    "conf/base/parameters.yml": "factor: 2\nmodel: {depth: 1, layers: [1]}",
    "conf/base/catalog.yml": """
raw: {type: pandas.CSVDataset, filepath: data/raw.csv, metadata: {layer: raw}}
scaled: {type: pandas.CSVDataset, filepath: "data/${runtime_params:name, scaled}.csv"}
""",
    "conf/local/credentials.yml": "store: {user: ann}",
    "conf/test/parameters.yml": "factor: 5",
    "data/raw.csv": "a\n1\n2\n",
    "src/team/__init__.py": "",
    "src/team/settings.py": (
        'DISABLE_HOOKS_FOR_PLUGINS = ("kedro-boot", "kedro-mlflow", "kedro-viz", "kedro-telemetry")'
    ),
    "src/team/pipelines/__init__.py": "",
    "src/team/pipelines/sums/__init__.py": """
from kedro.pipeline import Node, Pipeline

def scale(frame, factor):
    return frame * factor

def total(frame):
    return int(frame["a"].sum())

def create_pipeline():
    return Pipeline([
        Node(scale, ["raw", "params:factor"], "scaled", name="scale"),
        Node(total, "scaled", "total", name="total"),
    ])
""",
    "src/team/pipeline_registry.py": """
from kedro.framework.project import find_pipelines

def register_pipelines():
    found = find_pipelines(raise_errors=True)
    return found | {"__default__": sum(found.values())}
""",
}


def observed(test):
    @wraps(test)
    def recording(**fixtures):
        observe(test.__name__, partial(test, **fixtures))

    return recording


@pytest.fixture(scope="module", autouse=True)
def _report():
    logging.disable(logging.NOTSET)
    yield
    report()


def write_project(path):
    for name, text in FILES.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"])
    bootstrap_project(write_project(tmp_path))
    yield tmp_path
    pipelines.set_requested(None)
    for name in [it for it in sys.modules if it.partition(".")[0] == "team"]:
        del sys.modules[name]


@pytest.fixture
def session(project):
    with KedroSession.create(project) as opened:
        yield opened


@pytest.fixture
def loader(project):
    return OmegaConfigLoader(str(project / "conf"), base_env="base", default_run_env="local")


def total_of(project, **options):
    return KedroSession.create(project, **options).run()["total"].load()


def written(project):
    return {it.name: it.read_text() for it in sorted(project.glob("data/*.csv"))}


def cause_of(action):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        action()
    cause = caught.value.__cause__
    return [it.__name__ for it in (TypeError, KeyError, OSError) if isinstance(cause, it)]


def hooks(**methods):
    return type("Hooks", (), {name: hook_impl(it) for name, it in methods.items()})()


def same(value):
    return value


COPY = Pipeline([Node(same, "a", "b", name="copy")])


class Failing(AbstractDataset):
    def __init__(self, size=1):
        if size < 0:
            raise KeyError(size)

    def load(self):
        raise OSError("gone")

    def save(self, data):
        raise TypeError("unfit")

    def _describe(self):
        return {}


# Contexts and sessions


@observed
def test_what_the_catalog_hook_is_given(session):
    seen = []

    def after_catalog_created(self, conf_creds, save_version, load_versions):
        seen.append([conf_creds, bool(save_version), load_versions])

    session._hook_manager.register(hooks(after_catalog_created=after_catalog_created))
    session.load_context().catalog.keys()
    session.run()
    return seen


@observed
def test_what_the_catalog_hook_is_given_by_the_run_command(project, monkeypatch):
    seen = []
    watching = hooks(after_catalog_created=lambda self, load_versions: seen.append(load_versions))
    monkeypatch.setattr(settings, "HOOKS", (watching,))
    monkeypatch.chdir(project)
    return CliRunner().invoke(run).exit_code, seen


@observed
def test_an_unknown_pipeline(session):
    session.run(pipeline_names=["none"])


@observed
def test_an_environment_for_tests(project):
    return total_of(project, env="test"), total_of(project, runtime_params={"factor": 3})


@observed
def test_config_that_is_rewritten_between_runs(project):
    first = total_of(project)
    (project / "conf/base/parameters.yml").write_text("factor: 7")
    return first, total_of(project)


@observed
def test_a_copy_of_the_project_with_its_package_imported(project, tmp_path_factory):
    total_of(project)
    other = write_project(tmp_path_factory.mktemp("other"))
    (other / "data/raw.csv").write_text("a\n50\n")
    bootstrap_project(other)
    return total_of(other), written(project), written(other)


@observed
def test_a_copy_of_the_project_with_other_code_differs(project, tmp_path_factory):
    other = write_project(tmp_path_factory.mktemp("other"))
    total_of(project)
    (other / "src/team/settings.py").write_text("CONF_SOURCE = 'elsewhere'")
    return bootstrap_project(other).package_name


@observed
def test_config_from_another_folder(project, tmp_path_factory):
    other = write_project(tmp_path_factory.mktemp("other"))
    (other / "conf/base/parameters.yml").write_text("factor: 9")
    return total_of(project, conf_source=str(other / "conf")), written(project), written(other)


@observed
def test_a_mock_of_the_contexts_parameters(session):
    with mock.patch.object(KedroContext, "params", new_callable=mock.PropertyMock) as params:
        params.return_value = {"factor": 10}
        return session.run()["total"].load()


@observed
def test_a_mock_of_load_context(session, project):
    context = session.load_context()
    context.config_loader["catalog"] = {
        "raw": {"type": "pandas.CSVDataset", "filepath": "data/raw.csv"}
    }
    with mock.patch.object(KedroSession, "load_context", return_value=context):
        return session.run()["total"].load(), written(project)


@observed
def test_a_mock_of_the_loaders_lookup(session, project):
    real = OmegaConfigLoader.__getitem__

    def lookup(self, key):
        found = real(self, key)
        return {"raw": found["raw"]} if key == "catalog" else found

    with mock.patch.object(OmegaConfigLoader, "__getitem__", lookup):
        return session.run()["total"].load(), written(project)


@observed
def test_a_mock_of_from_config(session, project):
    catalog = DataCatalog({"raw": MemoryDataset(FRAME * 10)})
    with mock.patch.object(DataCatalog, "from_config", return_value=catalog):
        return session.run()["total"].load(), written(project)


@observed
def test_a_hook_that_swaps_datasets_for_memory(project, monkeypatch):
    def after_catalog_created(self, catalog):
        catalog["scaled"], catalog["params:factor"] = MemoryDataset(), 4

    monkeypatch.setattr(settings, "HOOKS", (hooks(after_catalog_created=after_catalog_created),))
    return total_of(project), written(project)


@observed
def test_a_hook_that_edits_the_loaders_config(session, project):
    def after_context_created(self, context):
        entries = context.config_loader["catalog"]
        entries["scaled"]["filepath"] = "data/elsewhere.csv"
        context.config_loader["catalog"] = entries

    session._hook_manager.register(hooks(after_context_created=after_context_created))
    return session.run()["total"].load(), written(project)


@observed
def test_a_hook_that_replaces_an_input(session):
    def before_node_run(self, node):
        return {"params:factor": 100} if node.name == "scale" else None

    session._hook_manager.register(hooks(before_node_run=before_node_run))
    return session.run()["total"].load()


@observed
def test_changed_parameters_do_not_reach_the_next_reader(session):
    context = session.load_context()
    context.params["model"]["layers"].append(2)
    context.catalog.load("params:model")["depth"] = 9
    return context.catalog.load("params:model.depth")


@observed
def test_a_mock_of_a_nodes_function(project):
    with mock.patch("team.pipelines.sums.total", autospec=True, return_value=-1) as total:
        return total_of(project), total.call_count


@observed
def test_a_mock_of_the_registry(project):
    registry = {"__default__": Pipeline([Node(same, "params:factor", "total")])}
    with mock.patch("team.pipeline_registry.register_pipelines", return_value=registry):
        return total_of(project), written(project)


@observed
def test_a_spy_on_node_run(session):
    with mock.patch.object(Node, "run", autospec=True, side_effect=Node.run) as spy:
        session.run()
    return [call.args[0].name for call in spy.call_args_list]


@observed
def test_a_mock_of_the_runner_saves_nothing(session, project):
    with mock.patch.object(SequentialRunner, "_run") as running:
        session.run()
    return running.call_count, written(project)


@observed
def test_a_context_built_by_hand(project, loader):
    manager = mock.MagicMock()
    context = KedroContext(project, loader, "local", "team", manager)
    SequentialRunner().run(pipelines["sums"], context.catalog)
    given = manager.hook.after_catalog_created.call_args.kwargs
    return written(project), [call[0] for call in manager.hook.method_calls], given["conf_creds"]


@observed
def test_the_metadata_of_every_entry(session):
    catalog = session.load_context().catalog
    return {name: getattr(it, "metadata", None) for name, it in sorted(catalog.items())}


# Config


@observed
def test_config_is_plain_data(loader):
    return [yaml.safe_dump(loader[kind]) for kind in ("catalog", "parameters", "credentials")]


@observed
def test_a_catalog_from_the_loader(project, loader, monkeypatch):
    monkeypatch.chdir(project)
    entries = copy.deepcopy(loader["catalog"])
    entries["scaled"]["filepath"] = "data/test.csv"
    catalog = DataCatalog.from_config(entries, loader["credentials"])
    catalog["params:factor"] = loader["parameters"]["factor"]
    return SequentialRunner().run(pipelines["sums"], catalog)["total"].load(), written(project)


@observed
def test_credentials_from_the_environment(project, loader, monkeypatch):
    (project / "conf/local/credentials.yml").write_text("store: {user: '${oc.env:TEAM_USER}'}")
    seen = []
    for user in ("ann", "bob"):
        monkeypatch.setenv("TEAM_USER", user)
        seen.append(loader["credentials"])
    return seen


@observed
def test_runtime_parameters_set_on_a_loader(loader):
    loader.runtime_params = {"factor": 8}
    return loader["parameters"]["factor"]


@observed
def test_globals_set_on_a_loader(project, loader):
    (project / "conf/base/parameters.yml").write_text("folder: ${globals:folder, real}")
    loader["globals"] = {"folder": "test"}
    return loader["parameters"]


# Catalogs and runners


@observed
def test_missing_credentials():
    entry = {"type": "pandas.CSVDataset", "filepath": "a.csv", "credentials": "none"}
    return DataCatalog.from_config({"a": entry})["a"]


@observed
def test_the_cause_of_an_entry_that_cannot_be_built():
    entries = [
        {"type": "pandas.CSVDataset"},
        {"type": Failing, "other": 1},
        {"type": Failing, "size": -1},
        {"type": Failing, "versioned": True},
    ]
    return [cause_of(lambda it=it: DataCatalog.from_config({"a": it})["a"]) for it in entries]


@observed
def test_the_cause_of_a_failed_load_or_save():
    return cause_of(Failing().load), cause_of(lambda: Failing().save(1))


@observed
def test_the_cause_of_a_missing_file(tmp_path):
    entry = {"type": "pandas.CSVDataset", "filepath": str(tmp_path / "a.csv")}
    return cause_of(DataCatalog.from_config({"a": entry})["a"].load)


@observed
def test_the_cause_of_a_failure_in_a_catalog_differs():
    catalog = DataCatalog({"a": Failing()})
    return cause_of(lambda: catalog.load("a")), cause_of(lambda: catalog.save("a", 1))


@observed
def test_a_mock_hook_manager():
    seen = []
    for runner in (SequentialRunner(), ThreadRunner()):
        manager = mock.MagicMock()
        runner.run(COPY, DataCatalog({"a": MemoryDataset(1)}), manager)
        seen.append([(call[0], sorted(call.kwargs)) for call in manager.method_calls])
    return seen


@observed
def test_a_spy_on_one_hook():
    manager = _create_hook_manager()
    with mock.patch.object(
        manager.hook, "after_node_run", wraps=manager.hook.after_node_run
    ) as spy:
        SequentialRunner().run(COPY, DataCatalog({"a": MemoryDataset(1)}), manager)
    return spy.call_count


@observed
def test_a_function_in_place_of_a_hook(monkeypatch):
    manager, seen = _create_hook_manager(), []
    monkeypatch.setattr(manager.hook, "after_node_run", lambda **given: seen.append(sorted(given)))
    SequentialRunner().run(COPY, DataCatalog({"a": MemoryDataset(1)}), manager)
    return seen


@observed
def test_one_catalog_for_two_runs():
    catalog, seen = DataCatalog(), []
    for value in (1, 2):
        catalog["a"] = value
        seen.append(SequentialRunner().run(COPY, catalog)["b"].load())
    return seen


@observed
def test_a_spy_on_release():
    catalog = DataCatalog({"a": MemoryDataset(1)})
    with mock.patch.object(catalog, "release", wraps=catalog.release) as spy:
        SequentialRunner().run(COPY + Pipeline([Node(same, "b", "c")]), catalog)
    return [call.args for call in spy.call_args_list]


@observed
def test_a_cache_loads_once():
    inner = MemoryDataset(1)
    with mock.patch.object(inner, "load", wraps=inner.load) as spy:
        cached = CachedDataset(inner)
        return cached.load(), cached.load(), spy.call_count


# Datasets


@observed
def test_arguments_that_are_set_on_an_entry(session, project):
    catalog = session.load_context().catalog
    catalog["raw"]._load_args["nrows"] = 1
    catalog["scaled"]._save_args["index"] = True
    catalog.save("scaled", catalog.load("raw"))
    return written(project)


@observed
def test_a_dataset_that_is_built_from_an_entrys_arguments(session, project):
    scaled = session.load_context().catalog["scaled"]
    FRAME.to_csv(scaled._filepath, **scaled._save_args)
    return written(project), sorted(scaled._describe())


@observed
def test_a_mock_of_an_entrys_file_system_differs(session, project):
    scaled = session.load_context().catalog["scaled"]
    with mock.patch.object(scaled, "_fs", mock.MagicMock()), mock.patch("pandas.DataFrame.to_csv"):
        scaled.save(FRAME)
    return written(project)


@observed
def test_a_mock_of_a_datasets_private_exists(session):
    with mock.patch.object(CSVDataset, "_exists", return_value=True):
        return session.load_context().catalog.exists("scaled")


@observed
def test_a_mock_of_partitions(tmp_path):
    entry = {"type": "partitions.PartitionedDataset", "dataset": "pandas.CSVDataset"}
    catalog = DataCatalog.from_config({"days": entry | {"path": str(tmp_path), "overwrite": True}})
    catalog.save("days", {"real": FRAME})
    with mock.patch.object(PartitionedDataset, "save") as save:
        catalog.save("days", {"test": FRAME})
    return save.call_count, sorted(catalog.load("days"))


@observed
def test_a_mock_of_the_dataset_inside_partitions(tmp_path):
    entry = {"type": "partitions.PartitionedDataset", "dataset": "pandas.CSVDataset"}
    catalog = DataCatalog.from_config({"days": entry | {"path": str(tmp_path)}})
    catalog.save("days", {"real": FRAME})
    with mock.patch.object(CSVDataset, "save") as save:
        catalog.save("days", {"real": FRAME * 2, "test": FRAME})
    return save.call_count, {key: it().to_dict() for key, it in catalog.load("days").items()}


@observed
def test_a_mock_of_confirm_moves_no_checkpoint(tmp_path):
    (tmp_path / "monday").write_text("text")
    entry = {"type": "partitions.IncrementalDataset", "dataset": "text.TextDataset"}
    build = partial(DataCatalog.from_config, {"days": entry | {"path": str(tmp_path)}})
    reading = Pipeline([Node(len, "days", "count", confirms="days")])
    with mock.patch.object(IncrementalDataset, "confirm") as confirm:
        SequentialRunner().run(reading, build())
    return confirm.call_count, sorted(build().load("days"))


@observed
def test_a_spy_on_confirm(tmp_path):
    (tmp_path / "monday").write_text("text")
    entry = {"type": "partitions.IncrementalDataset", "dataset": "text.TextDataset"}
    build = partial(DataCatalog.from_config, {"days": entry | {"path": str(tmp_path)}})
    reading = Pipeline([Node(len, "days", "count", confirms="days")])
    real = IncrementalDataset.confirm
    with mock.patch.object(IncrementalDataset, "confirm", autospec=True, side_effect=real) as spy:
        SequentialRunner().run(reading, build())
    return spy.call_count, sorted(build().load("days"))


@observed
def test_a_spy_on_a_datasets_private_exists(session):
    real = CSVDataset._exists
    with mock.patch.object(CSVDataset, "_exists", autospec=True, side_effect=real) as spy:
        catalog = session.load_context().catalog
        return catalog.exists("raw"), catalog.exists("scaled"), spy.call_count


@observed
def test_a_mock_of_to_csv(session, project):
    with mock.patch("pandas.DataFrame.to_csv") as to_csv:
        session.load_context().catalog.save("scaled", FRAME)
    return to_csv.call_count, written(project)


# Logs and command lines


@observed
def test_caplog_sees_a_nodes_log(caplog):
    def talk(value):
        logging.getLogger("team.nodes").warning("Saw %d rows", value)
        return value

    SequentialRunner().run(Pipeline([Node(talk, "a", "b")]), DataCatalog({"a": MemoryDataset(3)}))
    return [(it.getMessage(), it.args) for it in caplog.records if it.name == "team.nodes"]


@observed
def test_caplog_sees_a_failing_node(caplog):
    with pytest.raises(TypeError):
        SequentialRunner().run(
            Pipeline([Node(len, "a", "b", name="count")]), DataCatalog({"a": MemoryDataset(3)})
        )
    return any(it.levelname == "ERROR" and "count" in it.getMessage() for it in caplog.records)


@observed
def test_caplog_sees_a_failing_node_of_a_session(project, caplog):
    with pytest.raises(TypeError):
        total_of(project, runtime_params={"factor": None})
    return any(it.levelname == "ERROR" and "scale" in it.getMessage() for it in caplog.records)


@observed
def test_capsys_sees_a_hooks_print(session, capsys):
    session._hook_manager.register(hooks(after_node_run=lambda self, node: print(f"<{node.name}>")))
    stream = sys.stdout
    session.run()
    return "<scale>" in capsys.readouterr().out, sys.stdout is stream


@observed
def test_the_run_command(project, monkeypatch):
    monkeypatch.chdir(project)
    result = CliRunner().invoke(run, ["--params", "factor=3,name=other", "--to-nodes", "scale"])
    return result.exit_code, written(project)


@observed
def test_the_run_command_with_a_failing_node(project, monkeypatch):
    monkeypatch.chdir(project)
    result = CliRunner().invoke(run, ["--params", "factor=x"])
    return result.exit_code, type(result.exception).__name__


@observed
def test_the_run_command_with_a_mock_session(project, monkeypatch):
    monkeypatch.chdir(project)
    with mock.patch.object(KedroSession, "run") as running:
        result = CliRunner().invoke(run, ["--tags", "a,b", "--from-nodes", "scale"])
    given = running.call_args.kwargs
    return result.exit_code, list(given["tags"]), list(given["from_nodes"]), written(project)


@observed
def test_the_whole_command_line(project, monkeypatch):
    monkeypatch.chdir(project)
    result = CliRunner().invoke(KedroCLI(project), ["registry", "list"])
    return result.exit_code, yaml.safe_load(result.stdout)


@observed
def test_every_nodes_function_can_be_inspected(project):
    nodes = pipelines["__default__"].nodes
    return [
        (it.name, str(inspect.signature(it.func)), Path(inspect.getfile(it.func)).name)
        for it in nodes
    ]
