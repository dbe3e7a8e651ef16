"""For each class of kedro-datasets: an entry, data to save, and a plain view of what it loads."""

from collections.abc import Callable
from email.message import EmailMessage
from importlib import import_module as use
from typing import NamedTuple


class Sample(NamedTuple):
    arguments: dict
    # Without data it is not saved, and without a view it is not loaded.
    data: Callable | None = None
    view: Callable | None = None
    has_versions: bool = False


ROWS = {"city": ["Cairo", "Riyadh"], "amount": [1, 2]}
CHART = {"type": "bar", "fig": {"x": "city", "y": "amount"}}


def frame():
    return use("pandas").DataFrame(ROWS)


def columns(table):
    return table.to_dict("list")


def file(name, data, view, has_versions=True, **arguments):
    return Sample({"filepath": name, **arguments}, data, view, has_versions)


def remote(**arguments):
    """It needs a service, so it is only built and printed."""
    return Sample(arguments)


def email():
    message = EmailMessage()
    message.set_content("hello")
    return message


def document():
    made = use("docx").Document()
    made.add_paragraph("hello")
    return made


def places():
    geopandas = use("geopandas")
    return geopandas.GeoDataFrame(ROWS, geometry=geopandas.points_from_xy([1, 2], [3, 4]))


def sequences():
    return [use("Bio.SeqRecord").SeqRecord(use("Bio.Seq").Seq("ACGT"), id="one")]


def chart():
    return use("plotly.graph_objects").Figure({"type": "bar", "y": [1, 2]})


def curve():
    use("holoviews").extension("matplotlib")
    return use("holoviews").Curve([1, 2])


def study():
    made = use("optuna").create_study(storage="sqlite:///source.db")
    made.optimize(lambda trial: 1.5, n_trials=1)
    return made


