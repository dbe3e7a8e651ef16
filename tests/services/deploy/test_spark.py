"""One JVM serves the whole module, since starting it is most of the cost."""

import io
import json
import os

import pandas as pd
import pytest

from keelway import DataCatalog
from keelway.errors import DatasetError, KeelwayError
from keelway.session import Session
from keelway_plugins.datasets.spark import SparkDataset
from tests.services.programs import program

HOOKS = """
    spark:
      master: local[1]
      config:
        spark.sql.shuffle.partitions: 1
        spark.ui.enabled: false
        spark: {driver: {host: 127.0.0.1, bindAddress: 127.0.0.1}}
"""
IN_FILE = "spark.sql.session.timeZone: Asia/Tokyo\nspark.sql.shuffle.partitions: 7\n"


@pytest.fixture(scope="module")
def project(keelway, write_files, tmp_path_factory):
    program("java")
    folder = tmp_path_factory.mktemp("spark")
    keelway("new", "--name", "big-flights", "--starter", "company-spark", cwd=folder)
    return write_files(
        folder / "big-flights", {"conf/local/hooks.yml": HOOKS, "conf/base/spark.yml": IN_FILE}
    )


@pytest.fixture(scope="module")
def spark(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with Session.create(project) as session:
            session.run()
        running = SparkDataset.session()
        yield running
        running.stop()


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def test_the_starter_writes_the_report_that_pandas_does(project, spark, local_report):
    report = pd.read_csv(project / "data/08_reporting/carrier_delays.csv")

    pd.testing.assert_frame_equal(report, pd.read_csv(io.BytesIO(local_report)))


def test_the_session_comes_from_the_hooks_options_over_spark_yml(spark):
    assert spark.sparkContext.master == "local[1]"
    assert spark.conf.get("spark.sql.shuffle.partitions") == "1"
    assert spark.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"
    assert spark.conf.get("spark.driver.host") == "127.0.0.1"


def test_the_contract_stops_a_bad_feed_before_anything_is_written(project, spark):
    feed = project / "data/01_raw/flights.csv"
    flights = pd.read_csv(feed, dtype=str, keep_default_na=False)
    flights.loc[3, "distance"] = "-1"
    flights.to_csv(feed, index=False)
    departures = project / "data/02_intermediate/departures.parquet"
    before = os.listdir(departures)

    with (
        pytest.raises(KeelwayError, match=r"(?s)flights.*distance"),
        Session.create(project) as session,
    ):
        session.run()

    assert os.listdir(departures) == before


def test_a_save_that_fails_half_way_keeps_the_earlier_data(spark, tmp_path):
    dataset = SparkDataset(filepath=str(tmp_path / "numbers"))
    dataset.save(spark.range(2))

    with pytest.raises(DatasetError, match="too big"):
        dataset.save(spark.range(9).selectExpr("if(id < 5, id, raise_error('too big')) AS id"))

    assert rows(dataset.load()) == [(0,), (1,)]
    assert os.listdir(tmp_path) == ["numbers"]


def test_a_default_save_does_not_replace_a_folder_with_other_files(spark, tmp_path):
    (tmp_path / "raw.csv").write_text("precious")
    with pytest.raises(KeelwayError, match=r"Spark did not write '.*raw\.csv'"):
        SparkDataset(filepath=str(tmp_path)).save(spark.range(1))
    assert os.listdir(tmp_path) == ["raw.csv"]


def test_data_comes_back_after_a_kill_between_the_two_renames(spark, tmp_path):
    dataset = SparkDataset(filepath=str(tmp_path / "numbers"))
    dataset.save(spark.range(1))
    (tmp_path / "numbers").rename(tmp_path / ".numbers.previous")

    assert rows(dataset.load()) == [(0,)]


@pytest.mark.parametrize("how", [{"mode": "append"}, {"partitionOverwriteMode": "dynamic"}])
def test_a_save_that_adds_a_partition_keeps_the_others(spark, tmp_path, how):
    dataset = SparkDataset(filepath=str(tmp_path / "days"), save_args={"partitionBy": "day", **how})

    dataset.save(spark.sql("SELECT 'a' AS value, 1 AS day"))
    dataset.save(spark.sql("SELECT 'b' AS value, 2 AS day"))

    assert rows(dataset.load()) == [("a", 1), ("b", 2)]


def test_each_run_saves_a_version_and_the_newest_is_loaded(spark, tmp_path):
    entry = {"type": "spark.SparkDataset", "filepath": str(tmp_path / "n"), "versioned": True}
    assert not DataCatalog.from_config({"n": entry}).exists("n")

    for size in (1, 2):
        DataCatalog.from_config({"n": entry}).save("n", spark.range(size))

    assert len(os.listdir(tmp_path / "n")) == 2
    assert DataCatalog.from_config({"n": entry}).load("n").count() == 2


@pytest.mark.parametrize("text", ["b,a\n1,2\n", "a,b\n1,x\n"])
def test_a_csv_file_that_contradicts_its_schema_is_not_misread(spark, tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    options = {"header": True, "schema": "a INT, b INT"}
    dataset = SparkDataset(filepath=str(tmp_path / "in.csv"), file_format="csv", load_args=options)

    with pytest.raises(Exception, match=r"(?i)header does not conform|malformed"):
        dataset.load().collect()


def test_a_schema_can_lie_in_a_json_file(spark, tmp_path):
    field = {"name": "a", "type": "double", "nullable": True, "metadata": {}}
    (tmp_path / "schema.json").write_text(json.dumps({"type": "struct", "fields": [field]}))
    (tmp_path / "in.csv").write_bytes(b"\xef\xbb\xbfa\r\n1\r\n")
    options = {"header": True, "schema": {"filepath": str(tmp_path / "schema.json")}}

    frame = SparkDataset(
        filepath=str(tmp_path / "in.csv"), file_format="csv", load_args=options
    ).load()

    assert (frame.dtypes, rows(frame)) == ([("a", "double")], [(1.0,)])


def test_a_pandas_frame_is_refused_with_the_way_to_convert_it(tmp_path):
    with pytest.raises(DatasetError, match="createDataFrame"):
        SparkDataset(filepath=str(tmp_path / "x")).save(pd.DataFrame({"a": [1]}))
