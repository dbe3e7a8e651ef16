import pandas as pd
import pytest
from keelway import DataCatalog, MemoryDataset
from keelway.runner import SequentialRunner
from pandera.errors import SchemaError

from {{ cookiecutter.python_package }}.pipelines import ingest, report
from {{ cookiecutter.python_package }}.schemas import Flights


@pytest.fixture
def flights():
    columns = ["carrier", "flight", "origin", "dep_time", "arr_delay"]
    rows = [
        ("UA", 1, "EWR", 517, 10),
        ("UA", 2, "JFK", 533, -5),
        ("UA", 3, "JFK", None, None),
        ("UA", 4, "LGA", 600, 90),
    ]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.assign(year=2013, month=1, day=1, hour=5, distance=1400)


def test_the_report_counts_cancellations_and_averages_the_rest(flights):
    inputs = {
        "flights": flights,
        "airlines": pd.DataFrame({"carrier": ["UA"], "name": ["United"]}),
        "params:origins": ["EWR", "JFK"],
    }
    catalog = DataCatalog({name: MemoryDataset(data) for name, data in inputs.items()})
    pipeline = ingest.create_pipeline() + report.create_pipeline()

    SequentialRunner().run(pipeline.to_outputs("carrier_delays"), catalog)

    assert catalog.load("carrier_delays").to_dict("records") == [
        {"carrier": "UA", "name": "United", "flights": 3, "cancelled": 1, "mean_arr_delay": 2.5}
    ]


def test_the_contract_accepts_a_good_feed(flights):
    assert len(Flights.validate(flights)) == len(flights)


@pytest.mark.parametrize(
    "fault", [{"flight": 1}, {"origin": "BOS"}, {"distance": 0}, {"distance": 1.5}]
)
def test_the_contract_refuses_a_bad_feed(flights, fault):
    with pytest.raises(SchemaError):
        Flights.validate(flights.assign(**fault))
