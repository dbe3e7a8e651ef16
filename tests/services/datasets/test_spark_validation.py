import pytest

from keelway.io import DataCatalog
from keelway.validation import DataValidationError
from tests.services.programs import program

pa = pytest.importorskip("pandera.pyspark")
SCHEMA = pa.DataFrameSchema({"n": pa.Column("long", pa.Check.gt(0))})


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    program("java")
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


def test_a_bad_spark_frame_fails_although_pandera_does_not_raise(spark):
    entry = {"type": "MemoryDataset", "copy_mode": "assign", "validator": f"{__name__}.SCHEMA"}
    catalog = DataCatalog.from_config({"a": entry})
    bad = spark.range(0, 3).toDF("n")
    # Twice, since Pandera passes over a frame that it has seen.
    for _ in range(2):
        with pytest.raises(DataValidationError, match=r"n: .*greater_than\(0\)"):
            catalog.save("a", bad)
    catalog.save("a", bad.filter("n > 0"))
    assert catalog.load("a").count() == 2


TYPED = pa.DataFrameSchema({"year": pa.Column("int"), "zip": pa.Column("string")})


def test_a_csv_file_is_read_with_the_types_of_its_contract(spark, tmp_path):
    entry = {"type": "spark.SparkDataset", "filepath": f"{tmp_path}/a.csv", "file_format": "csv"}
    entry |= {"load_args": {"header": True, "inferSchema": True}, "validator": f"{__name__}.TYPED"}
    (tmp_path / "a.csv").write_text("year,zip\n2013.0,02134\n")
    frame = DataCatalog.from_config({"a": entry}).load("a")
    assert frame.dtypes == [("year", "int"), ("zip", "string")]
    assert tuple(frame.first()) == (2013, "02134")
    (tmp_path / "a.csv").write_text("year,zip\n2013.5,02134\n")
    with pytest.raises(DataValidationError, match="year"):
        DataCatalog.from_config({"a": entry}).load("a")
