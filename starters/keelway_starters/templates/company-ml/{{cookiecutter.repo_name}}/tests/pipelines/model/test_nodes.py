import pandas as pd

from {{ cookiecutter.python_package }}.pipelines.model import nodes


def test_the_model_learns_that_evening_flights_are_late():
    hours = [6, 7, 20, 21] * 5
    delays = [60 if hour > 12 else 0 for hour in hours]
    departures = pd.DataFrame(
        {"carrier": "UA", "origin": "EWR", "distance": 700, "hour": hours, "arr_delay": delays}
    )
    options = nodes.ModelOptions(late_after_minutes=15, test_share=0.2, regularisation=1, seed=1)

    training_set, test_set = nodes.split(departures, options)
    metrics = nodes.evaluate(nodes.train(training_set, options), test_set)

    assert metrics == {"roc_auc": 1, "late_share": 0.5}
