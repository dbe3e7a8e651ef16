"""What the test suites and plugins of Kedro projects count on."""

import logging
import shutil
import textwrap
from unittest.mock import Mock

import pytest
from omegaconf import errors

from keelway import DataCatalog, Node, Pipeline, SequentialRunner
from keelway.config import OmegaConfigLoader
from keelway.errors import DatasetError, VersionAlreadyExistsError
from keelway.io import AbstractDataset, MemoryDataset, Version
from keelway.io.usage import Usage
from keelway_plugins.datasets.partitions import PartitionedDataset
from keelway_plugins.datasets.text import TextDataset

COUNT = Pipeline([Node(len, "inbox", "count")])
EARLY = "2020-01-01T00.00.00.000Z"


def test_a_runner_without_a_session_says_when_it_has_succeeded_and_only_then(caplog):
    caplog.set_level(logging.INFO, logger="keelway")
    with pytest.raises(TypeError):
        SequentialRunner().run(COUNT, DataCatalog({"inbox": MemoryDataset(3)}))
    SequentialRunner().run(COUNT, DataCatalog({"inbox": MemoryDataset("ab")}))

    assert caplog.text.count("Pipeline execution completed successfully") == 1


@pytest.mark.parametrize("spec", [None, AbstractDataset, ["load", "save"]])
def test_a_mock_is_loaded_and_saved_as_a_dataset(spec):
    inbox, count = Mock(spec=spec), Mock(spec=spec)
    inbox.load.return_value = "abc"
    catalog = DataCatalog({"inbox": inbox, "count": count})

    SequentialRunner().run(COUNT, catalog)

    catalog["count"].save.assert_called_once_with(3)


def test_a_mock_stands_for_the_whole_catalog():
    catalog = Mock(spec=DataCatalog, **{"load.return_value": "abc"})

    SequentialRunner().run(COUNT, catalog)

    catalog.load.assert_called_once_with("inbox")
    catalog.save.assert_called_once_with("count", 3)


def test_a_session_works_with_a_teams_runner_and_with_mocks(aliased, legacy):
    code = """
        from unittest.mock import Mock, patch
        from click.testing import CliRunner
        from kedro.framework.cli.project import run
        from kedro.framework.session import KedroSession
        from kedro.runner import SequentialRunner

        class Listing(SequentialRunner):
            def run(self, pipeline, catalog, hook_manager, **options):
                self.seen = [node.name for node in pipeline.nodes], sorted(options)

        own, mock = Listing(), Mock(spec=SequentialRunner)
        for runner in (own, mock):
            KedroSession.create().run(runner=runner)
        print(*own.seen, mock.run.call_count)
        with patch.object(KedroSession, "create") as create:
            status = CliRunner().invoke(run, ["--nodes", "shout"]).exit_code
        print(status, *create().__enter__().run.call_args.kwargs["node_names"])
        """
    assert aliased(code, cwd=legacy).splitlines()[-2:] == [
        "['shout'] ['only_missing_outputs', 'run_id'] 1",
        "0 shout",
    ]
    assert not (legacy / "data/hello.txt").exists()


def test_a_guard_hears_that_a_mock_has_no_known_location():
    inbox = Mock()
    catalog = DataCatalog({"inbox": inbox})
    catalog.guard = Mock(**{"check.side_effect": PermissionError})

    with pytest.raises(PermissionError):
        catalog["inbox"].load()
    catalog.guard.check.assert_called_once_with("inbox", None, write=True)


def test_an_added_dataset_cannot_move_the_entries_to_its_save_version(tmp_path):
    entry = {"type": "text.TextDataset", "filepath": str(tmp_path / "a"), "versioned": True}
    catalog = DataCatalog.from_config({"a": entry})

    with pytest.raises(VersionAlreadyExistsError):
        catalog["b"] = TextDataset(filepath=tmp_path / "b", version=Version(None, EARLY))
    catalog["same"] = catalog["a"]
    catalog.save("a", "text")

    assert [it.name > EARLY for it in (tmp_path / "a").iterdir()] == [True]


def test_an_entry_without_a_type_is_refused_at_once():
    with pytest.raises(DatasetError, match=r"'a': It has no 'type'\. Is 'tpye'"):
        DataCatalog.from_config({"a": {"tpye": "MemoryDataset"}})


@pytest.mark.parametrize("protocol", ["", "memory://"])
def test_a_file_moves_when_a_hook_assigns_its_path(tmp_path, protocol):
    dataset = TextDataset(filepath=f"{protocol}{tmp_path}/old.txt")

    dataset._filepath = dataset._filepath.with_name("new.txt")
    dataset.save("text")

    assert TextDataset(filepath=f"{protocol}{tmp_path}/new.txt").load() == "text"
    assert not TextDataset(filepath=f"{protocol}{tmp_path}/old.txt").exists()
    assert dataset._locations() == [f"{protocol}{tmp_path}/new.txt"]