def samples():
    def graph():
        return use("networkx").path_graph(["a", "b"])

    def polars():
        return use("polars").DataFrame(ROWS)

    def dask():
        return use("dask.dataframe").from_pandas(frame(), npartitions=1)

    def ibis():
        return use("ibis").memtable(frame())

    def hugging(name):
        return Sample(
            {"path": name}, lambda: use("datasets").Dataset.from_dict(ROWS), str, has_versions=True
        )

    nobody = use("google.auth.credentials").AnonymousCredentials()
    database = {"con": "sqlite://"}
    login = {"credentials": {"api_key": "not-a-key"}}
    parts = {"path": "days", "dataset": "kedro_datasets.text.TextDataset"}
    return {
        "api.APIDataset": remote(url="http://127.0.0.1/never-asked"),
        "biosequence.BioSequenceDataset": file(
            "a.fasta",
            sequences,
            lambda it: it[0].seq,
            False,
            load_args={"format": "fasta"},
            save_args={"format": "fasta"},
        ),
        "dask.CSVDataset": file("a-*.csv", dask, lambda it: columns(it.compute()), False),
        "dask.ParquetDataset": file("a", dask, lambda it: columns(it.compute()), False),
        "databricks.ManagedTableDataset": remote(table="orders"),
        "email.EmailMessageDataset": file("a.eml", email, str),
        "geopandas.GenericDataset": file("a.parquet", places, columns, file_format="parquet"),
        "holoviews.HoloviewsWriter": file("a.png", curve, None),
        "huggingface.ArrowDataset": hugging("a"),
        "huggingface.CSVDataset": hugging("a.csv"),
        "huggingface.HFTransformerPipelineDataset": remote(task="summarization"),
        "huggingface.JSONDataset": hugging("a.json"),
        "huggingface.ParquetDataset": hugging("a.parquet"),
        "ibis.FileDataset": file(
            "a.parquet", ibis, lambda it: columns(it.execute()), table_name="a"
        ),
        "ibis.TableDataset": Sample(
            {"table_name": "b", "save_args": {"materialized": "table"}},
            ibis,
            lambda it: columns(it.execute()),
        ),
        "json.JSONDataset": file("a.json", ROWS.copy, dict),
        "langchain.ChatAnthropicDataset": remote(**login),
        "langchain.ChatCohereDataset": remote(**login),
        "langchain.ChatOpenAIDataset": remote(**login),
        "langchain.OpenAIEmbeddingsDataset": remote(**login),
        "matlab.MatlabDataset": file("a.mat", lambda: [1, 2], lambda it: it["data"]),
        "matplotlib.MatplotlibDataset": file(
            "a.png", lambda: use("matplotlib.pyplot").figure(), None
        ),
        "networkx.GMLDataset": file("a.gml", graph, list),
        "networkx.GraphMLDataset": file("a.graphml", graph, list),
        "networkx.JSONDataset": file("a.json", graph, list),
        "openxml.DocxDataset": file("a.docx", document, lambda it: it.paragraphs[0].text),
        "openxml.PptxDataset": file(
            "a.pptx", lambda: use("pptx").Presentation(), lambda it: it.slide_width
        ),
        "pandas.CSVDataset": file("a.csv", frame, columns),
        "pandas.DeltaTableDataset": file("a", frame, columns, False),
        "pandas.ExcelDataset": file("a.xlsx", frame, columns),
        "pandas.FeatherDataset": file("a.feather", frame, columns),
        "pandas.GBQQueryDataset": remote(sql="select 1", project="shop", credentials=nobody),
        "pandas.GBQTableDataset": remote(
            dataset="shop",
            table_name="orders",
            project="shop",
            credentials=nobody,
        ),
        "pandas.GenericDataset": file("a.csv", frame, columns, file_format="csv"),
        "pandas.HDFDataset": file("a.h5", frame, columns, key="rows"),
        "pandas.JSONDataset": file("a.json", frame, columns),
        "pandas.ParquetDataset": file("a.parquet", frame, columns),
        "pandas.SQLQueryDataset": Sample(
            {"sql": "select 1 as one", "credentials": database}, None, columns
        ),
        "pandas.SQLTableDataset": Sample(
            {"table_name": "a", "credentials": database}, frame, columns
        ),
        "pandas.XMLDataset": file("a.xml", frame, columns),
        "partitions.IncrementalDataset": Sample(parts, lambda: {"a": "hello"}, dict),
        "partitions.PartitionedDataset": Sample(
            parts, lambda: {"a": "hello"}, lambda it: it["a"]()
        ),
        "pickle.PickleDataset": file("a.pkl", ROWS.copy, dict),
        "pillow.ImageDataset": file(
            "a.png", lambda: use("PIL.Image").new("L", (2, 3)), lambda it: it.size
        ),
        "plotly.HTMLDataset": file("a.html", chart, None),
        "plotly.JSONDataset": file("a.json", chart, lambda it: it.data[0].y),
        "plotly.PlotlyDataset": file("a.json", frame, lambda it: it.data[0].x, plotly_args=CHART),
        "polars.CSVDataset": file("a.csv", polars, lambda it: it.rows()),
        "polars.EagerPolarsDataset": file(
            "a.parquet", polars, lambda it: it.rows(), file_format="parquet"
        ),
        "polars.LazyPolarsDataset": file(
            "a.csv", polars, lambda it: it.collect().rows(), file_format="csv"
        ),
        "redis.PickleDataset": remote(key="a"),
        "snowflake.SnowparkTableDataset": remote(
            table_name="a", database="b", schema="c", credentials={"account": "none"}
        ),
        "spark.DeltaTableDataset": remote(filepath="a"),
        "spark.GBQQueryDataset": remote(materialization_dataset="a", sql="select 1"),
        "spark.SparkDataset": file("{here}/a", spark_frame, lambda it: sorted(it.collect())),
        "spark.SparkHiveDataset": Sample(
            {
                "database": "default",
                "table": "a",
                "write_mode": "overwrite",
                "save_args": {"format": "parquet"},
            },
            spark_frame,
            lambda it: sorted(it.collect()),
        ),
        "spark.SparkJDBCDataset": remote(table="a", url="jdbc:none"),
        "spark.SparkStreamingDataset": remote(filepath="a", file_format="json"),
        "svmlight.SVMLightDataset": file("a.svm", lambda: ([[1, 2]], [3]), lambda it: it[1]),
        "text.TextDataset": file("a.txt", lambda: "hello", str),
        "yaml.YAMLDataset": file("a.yml", ROWS.copy, dict),
        "kedro_datasets_experimental.optuna.StudyDataset": Sample(
            {"backend": "sqlite", "database": "a.db", "study_name": "a"},
            study,
            lambda it: it.best_value,
            has_versions=True,
        ),
    }


def spark_frame():
    builder = use("pyspark.sql").SparkSession.builder.master("local[1]")
    for key, value in {"ui.enabled": "false", "driver.host": "127.0.0.1"}.items():
        builder = builder.config(f"spark.{key}", value)
    return builder.getOrCreate().sql("select 'Cairo' as city, 1 as amount")
