import pandas as pd

from {{ cookiecutter.python_package }}.pipelines.daily.nodes import select_departures, total_day


def test_a_day_has_a_row_for_every_airport_and_no_cancelled_flight():
    flights = pd.DataFrame({"origin": ["JFK", "JFK", "LGA"], "dep_delay": [15, 16, None]})

    totals = total_day(select_departures(flights, late_after=15), "2013-03-01")

    assert totals["origin"].tolist() == ["EWR", "JFK", "LGA"]
    assert totals["flights"].tolist() == [0, 2, 0]
    assert totals["late"].tolist() == [0, 1, 0]