def test_partitions_refuse_another_path():
    dataset = PartitionedDataset(path="days", dataset="text.TextDataset")

    with pytest.raises(DatasetError, match="cannot be given another path"):
        dataset._path = "weeks"


def test_an_empty_path_can_be_printed_but_not_used():
    assert "TextDataset(" in repr(TextDataset(filepath=""))

    catalog = DataCatalog.from_config({"a": {"type": "text.TextDataset", "filepath": ""}})
    with pytest.raises(DatasetError, match="Give a path"):
        catalog.prepare("a", Usage("a"))
    with pytest.raises(DatasetError, match="is a folder"):
        catalog.save("a", "text")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("${nobody:x}", errors.UnsupportedInterpolationType),
        ("${tenant:x}", errors.UnsupportedInterpolationType),
        ("${nowhere}", errors.InterpolationKeyError),
        ("${", errors.GrammarParseError),
    ],
)
def test_a_fault_in_an_interpolation_has_omegaconfs_class(tmp_path, text, error):
    (tmp_path / "parameters.yml").write_text(f"a: '{text}'")

    with pytest.raises(error, match=r"parameters\.yml:1"):
        OmegaConfigLoader(tmp_path)["parameters"]


def test_omegaconf_has_the_last_loaders_resolvers_but_no_other_loader_does(aliased, tmp_path):
    (tmp_path / "globals.yml").write_text("root: /data")
    (tmp_path / "parameters.yml").write_text("a: ${twice:x}")
    code = """
        import sys
        from kedro.config import OmegaConfigLoader

        plain = OmegaConfigLoader(".")
        loader = OmegaConfigLoader(".", custom_resolvers={"twice": lambda text: text * 2})
        print("omegaconf" in sys.modules)
        from omegaconf import OmegaConf

        print(OmegaConf.create({"p": "${globals:root}/${twice:a}"}).p)
        try:
            plain["parameters"]
        except ValueError as error:
            print(type(error).__name__)
        loader.add_resolver("tenant", str)
        print(OmegaConf.has_resolver("globals"), OmegaConf.has_resolver("tenant"))
        """
    assert aliased(code).split() == ["False", "/data/aa", "UnknownResolverError", "False", "False"]


def test_a_node_that_reads_a_global_through_omegaconf_is_not_taken_for_fresh(keelway, legacy):
    registry = legacy / "src/legacy/pipeline_registry.py"
    reading = 'OmegaConf.create({"p": "${globals:root}"}).p'
    source = registry.read_text().replace("word.upper()", reading)
    registry.write_text(f"from omegaconf import OmegaConf\n{source}")

    for root in ("one", "two"):
        (legacy / "conf/base/globals.yml").write_text(f"root: {root}")
        keelway("run", "--stale-only", cwd=legacy)
        assert (legacy / "data/hello.txt").read_text() == root


def test_a_checkout_is_opened_after_its_wheel_was_imported(aliased, legacy, tmp_path, write_files):
    site = write_files(tmp_path / "site", {"legacy-1.dist-info/RECORD": "legacy/__init__.py,,"})
    shutil.copytree(legacy / "src/legacy", site / "legacy")
    code = f"""
        import sys
        sys.path.append({str(site)!r})
        import legacy
        from kedro.framework.session import KedroSession
        from kedro.framework.startup import bootstrap_project

        bootstrap_project({str(legacy)!r})
        KedroSession.create({str(legacy)!r}).run()
        """
    aliased(code, cwd=site)
    assert (legacy / "data/hello.txt").read_text() == "HELLO"


def test_names_beyond_the_public_lists_work(aliased, legacy):
    code = """
        from pathlib import Path
        from click.testing import CliRunner
        from kedro.framework.cli.cli import KedroCLI
        from kedro.framework.context.context import _convert_paths_to_absolute_posix as anchor
        from kedro.framework.project import LOGGING, find_pipelines, pipelines
        from kedro.io.core import _load_obj
        from kedro.io.data_catalog import DatasetError

        try:
            find_pipelines()
        except RuntimeError as error:
            assert "Open the project first" in str(error)
            print("refused")
        print(anchor(Path("/p"), {"a": {"filepath": "x", "path": "s3://b"}}))
        print(_load_obj("os.sep"), _load_obj("os.nothing")[0], LOGGING["version"])
        print(CliRunner().invoke(KedroCLI(Path.cwd()), ["registry", "list"]).output.strip())
        pipelines.configure()
        print(len(pipelines))
        pipelines.configure("legacy.pipeline_registry")
        print(*pipelines)
        """
    assert aliased(code, cwd=legacy) == textwrap.dedent("""\
        refused
        {'a': {'filepath': '/p/x', 'path': 's3://b'}}
        ('/', None) None 1
        - __default__
        0
        __default__
        """)
