import pandas as pd
import pytest
from pyspark.sql import SparkSession

from {{ cookiecutter.python_package }}.pipelines.ingest.nodes import select_departures
from {{ cookiecutter.python_package }}.pipelines.report import nodes


@pytest.fixture(scope="session")
def spark():
    session = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
    with session.config("spark.sql.shuffle.partitions", 1).getOrCreate() as spark:
        yield spark


def test_the_report_counts_cancellations_and_averages_the_rest(spark):
    flights = spark.sql(
        """VALUES ('UA', 'EWR', 517, 10), ('UA', 'JFK', 533, -5), ('UA', 'JFK', NULL, NULL),
        ('UA', 'LGA', 600, 90) AS flights(carrier, origin, dep_time, arr_delay)"""
    )
    airlines = pd.DataFrame({"carrier": ["UA"], "name": ["United"]})

    totals = nodes.total_by_carrier(select_departures(flights, ["EWR", "JFK"]))

    assert nodes.name_carriers(totals, airlines).to_dict("records") == [
        {"carrier": "UA", "name": "United", "flights": 3, "cancelled": 1, "mean_arr_delay": 2.5}
    ]
